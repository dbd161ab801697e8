//! Ends a task that cannot be settled, because its journal, its pull request or its commits are damaged or gone.

use chrono::Utc;

use super::promote;
use crate::context::{Job, Project};
use crate::host::{files, survivors};
use crate::model::{Blame, Ending, Event, IssueNumber, IssueRecord, LaneKind, Result, Target, Task, label};
use crate::steps::mirror;
use crate::store::LaneLock;

/// Keeps the task's branch and commits. Returns what could not be done on the forge.
pub fn end(project: &Project, number: IssueNumber, ending: Ending, lane: &LaneLock) -> Result<Vec<String>> {
    let folder = project.store.task(number);
    let running = || Blame::Task.fault(format!("a tick is running #{number}"), "try again when it has ended");
    let lock = folder.lock(lane)?.ok_or_else(running)?;
    survivors::end(&folder.mark())?;
    let mut job = Job::open(project, folder.clone()).ok().flatten();
    let task = job.as_ref().map(Job::task);

    let mut left = Vec::new();
    if project.setting.lane == LaneKind::Issue && !job.as_ref().map_or(Ok(false), Job::is_foreign)? {
        for result in [close_pulls(project, number, task), leave_queue(project, number, task, ending)] {
            match result {
                Err(error) if error.concerns_one_task() => left.push(error.fact()),
                result => result?,
            }
        }
    }
    if let Some(job) = job.as_mut().filter(|job| !job.task().state().is_finished()) {
        let command = if ending == Ending::Done { "done" } else { "cancel" };
        job.record(Event::Ended { ending, reason: format!("a person ran `dispatch {command}`") })?;
    }
    let unshare = project.change_shared_lane(|shared| {
        shared.turns += u64::from(shared.tasks.remove(&number).is_some());
        Ok(())
    });
    unshare.transpose()?;
    [folder.work(), folder.clean_checkout(), folder.tick()].iter().try_for_each(|path| files::remove(path))?;
    project.store.archive_as(number, job.map_or_else(Utc::now, |job| job.task().claimed), lane, lock)?;
    Ok(left)
}

/// Or the next tick would adopt them.
fn close_pulls(project: &Project, number: IssueNumber, task: Option<&Task>) -> Result<()> {
    let pulls = project.forge.overview()?.pulls.into_iter().filter(|pull| pull.issue() == Some(number));
    let mut own =
        pulls.filter(|pull| task.map_or(pull.labels.has(label::ORIGIN), |task| task.claim.branch == pull.branch));
    own.try_for_each(|pull| project.forge.close_pull(pull.link.number))
}

fn leave_queue(project: &Project, number: IssueNumber, task: Option<&Task>, ending: Ending) -> Result<()> {
    // After a change of remote, the number may name somebody else's issue.
    let is_ours = |record: &IssueRecord| {
        task.is_none_or(|task| task.claim.brief.title == record.issue.title)
            || record.comments.iter().any(|comment| comment.marker().is_some())
    };
    let forge = &*project.forge;
    let Some(record) = forge.issue(number)?.filter(is_ours) else { return Ok(()) };
    mirror::withdraw_approval(forge, &record, &project.config.queue)?;
    let progress = [label::WORKING, label::NEEDS_INFO].map(|name| (name, false));
    mirror::set_labels(forge, Target::Issue(number), &record.issue.labels, &progress)?;
    if ending == Ending::Done && record.issue.open {
        forge.close_issue(number)?;
        promote::promote(project, number)?;
    }
    Ok(())
}
