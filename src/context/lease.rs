//! The points at which a task goes through the coordinator.

use std::time::Instant;

use super::{Job, Project};
use crate::coordination::{BranchPush, Change, Intent, Update, Written, blame_remote};
use crate::forge::Push;
use crate::model::{Charge, Claim, Ending, Event, Result, Shared, SharedTask, TaskId};
use crate::store::{Journal, TaskFolder};

/// Keeps a task's lease while a long command runs.
pub struct Renewal<'a> {
    project: &'a Project,
    failed: Option<Instant>,
}

impl<'a> Renewal<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, failed: None }
    }

    /// A renewal that fails is tried again for as long as the lease lasts.
    pub fn keep_up(&mut self, folder: &TaskFolder, task: TaskId) {
        if self.failed.is_none_or(|time| time.elapsed() > self.project.config.forge.lease.0 / 10) {
            self.failed = self.project.coordinator.renew(folder, task).err().map(|_| Instant::now());
        }
    }
}

impl<'a> Job<'a> {
    /// Starts the task's journal. The caller holds its lock.
    pub fn claim(project: &'a Project, folder: TaskFolder, claim: Claim, then: Option<Event>) -> Result<Self> {
        if project.coordinator.is_shared() {
            // Mark it as shared now, so that the claim is dropped if it never reaches the remote.
            folder.note_shared(None)?;
        }
        let claim = Claim { repository: Some(project.repository()), ..claim };
        let journal = Journal::claim(&folder, claim, then)?;
        Ok(Self::new(project, folder, journal))
    }

    /// Applies the shared record. Lock the task and end its leftover processes first. None if it ended elsewhere.
    pub fn caught_up(self) -> Result<Option<Self>> {
        if !self.project.coordinator.is_shared() {
            return Ok(Some(self));
        }
        let _lock = self.project.store.lock_shared()?;
        self.folder.apply_remote_state(self.shared_task()?.as_ref())?;
        let Some(mut job) = Self::open(self.project, self.folder)? else { return Ok(None) };
        job.hear_request()?;
        Ok(Some(job))
    }

    /// Takes the lease. Fails with `NoLease` if the lane has changed since this tick planned.
    pub fn lease(&self) -> Result<()> {
        self.require_own_repository()?;
        self.save(Intent::Run)
    }

    /// Saves the journal to the remote and confirms the lease. Call it before any action that other runners can see.
    pub fn share(&self) -> Result<()> {
        self.save(Intent::Write)
    }

    /// Releases the lease after running or settling, even on failure. Writes only if the remote is out of date.
    pub fn release(&self) -> Result<()> {
        let coordinator = &self.project.coordinator;
        let release = || {
            let is_saved = self.shared_task()?.map(|task| task.journal) == Some(self.folder.complete_journal()?);
            if is_saved && !coordinator.guard.is_begun() { Ok(()) } else { self.save(Intent::Release) }
        };
        let released = if coordinator.is_shared() { release() } else { Ok(()) };
        coordinator.guard.end();
        released
    }

    /// Removes a finished task from the remote.
    pub fn remove_shared(&self) -> Result<()> {
        let removed = self.save(Intent::Remove);
        self.project.coordinator.guard.end();
        removed
    }

    /// Counts an agent call unless `refuse` fails. Atomic, so two calls cannot both use the last of the daily budget.
    pub fn charge(&self, charge: &Charge, refuse: impl Fn() -> Result<()>) -> Result<()> {
        if !self.project.coordinator.is_shared() {
            let ledger = self.project.store.ledger()?;
            return refuse().and_then(|()| ledger.charge(charge));
        }
        let count = |shared: &mut Shared| refuse().map(|()| shared.ledger.push(charge.clone()));
        self.write(Intent::Write, None, &count)?.map_err(blame_remote)
    }

    /// Pushes the head, if the branch is still where dispatch left it. With shared state, the push also succeeds only
    /// while this runner holds the task's lease.
    pub fn push(&self) -> Result<Push> {
        let task = self.task();
        let expected = task.history.lease();
        if !self.project.coordinator.is_shared() {
            return self.project.forge.push(task.head(), &task.claim.branch, expected);
        }
        let branch = BranchPush { name: &task.claim.branch, commit: task.head(), expected };
        Ok(self.write(Intent::Write, Some(branch), &|_| Ok(()))?.err().unwrap_or(Push::Done))
    }

    /// Passes a user's `cancel` or `done` to the task, on whichever runner has it.
    pub fn request(&mut self, ending: Ending) -> Result<()> {
        if self.is_foreign()? {
            // Its issue is in another repository, so it cannot be closed as done.
            return self.record(Event::Requested { ending: Ending::Cancelled });
        }
        let number = self.task().id();
        let is_shared = self.project.coordinator.change_shared_lane(|lane| {
            Ok(lane.tasks.get_mut(&number).map(|task| task.requested = Some(ending)).is_some())
        });
        if is_shared.transpose()? == Some(true) { Ok(()) } else { self.record(Event::Requested { ending }) }
    }

    /// Records a `cancel` or `done` from the shared state in the journal.
    pub fn hear_request(&mut self) -> Result<()> {
        let requested = self.shared_task()?.and_then(|task| task.requested);
        let new = requested.filter(|new| Some(*new) != self.task().progress.requested);
        new.map_or(Ok(()), |ending| self.record(Event::Requested { ending }))
    }

    pub(super) fn shared_task(&self) -> Result<Option<SharedTask>> {
        self.project.coordinator.shared_task(self.task().id())
    }

    fn save(&self, intent: Intent) -> Result<()> {
        self.write(intent, None, &|_| Ok(()))?.map_err(blame_remote)
    }

    fn write(&self, intent: Intent, branch: Option<BranchPush>, also: Change) -> Result<Written<()>> {
        if !self.project.coordinator.is_shared() || self.is_foreign()? {
            return Ok(Ok(()));
        }
        let read_log = &|name: &String| self.read_log(Some(name));
        let update = Update { task: self.task(), folder: &self.folder, intent, branch, also, read_log };
        self.project.coordinator.write(&update, |commit| self.may_share(commit))
    }
}
