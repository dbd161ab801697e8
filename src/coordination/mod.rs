//! Keeps the state folder in sync with the state that runners share through the remote.

mod kept;
mod lease;
mod shared_ref;

use std::cell::Cell;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
pub use lease::{Change, Intent, Update};
pub use shared_ref::BranchPush;
use shared_ref::SHARED_REF;

use crate::forge::{Push, Remote};
use crate::host::{process, secrets};
use crate::model::{Blame, Halt, LaneState, Lease, Result, Runner, Shared, SharedLane, SharedTask, TaskId, Tick};
use crate::render::text;
use crate::rules::health::clock;
use crate::store::{LeaseGuard, Snapshot, Store};

/// Each lost race means that another runner made progress, so only many runners can exhaust this.
const MOST_TRIES: u32 = 40;
/// A push can also fail because another push is in progress.
const MOST_FAILURES: u32 = 3;

pub struct Coordinator {
    /// None without `forge.shared_state`. All state then stays on this machine.
    remote: Option<Remote>,
    store: Store,
    runner: Runner,
    lease_time: TimeDelta,
    pub guard: LeaseGuard,
    /// The lane's turn count at the last sync, plus this runner's turns since.
    planned_at: Cell<u64>,
}

/// A write's result, or why the remote rejected it. Lost races are retried instead.
pub type Written<T> = Result<T, Push>;

/// The fault for a rejected write that contained only state, which the forge should accept.
pub fn blame_remote(refusal: Push) -> Halt {
    let why = match &refusal {
        Push::Refused(why) | Push::Later(why) => text::line(why, 600),
        Push::Done | Push::Behind => "the ref moved unexpectedly".into(),
    };
    Blame::Machine.fault(format!("the remote rejected a push to {SHARED_REF}: {why}"), "let the token write that ref")
}

impl Coordinator {
    pub fn new(remote: Option<Remote>, store: Store, runner: Runner, lease_time: TimeDelta, guard: LeaseGuard) -> Self {
        Self { remote, store, runner, lease_time, guard, planned_at: Cell::default() }
    }

    pub fn is_shared(&self) -> bool {
        self.remote.is_some()
    }

    /// Copies what other runners did into the state folder.
    pub fn sync(&self) -> Result<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        let _lock = self.store.lock_shared()?;
        let snapshot = self.fetch_shared_state(remote, &self.store.snapshot()?)?;
        self.planned_at.set(snapshot.shared.lane(self.store.of).turns);
        Ok(())
    }

    /// The task's shared record as of the last fetch or write.
    pub fn shared_task(&self, number: TaskId) -> Result<Option<SharedTask>> {
        let Some(_) = &self.remote else { return Ok(None) };
        Ok(self.store.snapshot()?.shared.lane_mut(self.store.of).tasks.remove(&number))
    }

    fn fetch_shared_state(&self, remote: &Remote, old: &Snapshot) -> Result<Snapshot> {
        let commit = shared_ref::fetch(remote)?;
        let shared = match &commit {
            _ if commit == old.commit => old.shared.clone(),
            Some(commit) => shared_ref::read(remote, commit)?,
            None => Shared::default(),
        };
        let new = Snapshot { commit, shared };
        self.store.apply_remote_state(old, &new)?;
        Ok(new)
    }

    /// Every change to shared state goes through here. If another runner wrote since the last fetch, this fetches
    /// again and reruns `change`. `branch` is pushed atomically with the change.
    fn transact<T>(
        &self,
        remote: &Remote,
        branch: Option<BranchPush>,
        mut change: impl FnMut(&mut Shared) -> Result<T>,
    ) -> Result<Written<T>> {
        let _lock = self.store.lock_shared()?;
        let mut old = self.store.snapshot()?;
        let mut failures = 0;
        for tries in 0..MOST_TRIES {
            process::check_interrupt()?;
            let mut shared = Shared { ledger: self.store.charges_today()?, ..old.shared.clone() };
            let before = self.store.lane_state()?;
            shared.lane_mut(self.store.of).state = before.clone();
            let result = change(&mut shared)?;
            let lane = shared.lane_mut(self.store.of);
            lane.state = masked(&lane.state)?;
            if shared == old.shared && branch.is_none() {
                return self.store.keep_snapshot(&before, &old).map(|()| Ok(result));
            }
            kept::keep_commits_of_removed_tasks(remote, self.store.of, &old.shared, &shared)?;
            let commit = shared_ref::commit(remote, &shared)?;
            let pushed = shared_ref::swap(remote, old.commit.as_ref(), &commit, branch);
            let seen = match pushed {
                Ok(Push::Done) => None,
                _ => Some(self.fetch_shared_state(remote, &old)?),
            };
            // A push can arrive and still report a failure.
            let Some(seen) = seen.filter(|seen| seen.commit.as_ref() != Some(&commit)) else {
                self.store.keep_snapshot(&before, &Snapshot { commit: Some(commit), shared })?;
                return Ok(Ok(result));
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

    /// `change` may run more than once. If the remote is unreachable, the change applies locally, so that the lane
    /// can still pause. Other runners get a stop or an alert later.
    pub fn change_lane_state<T>(&self, mut change: impl FnMut(&mut LaneState) -> T) -> Result<T> {
        match self.change_shared_lane(|lane| Ok(change(&mut lane.state))) {
            Some(Err(Halt::Fault(_))) | None => self.store.change_lane_state(change),
            Some(result) => result,
        }
    }

    /// None without shared state.
    pub fn change_shared_lane<T>(&self, mut change: impl FnMut(&mut SharedLane) -> Result<T>) -> Option<Result<T>> {
        let changed = self.transact(self.remote.as_ref()?, None, |shared| change(shared.lane_mut(self.store.of)));
        Some(changed.and_then(|written| written.map_err(blame_remote)))
    }

    /// Records the end of a tick, as `review` describes it. Returns whether this tick should send the queued alerts.
    pub fn close_tick(&self, has_alerts: bool, mut review: impl FnMut(&mut LaneState) -> Result<Tick>) -> Result<bool> {
        let shared = self.change_shared_lane(|lane| {
            lane.last_tick = Some(review(&mut lane.state)?);
            lane.state.watch.outbox.retain(|_| has_alerts);
            let waiting = !self.store.snapshot()?.shared.lane(self.store.of).state.watch.outbox.is_empty();
            let sending = lane.sender.take().filter(|lease| waiting && clock::is_pending(lease.until, Utc::now()));
            let is_ours = sending.is_none();
            if !lane.state.watch.outbox.is_empty() {
                lane.sender = Some(sending.unwrap_or_else(|| self.new_lease()));
            }
            Ok(is_ours)
        });
        match shared {
            Some(Err(Halt::Fault(_))) | None => self.store.change_lane_state(review)?.map(|_| true),
            Some(result) => result,
        }
    }

    fn new_lease(&self) -> Lease {
        Lease { holder: self.runner.clone(), until: Utc::now() + self.lease_time }
    }
}

/// Anyone who can read the repository can read the ref.
fn masked(state: &LaneState) -> Result<LaneState> {
    let mut value = serde_json::to_value(state)?;
    secrets::mask_json(&mut value, &["since", "until", "at", "how"]);
    Ok(serde_json::from_value(value)?)
}
