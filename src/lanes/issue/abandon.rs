//! Cleans up on the forge after a task that is too damaged to be shown.

use super::promote;
use crate::context::Project;
use crate::model::{Ending, IssueNumber, IssueRecord, Result, Target, Task, label};
use crate::steps::mirror;

/// Returns what could not be done.
pub fn abandon(project: &Project, number: IssueNumber, task: Option<&Task>, ending: Ending) -> Result<Vec<String>> {
    let results = [give_up_pulls(project, number, task, ending), leave_queue(project, number, task, ending)];
    let errors = results.into_iter().filter_map(Result::err);
    errors.map(|error| if error.concerns_one_task() { Ok(error.fact()) } else { Err(error) }).collect()
}

/// Or the next tick would adopt them.
fn give_up_pulls(project: &Project, number: IssueNumber, task: Option<&Task>, ending: Ending) -> Result<()> {
    let pulls = project.overview()?.pulls.into_iter().filter(|pull| pull.issue() == Some(number));
    let mut own =
        pulls.filter(|pull| task.map_or(pull.labels.has(label::ORIGIN), |task| task.claim.branch == pull.branch));
    if ending == Ending::Released || task.is_some_and(|task| task.progress.released) {
        own.try_for_each(|pull| mirror::release_pull(&*project.forge, &pull))
    } else {
        own.try_for_each(|pull| project.forge.close_pull(pull.link.number))
    }
}

fn leave_queue(project: &Project, number: IssueNumber, task: Option<&Task>, ending: Ending) -> Result<()> {
    // After a change of remote, the number may name somebody else's issue.
    let is_ours = |record: &IssueRecord| {
        task.is_none_or(|task| task.claim.brief.title == record.issue.title)
            || record.comments.iter().any(|comment| comment.marker().is_some())
    };
    let tracker = &*project.tracker;
    let Some(record) = tracker.issue(number)?.filter(is_ours) else { return Ok(()) };
    mirror::withdraw_approval(tracker, &record, &project.config.queue)?;
    let mut progress = vec![(label::WORKING, false), (label::NEEDS_INFO, false)];
    if ending == Ending::Released {
        progress.push((label::FOR_HUMAN, true));
    }
    mirror::set_labels(tracker, Target::Issue(number), &record.issue.labels, &progress)?;
    if ending == Ending::Done && record.issue.open {
        tracker.close_issue(number)?;
        promote::promote(project, number)?;
    }
    Ok(())
}
