//! With shared state, the state folder is a working copy of the remote's, so readers need no special case.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Lock, Store, TaskFolder};
use crate::host::files;
use crate::model::{LaneState, Result, Sha, Shared, SharedTask};
use crate::rules::shared;

/// The remote's state as this lane last saw it.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// None before any runner has written.
    pub commit: Option<Sha>,
    pub shared: Shared,
}

impl Store {
    /// Held while the remote is read or written, and its state is copied here.
    pub fn lock_shared(&self) -> Result<Lock> {
        Lock::take(&self.lane.join("shared-lock"))
    }

    fn snapshot_file(&self) -> PathBuf {
        self.lane.join("shared.json")
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        Ok(files::read_json(&self.snapshot_file())?.unwrap_or_default())
    }

    /// Saves the result of this runner's write, which started from the lane state `before`.
    pub fn keep_snapshot(&self, before: &LaneState, new: &Snapshot) -> Result<()> {
        self.change_lane_state(|state| *state = shared::carry_over(before, state, &new.shared.lane(self.of).state))?;
        self.ledger()?.merge(&new.shared.ledger)?;
        files::replace_json(&self.snapshot_file(), new)
    }

    /// Updates the working copy from the fetched state.
    pub fn apply_remote_state(&self, old: &Snapshot, new: &Snapshot) -> Result<()> {
        let seen = old.shared.lane(self.of);
        let remote = new.shared.lane(self.of);
        self.change_lane_state(|state| *state = shared::carry_over(&seen.state, state, &remote.state))?;
        self.ledger()?.merge(&new.shared.ledger)?;
        let mut numbers = self.open_tasks()?;
        numbers.retain(|number| !remote.tasks.contains_key(number));
        for number in numbers.iter().chain(remote.tasks.keys()) {
            // A local tick that is running the task notices the change by itself.
            if !self.task(*number).is_locked() {
                self.task(*number).apply_remote_state(remote.tasks.get(number))?;
            }
        }
        if old.commit == new.commit { Ok(()) } else { files::replace_json(&self.snapshot_file(), new) }
    }
}

impl TaskFolder {
    pub fn apply_remote_state(&self, remote: Option<&SharedTask>) -> Result<()> {
        let Some(remote) = remote else {
            // The task ended elsewhere, unless it dates from before `forge.shared_state` was turned on.
            return if self.is_shared() { files::remove(&self.path) } else { Ok(()) };
        };
        let journal = files::read_text(&self.journal())?.unwrap_or_default();
        let own = self.own_lease()?.map(|lease| lease.holder);
        let elsewhere = remote.lease.as_ref().filter(|lease| Some(&lease.holder) != own.as_ref());
        self.note_shared(elsewhere.map(|lease| lease.until))?;
        // A local tick was killed and no runner has taken over, so keep its unshared entries.
        let ahead = remote.lease.is_some() && elsewhere.is_none() && journal.starts_with(&remote.journal);
        if ahead || journal == remote.journal {
            return Ok(());
        }
        // Logs are named by journal position, so they are wrong once the journals diverge.
        if !remote.journal.starts_with(&journal) {
            files::remove(&self.path.join("logs"))?;
        }
        [self.work(), self.settled()].iter().try_for_each(|stale| files::remove(stale))?;
        let is_plain = |name: &str| Path::new(name).file_name().is_some_and(|file| file == name);
        for (name, excerpt) in remote.excerpts.iter().filter(|(name, _)| is_plain(name) && !self.log(name).exists()) {
            files::write(&self.log(name), excerpt)?;
        }
        files::replace(&self.journal(), &remote.journal)
    }
}
