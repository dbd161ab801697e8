//! Carries out what people did.

use anyhow::Result;

use super::{Observer, tell, workspace};
use crate::model::{Event, IssueNumber, Task};
use crate::project::{Job, Project};
use crate::rules::settle;
use crate::steps::mirror;
use crate::store::{LaneLock, TaskLock};

/// The task with its lock, and with nothing left running from a tick that was killed. None while another tick runs it.
pub fn take<'a>(project: &'a Project, number: IssueNumber, lane: &LaneLock) -> Result<Option<(Job<'a>, TaskLock)>> {
    let folder = project.store.task(number);
    let Some(lock) = folder.lock(lane)? else { return Ok(None) };
    let Some(mut job) = Job::open(project, folder)? else { return Ok(None) };
    workspace::end_survivors(&mut job)?;
    Ok(Some((job, lock)))
}

/// Settles one task that is not running. Returns it if that changed it.
pub fn one(
    project: &Project,
    number: IssueNumber,
    lane: &LaneLock,
    observer: &mut dyn Observer,
) -> Result<Option<Task>> {
    let Some((mut job, lock)) = take(project, number, lane)? else { return Ok(None) };
    let changed = transitions(&mut job)?;
    tell(&mut job, observer);
    mirror::show(&mut job)?;
    if job.task().state.is_finished() {
        workspace::clear(&job)?;
        project.store.archive(job.task(), lane, lock)?;
    }
    Ok(changed.then(|| job.task().clone()))
}

/// Records every transition that people have caused, and says whether there was one.
pub fn transitions(job: &mut Job) -> Result<bool> {
    let (sight, settings) = (job.look()?, &job.project.config.queue);
    let mut changed = false;
    while let Some(event) = settle::transition(job.task(), sight.as_ref(), settings) {
        if let Some(brief) = sight.as_ref().and_then(|sight| settle::new_brief(job.task(), sight, settings)) {
            job.record(Event::Briefed { brief })?;
        }
        job.record(event)?;
        changed = true;
    }
    Ok(changed)
}
