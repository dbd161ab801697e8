//! Ends a task that cannot be settled, because its journal, its pull request or its commits are damaged or gone.

use chrono::Utc;

use super::report;
use crate::context::{Job, Project};
use crate::host::{files, survivors};
use crate::model::{Blame, Ending, Event, Result, TaskId};
use crate::store::{LaneLock, TaskLock};

/// Keeps the task's branch and commits. Returns what could not be done on the forge.
pub fn end(project: &Project, id: TaskId, ending: Ending, lane: &LaneLock) -> Result<Vec<String>> {
    let (job, lock) = take(project, id, lane)?;
    let is_foreign = job.as_ref().map_or(Ok(false), Job::is_foreign)?;
    let task = job.as_ref().map(Job::task);
    let left = if is_foreign { Vec::new() } else { project.lane.abandon(project, id, task, ending)? };

    drop(lock);
    archive(project, id, ending, lane)?;
    Ok(left)
}

/// Ends the task and leaves its issue and pull request as they are.
pub fn archive(project: &Project, id: TaskId, ending: Ending, lane: &LaneLock) -> Result<()> {
    let (mut job, lock) = take(project, id, lane)?;
    if let Some(job) = &mut job {
        if !job.task().state().is_finished() {
            job.record(by_command(ending))?;
        }
        report::announce(project, job.task(), job.journal.entries())?;
    }

    let unshare = project.coordinator.change_shared_lane(|shared| {
        shared.turns += u64::from(shared.tasks.remove(&id).is_some());
        Ok(())
    });
    unshare.transpose()?;

    let folder = project.store.task(id);
    for checkout in [folder.work(), folder.clean_checkout()] {
        project.worktree(&folder, checkout).remove()?;
    }
    files::remove(&folder.base_copy())?;
    files::remove(&folder.tick())?;
    project.store.archive(id, job.map_or_else(Utc::now, |job| job.task().claimed), lane, lock)
}

pub fn by_command(ending: Ending) -> Event {
    Event::Ended { ending, reason: format!("a person ran `dispatch {}`", ending.command()) }
}

/// The task's lock, and its job if the journal can be read.
fn take<'a>(project: &'a Project, id: TaskId, lane: &LaneLock) -> Result<(Option<Job<'a>>, TaskLock)> {
    let folder = project.store.task(id);
    let running = || Blame::Task.fault(format!("a tick is running #{id}"), "try again when it has ended");
    folder.repair()?;
    let lock = folder.lock(lane)?.ok_or_else(running)?;
    survivors::end(&folder.mark())?;
    Ok((Job::open(project, folder).ok().flatten(), lock))
}
