//! Ends a task that cannot be settled, because its journal, its pull request or its commits are damaged or gone.

use chrono::Utc;

use super::report;
use crate::context::{Job, Project};
use crate::host::{files, survivors};
use crate::model::{Blame, Ending, Event, Result, TaskId};
use crate::store::LaneLock;

/// Keeps the task's branch and commits. Returns what could not be done on the forge.
pub fn end(project: &Project, id: TaskId, ending: Ending, lane: &LaneLock) -> Result<Vec<String>> {
    let folder = project.store.task(id);
    let running = || Blame::Task.fault(format!("a tick is running #{id}"), "try again when it has ended");
    let lock = folder.lock(lane)?.ok_or_else(running)?;
    survivors::end(&folder.mark())?;
    let mut job = Job::open(project, folder.clone()).ok().flatten();
    let task = job.as_ref().map(Job::task);

    let is_foreign = job.as_ref().map_or(Ok(false), Job::is_foreign)?;
    let left = if is_foreign { Vec::new() } else { project.lane.abandon(project, id, task, ending)? };
    if let Some(job) = job.as_mut().filter(|job| !job.task().state().is_finished()) {
        let command = if ending == Ending::Done { "done" } else { "cancel" };
        job.record(Event::Ended { ending, reason: format!("a person ran `dispatch {command}`") })?;
    }
    job.iter().try_for_each(|job| report::announce(project, job.task(), job.journal.entries()))?;
    let unshare = project.coordinator.change_shared_lane(|shared| {
        shared.turns += u64::from(shared.tasks.remove(&id).is_some());
        Ok(())
    });
    unshare.transpose()?;
    [folder.work(), folder.clean_checkout()].into_iter().try_for_each(|at| project.worktree(&folder, at).remove())?;
    files::remove(&folder.base_copy())?;
    files::remove(&folder.tick())?;
    project.store.archive(id, job.map_or_else(Utc::now, |job| job.task().claimed), lane, lock)?;
    Ok(left)
}
