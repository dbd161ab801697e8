//! A task under shared state: its lease, and the moments at which its record goes to the remote.

use chrono::Utc;

use super::shared::{Sharing, Written, blame_remote};
use super::{Job, Project};
use crate::forge::Push;
use crate::host::files;
use crate::model::{Charge, Claim, Ending, Event, Halt, Lease, NoLease, Result, Sha, Shared, SharedTask, TestProof};
use crate::render::excerpt;
use crate::rules::shared::{self, Bid};
use crate::store::{Journal, TaskFolder, lease};

const EXCERPT_BYTES: usize = 12_000;

#[derive(Clone, Copy, PartialEq)]
enum Intent {
    /// Take the lease, and one of the lane's places.
    Run,
    /// Take the lease or keep it.
    Write,
    Release,
    Remove,
}

impl<'a> Job<'a> {
    /// Starts the task's journal. The caller holds its lock.
    pub fn claim(project: &'a Project, folder: TaskFolder, claim: Claim, then: Option<Event>) -> Result<Self> {
        if project.sharing.is_some() {
            // So that a claim which never reaches the remote counts for nothing.
            folder.note_shared(None)?;
        }
        let claim = Claim { repository: Some(project.repository()), ..claim };
        let journal = Journal::claim(&folder, claim, then)?;
        Ok(Self::new(project, folder, journal))
    }

    /// For a task whose lock was just taken, and whose survivors are gone. None if it has ended elsewhere.
    pub fn caught_up(self) -> Result<Option<Self>> {
        let Some(_) = &self.project.sharing else { return Ok(Some(self)) };
        let _lock = self.project.store.lock_shared()?;
        self.folder.apply_remote_state(self.shared_task()?.as_ref())?;
        let Some(mut job) = Self::open(self.project, self.folder)? else { return Ok(None) };
        job.hear_request()?;
        Ok(Some(job))
    }

    /// Fails with [`NoLease`] unless the lane is as it was when this tick planned.
    pub fn lease(&self) -> Result<()> {
        self.require_own_repository()?;
        self.write(Intent::Run, None, &|_| Ok(()))?.map_err(blame_remote)
    }

    /// Comes before whatever the next runner must know of, and proves that the task is still ours.
    pub fn share(&self) -> Result<()> {
        self.write(Intent::Write, None, &|_| Ok(()))?.map_err(blame_remote)
    }

    /// After a run or a settling, however it ended. It writes only if the remote lacks something.
    pub fn release(&self) -> Result<()> {
        let release = || {
            let is_there = self.shared_task()?.map(|task| task.journal) == Some(self.stored_journal()?);
            if is_there && !lease::is_begun() { Ok(Ok(())) } else { self.write(Intent::Release, None, &|_| Ok(())) }
        };
        let released = self.project.sharing.as_ref().map_or(Ok(Ok(())), |_| release());
        lease::end();
        released?.map_err(blame_remote)
    }

    /// Takes a finished task off the remote.
    pub fn remove_shared(&self) -> Result<()> {
        let removed = self.write(Intent::Remove, None, &|_| Ok(()));
        lease::end();
        removed?.map_err(blame_remote)
    }

    /// Counts a call, unless `refuse` objects to the day's spend. No two calls can both take the last place.
    pub fn charge(&self, charge: &Charge, refuse: impl Fn() -> Result<()>) -> Result<()> {
        if self.project.sharing.is_none() {
            let ledger = self.project.store.ledger()?;
            return refuse().and_then(|()| ledger.charge(charge));
        }
        let count = |shared: &mut Shared| refuse().map(|()| shared.ledger.push(charge.clone()));
        self.write(Intent::Write, None, &count)?.map_err(blame_remote)
    }

    /// Pushes the head. With shared state the remote takes it only together with proof of the lease.
    pub fn push(&self) -> Result<Push> {
        let (head, branch) = (self.task().head(), &self.task().claim.branch);
        if self.project.sharing.is_none() {
            return self.project.forge.push(head, branch);
        }
        Ok(self.write(Intent::Write, Some((head, branch)), &|_| Ok(()))?.err().unwrap_or(Push::Done))
    }

    /// While a stage runs: once a third of the lease has gone.
    pub fn renew(&self) -> Result<()> {
        let (project, Some(sharing)) = (self.project, &self.project.sharing) else { return Ok(()) };
        let left = self.folder.own_lease()?.map(|lease| lease.until - Utc::now());
        if left.is_some_and(|left| left > project.config.forge.lease.delta() * 2 / 3) {
            return Ok(());
        }
        let renewed = self.transact(sharing, None, |shared| {
            let task = shared.lane_mut(project.setting.lane).tasks.get_mut(&self.task().id());
            let lease = task.and_then(|task| task.lease.as_mut());
            let lease = lease.filter(|lease| lease.is_held_by(&project.setting.runner, Utc::now()));
            let lease = lease.ok_or(NoLease::Expired)?;
            *lease = project.new_lease();
            Ok(lease.clone())
        });
        self.folder.note_own_lease(Some(&renewed?.map_err(blame_remote)?))
    }

    /// A person's `cancel` or `done`, which reaches the task wherever it runs.
    pub fn request(&mut self, ending: Ending) -> Result<()> {
        if self.is_foreign()? {
            // Its issue is out of reach, so it cannot be closed as done.
            return self.record(Event::Requested { ending: Ending::Cancelled });
        }
        let number = self.task().id();
        let told = self.project.change_shared_lane(|lane| {
            Ok(lane.tasks.get_mut(&number).map(|task| task.requested = Some(ending)).is_some())
        });
        if told.transpose()? == Some(true) { Ok(()) } else { self.record(Event::Requested { ending }) }
    }

    /// Puts such a request into the journal.
    pub fn hear_request(&mut self) -> Result<()> {
        let new = self
            .shared_task()?
            .and_then(|task| task.requested)
            .filter(|new| Some(*new) != self.task().progress.requested);
        new.map_or(Ok(()), |ending| self.record(Event::Requested { ending }))
    }

    fn shared_task(&self) -> Result<Option<SharedTask>> {
        self.project.shared_task(self.task().id())
    }

    fn stored_journal(&self) -> Result<String> {
        let text = files::read_text(&self.folder.journal())?.unwrap_or_default();
        Ok(text[..text.rfind('\n').map_or(0, |end| end + 1)].into())
    }

    fn write(
        &self,
        intent: Intent,
        branch: Option<(&Sha, &str)>,
        also: &dyn Fn(&mut Shared) -> Result<()>,
    ) -> Result<Written<()>> {
        let Some(sharing) = &self.project.sharing else { return Ok(Ok(())) };
        if self.is_foreign()? {
            return Ok(Ok(()));
        }
        lease::require()?;
        let kept = self.shared_task()?.map(|task| task.commits).unwrap_or_default();
        let commits = if intent == Intent::Remove { Vec::new() } else { self.commits_to_share(sharing, &kept)? };
        match self.write_with(sharing, intent, branch, also, &commits) {
            // A rule of the forge may refuse a commit. The journal must get through all the same.
            Ok(Err(_)) if branch.is_none() && commits != kept => self.write_with(sharing, intent, None, also, &kept),
            result => result,
        }
    }

    fn write_with(
        &self,
        sharing: &Sharing,
        intent: Intent,
        branch: Option<(&Sha, &str)>,
        also: &dyn Fn(&mut Shared) -> Result<()>,
        commits: &[Sha],
    ) -> Result<Written<()>> {
        let (project, number, journal) = (self.project, self.task().id(), self.stored_journal()?);
        let predecessor = self.folder.own_lease()?.map(|lease| lease.holder);
        let bid = Bid {
            runner: &project.setting.runner,
            holds: lease::is_begun(),
            predecessor: predecessor.as_ref(),
            journal: &journal,
            planned_at: sharing.planned_at.get(),
            to_run: intent == Intent::Run,
        };
        let written = self.transact(sharing, branch, |shared| {
            let lane = shared.lane(project.setting.lane);
            let is_turn = shared::admit(lane, lane.tasks.get(&number), &bid, Utc::now())?;
            also(shared)?;
            let lane = shared.lane_mut(project.setting.lane);
            let turns = u64::from(is_turn || intent == Intent::Remove);
            lane.turns += turns;
            let old = lane.tasks.remove(&number).unwrap_or_default();
            let mut new = SharedTask {
                journal: journal.clone(),
                commits: commits.to_vec(),
                excerpts: self.excerpts(&old),
                lease: old.lease.clone(),
                requested: old.requested.filter(|ending| Some(*ending) != self.task().progress.requested),
            };
            if matches!(intent, Intent::Release | Intent::Remove) {
                new.lease = None;
            } else if new != old || !bid.holds || branch.is_some() {
                new.lease = Some(project.new_lease());
            }
            let lease = new.lease.clone();
            lane.tasks.extend((intent != Intent::Remove).then_some((number, new)));
            Ok((lease, turns))
        })?;
        let (lease, turns) = match written {
            Ok(written) => written,
            Err(refusal) => return Ok(Err(refusal)),
        };
        sharing.planned_at.set(sharing.planned_at.get() + turns);
        self.folder.note_shared(None)?;
        self.folder.note_own_lease(lease.as_ref())?;
        if lease.is_some() {
            lease::begin(&self.folder, &project.setting.runner);
        }
        Ok(Ok(()))
    }

    /// When the remote says that the lease is gone, the tick and all its steps must know, whatever this clock says.
    fn transact<T>(
        &self,
        sharing: &Sharing,
        branch: Option<(&Sha, &str)>,
        change: impl FnMut(&mut Shared) -> Result<T>,
    ) -> Result<Written<T>> {
        let result = self.project.transact(sharing, branch, change);
        if matches!(result, Err(Halt::Lease(NoLease::Expired))) {
            let lease = self.folder.own_lease()?.filter(|lease| lease.holder == self.project.setting.runner);
            lease.map_or(Ok(()), |lease| self.folder.note_own_lease(Some(&Lease { until: Utc::now(), ..lease })))?;
        }
        result
    }

    /// Another runner may have to write the fix round's prompt, or the pull request.
    fn excerpts(&self, old: &SharedTask) -> std::collections::BTreeMap<String, String> {
        let task = self.task();
        let proof = match &task.evidence.test {
            Some(TestProof::Red { run, .. }) => Some(run),
            _ => None,
        };
        let reds = task.turn.failures.iter().chain(&task.turn.checks).chain(proof).filter(|run| !run.is_green());
        let excerpt = |name: &String| {
            let read = || Some(excerpt::of_failure(&self.read_log(Some(name))?, EXCERPT_BYTES));
            Some((name.clone(), old.excerpts.get(name).cloned().or_else(read)?))
        };
        reds.filter_map(|run| excerpt(run.log.as_ref()?)).collect()
    }
}
