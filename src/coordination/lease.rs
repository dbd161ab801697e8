//! Takes, renews and releases a task's lease, and writes the task's record to the remote.

use std::collections::{BTreeMap, BTreeSet};

use chrono::Utc;

use super::{BranchPush, Coordinator, Written, blame_remote};
use crate::forge::Remote;
use crate::model::{Halt, Lease, NoLease, Result, Sha, Shared, SharedTask, Task, TaskId, TestProof};
use crate::render::excerpt;
use crate::rules::shared::{self, Bid};
use crate::store::TaskFolder;

const EXCERPT_BYTES: usize = 12_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    /// Take the lease and one of the lane's `queue.parallel` slots.
    Run,
    /// Take the lease or keep it.
    Write,
    Release,
    Remove,
}

pub type Change<'a> = &'a dyn Fn(&mut Shared) -> Result<()>;

/// One write of a task's record.
pub struct Update<'a> {
    pub task: &'a Task,
    pub folder: &'a TaskFolder,
    pub intent: Intent,
    /// Pushed atomically with the record.
    pub branch: Option<BranchPush<'a>>,
    /// Another change to make in the same write.
    pub also: Change<'a>,
    pub read_log: &'a dyn Fn(&String) -> Option<String>,
}

impl Coordinator {
    /// Also sends the commits that another runner needs to continue the task, if `may_share` allows them.
    pub fn write(&self, update: &Update, may_share: impl Fn(&Sha) -> Result<bool>) -> Result<Written<()>> {
        let (Some(remote), task) = (&self.remote, update.task) else { return Ok(Ok(())) };
        self.guard.require()?;
        let kept = self.shared_task(task.id())?.map(|task| task.commits).unwrap_or_default();
        let needed: BTreeSet<&Sha> =
            task.delivery.published.iter().chain(&task.history.set_aside).chain([task.head()]).collect();
        let mut commits = Vec::new();
        let needed = if update.intent == Intent::Remove { BTreeSet::new() } else { needed };
        for commit in needed {
            if !kept.contains(commit) && *commit != task.history.base {
                if !may_share(commit)? {
                    continue;
                }
                remote.push_large_files(commit)?;
            }
            commits.push(commit.clone());
        }
        match self.write_with(remote, update, &commits) {
            // The forge may reject a commit, but the journal must still be saved.
            Ok(Err(_)) if update.branch.is_none() && commits != kept => self.write_with(remote, update, &kept),
            result => result,
        }
    }

    fn write_with(&self, remote: &Remote, update: &Update, commits: &[Sha]) -> Result<Written<()>> {
        let &Update { task, folder, intent, branch, also, .. } = update;
        let number = task.id();
        let journal = folder.complete_journal()?;
        let predecessor = folder.own_lease()?.map(|lease| lease.holder);
        let bid = Bid {
            runner: &self.runner,
            holds: self.guard.is_begun(),
            predecessor: predecessor.as_ref(),
            journal: &journal,
            planned_at: self.planned_at.get(),
            to_run: intent == Intent::Run,
        };
        let written = self.transact(remote, branch, |shared| {
            let lane = shared.lane(self.store.of);
            let is_turn = shared::admit(lane, lane.tasks.get(&number), &bid, Utc::now())?;
            also(shared)?;
            let lane = shared.lane_mut(self.store.of);
            let turns = u64::from(is_turn || intent == Intent::Remove);
            lane.turns += turns;
            let old = lane.tasks.remove(&number).unwrap_or_default();
            let mut new = SharedTask {
                journal: journal.clone(),
                commits: commits.to_vec(),
                excerpts: excerpts(update, &old),
                lease: old.lease.clone(),
                requested: old.requested.filter(|ending| Some(*ending) != task.progress.requested),
            };
            if matches!(intent, Intent::Release | Intent::Remove) {
                new.lease = None;
            } else if new != old || !bid.holds || branch.is_some() {
                new.lease = Some(self.new_lease());
            }
            let lease = new.lease.clone();
            if intent != Intent::Remove {
                lane.tasks.insert(number, new);
            }
            Ok((lease, turns))
        });
        let (lease, turns) = match self.note_expiry(folder, written)? {
            Ok(written) => written,
            Err(refusal) => return Ok(Err(refusal)),
        };
        self.planned_at.set(self.planned_at.get() + turns);
        folder.note_shared(None)?;
        folder.note_own_lease(lease.as_ref())?;
        if lease.is_some() {
            self.guard.begin(folder, &self.runner);
        }
        Ok(Ok(()))
    }

    /// Renews the lease once a third of it has passed.
    pub fn renew(&self, folder: &TaskFolder, number: TaskId) -> Result<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        if folder.own_lease()?.is_some_and(|lease| lease.until - Utc::now() > self.lease_time * 2 / 3) {
            return Ok(());
        }
        let renewed = self.transact(remote, None, |shared| {
            let lease = shared.lane_mut(self.store.of).tasks.get_mut(&number).and_then(|task| task.lease.as_mut());
            let lease = lease.filter(|lease| lease.is_held_by(&self.runner, Utc::now())).ok_or(NoLease::Expired)?;
            *lease = self.new_lease();
            Ok(lease.clone())
        });
        folder.note_own_lease(Some(&self.note_expiry(folder, renewed)?.map_err(blame_remote)?))
    }

    /// If the remote says that the lease is lost, ends it here too, so that running steps stop whatever the clock says.
    fn note_expiry<T>(&self, folder: &TaskFolder, result: Result<T>) -> Result<T> {
        if matches!(result, Err(Halt::Lease(NoLease::Expired))) {
            let lease = folder.own_lease()?.filter(|lease| lease.holder == self.runner);
            lease.map_or(Ok(()), |lease| folder.note_own_lease(Some(&Lease { until: Utc::now(), ..lease })))?;
        }
        result
    }
}

/// The output of failed checks, which another runner may need for a prompt or the pull request.
fn excerpts(update: &Update, old: &SharedTask) -> BTreeMap<String, String> {
    let task = update.task;
    let proof = match &task.evidence.test {
        Some(TestProof::Red { run, .. }) => Some(run),
        _ => None,
    };
    let failed = task.round.failures.iter().chain(&task.round.checks).chain(proof).filter(|run| !run.is_green());
    let excerpt = |name: &String| {
        let read = || Some(excerpt::of_failure(&(update.read_log)(name)?, EXCERPT_BYTES));
        Some((name.clone(), old.excerpts.get(name).cloned().or_else(read)?))
    };
    failed.filter_map(|run| excerpt(run.log.as_ref()?)).collect()
}
