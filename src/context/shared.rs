//! Keeps the state folder and the remote's shared state in step. Without `forge.shared_state`, all of it stays local.

use std::cell::Cell;
use std::time::Duration;

use chrono::Utc;

use super::Project;
use crate::forge::{Push, Remote, SHARED_REF};
use crate::host::{process, secrets};
use crate::model::{Blame, Halt, LaneState, Lease, Result, Sha, Shared, SharedLane, SharedTask, TaskId, Tick};
use crate::render::text;
use crate::rules::clock;
use crate::store::Snapshot;

/// Each lost race means that another runner got on, so only a crowd can use these up.
const MOST_TRIES: u32 = 40;
/// A push can also fail because another one is only half done.
const MOST_FAILURES: u32 = 3;

pub struct Sharing {
    pub(super) remote: Remote,
    /// The lane's count of turns at the last pull, plus our own since.
    pub(super) planned_at: Cell<u64>,
}

impl Sharing {
    pub fn new(remote: Remote) -> Self {
        Self { remote, planned_at: Cell::default() }
    }
}

/// A write's result, or why the remote took nothing, other than a lost race.
pub(super) type Written<T> = Result<T, Push>;

/// For a write that carried nothing which a rule of the forge could rightly refuse.
pub(super) fn blame_remote(refusal: Push) -> Halt {
    let why = match &refusal {
        Push::Refused(why) | Push::Later(why) => text::line(why, 600),
        Push::Done | Push::Behind => "it is not where it was just seen".into(),
    };
    Blame::Machine.fault(format!("the remote refuses {SHARED_REF}: {why}"), "let the token write that ref")
}

impl Project {
    /// Copies what other runners did into the state folder.
    pub fn sync(&self) -> Result<()> {
        let Some(sharing) = &self.sharing else { return Ok(()) };
        let _lock = self.store.lock_shared()?;
        let snapshot = self.fetch_shared_state(sharing, &self.store.snapshot()?)?;
        sharing.planned_at.set(snapshot.shared.lane(self.setting.lane).turns);
        Ok(())
    }

    /// As last seen.
    pub(super) fn shared_task(&self, number: TaskId) -> Result<Option<SharedTask>> {
        let Some(_) = &self.sharing else { return Ok(None) };
        Ok(self.store.snapshot()?.shared.lane_mut(self.setting.lane).tasks.remove(&number))
    }

    fn fetch_shared_state(&self, sharing: &Sharing, old: &Snapshot) -> Result<Snapshot> {
        let commit = sharing.remote.fetch_shared()?;
        let shared = match &commit {
            _ if commit == old.commit => old.shared.clone(),
            Some(commit) => sharing.remote.read_shared(commit)?,
            None => Shared::default(),
        };
        let new = Snapshot { commit, shared };
        self.store.apply_remote_state(old, &new)?;
        Ok(new)
    }

    /// The one way in which shared state changes. It starts from what was last seen. If another runner wrote in between,
    /// that is taken in, and `change` runs again. `branch` is pushed along, and only if the change is.
    pub(super) fn transact<T>(
        &self,
        sharing: &Sharing,
        branch: Option<(&Sha, &str)>,
        mut change: impl FnMut(&mut Shared) -> Result<T>,
    ) -> Result<Written<T>> {
        let _lock = self.store.lock_shared()?;
        let (mut old, mut failures) = (self.store.snapshot()?, 0);
        for tries in 0..MOST_TRIES {
            process::check_interrupt()?;
            let mut shared = Shared { ledger: self.store.charges_today()?, ..old.shared.clone() };
            let before = self.store.lane_state()?;
            shared.lane_mut(self.setting.lane).state = before.clone();
            let result = change(&mut shared)?;
            let lane = shared.lane_mut(self.setting.lane);
            lane.state = masked(&lane.state)?;
            if shared == old.shared && branch.is_none() {
                return self.store.keep_snapshot(&before, &old).map(|()| Ok(result));
            }
            let commit = sharing.remote.commit_shared(&shared)?;
            let pushed = sharing.remote.swap_shared(old.commit.as_ref(), &commit, branch);
            let seen = match pushed {
                Ok(Push::Done) => None,
                _ => Some(self.fetch_shared_state(sharing, &old)?),
            };
            // A push can arrive and still report a failure.
            let Some(seen) = seen.filter(|seen| seen.commit.as_ref() != Some(&commit)) else {
                return self
                    .store
                    .keep_snapshot(&before, &Snapshot { commit: Some(commit), shared })
                    .map(|()| Ok(result));
            };
            if seen.commit == old.commit {
                failures += 1;
                if pushed.is_ok() || failures == MOST_FAILURES {
                    return pushed.map(Err);
                }
            }
            process::sleep(Duration::from_millis(fastrand::u64(..=50 * u64::from(tries))))?;
            old = seen;
        }
        Err(Blame::Machine.fault(format!("other runners keep changing {SHARED_REF}"), "run fewer of them at once"))
    }

    /// `change` may run more than once. With the remote out of reach it holds on this machine: that is when a pause
    /// is due. A stop and alerts reach the others later.
    pub fn change_lane_state<T>(&self, mut change: impl FnMut(&mut LaneState) -> T) -> Result<T> {
        match self.change_shared_lane(|lane| Ok(change(&mut lane.state))) {
            Some(Err(Halt::Fault(_))) | None => self.store.change_lane_state(change),
            Some(result) => result,
        }
    }

    /// None without shared state.
    pub fn change_shared_lane<T>(&self, mut change: impl FnMut(&mut SharedLane) -> Result<T>) -> Option<Result<T>> {
        let changed = self.transact(self.sharing.as_ref()?, None, |shared| change(shared.lane_mut(self.setting.lane)));
        Some(changed.and_then(|written| written.map_err(blame_remote)))
    }

    /// A tick's last change to the lane, where `review` gives its record. Says whether the outbox is this tick's to send.
    pub fn close_tick(&self, mut review: impl FnMut(&mut LaneState) -> Result<Tick>) -> Result<bool> {
        let shared = self.change_shared_lane(|lane| {
            lane.last_tick = Some(review(&mut lane.state)?);
            lane.state.watch.outbox.retain(|_| self.config.alerts.command.is_some());
            let waiting = !self.store.snapshot()?.shared.lane(self.setting.lane).state.watch.outbox.is_empty();
            let sending = lane.sender.take().filter(|lease| waiting && clock::is_pending(lease.until, Utc::now()));
            let is_ours = sending.is_none();
            lane.sender = sending.or(Some(self.new_lease())).filter(|_| !lane.state.watch.outbox.is_empty());
            Ok(is_ours)
        });
        match shared {
            Some(Err(Halt::Fault(_))) | None => self.store.change_lane_state(review)?.map(|_| true),
            Some(result) => result,
        }
    }

    pub(super) fn new_lease(&self) -> Lease {
        Lease { holder: self.setting.runner.clone(), until: Utc::now() + self.config.forge.lease.delta() }
    }
}

/// Whoever can read the repository can read the ref.
fn masked(state: &LaneState) -> Result<LaneState> {
    let mut value = serde_json::to_value(state)?;
    secrets::mask_json(&mut value, &["since", "until", "at", "how"]);
    Ok(serde_json::from_value(value)?)
}
