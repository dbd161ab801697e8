//! Makes the forge show what the task should show. It writes only the differences, so repeating it is harmless.

use crate::config::Queue;
use crate::context::Job;
use crate::forge::reading_before_retry;
use crate::model::{Candidate, Comment, Event, IssueNumber, IssueRecord, Names, Result, Standing, Target, Task};
use crate::render::view::View;
use crate::rules::land;
use crate::tracker::{Discussions, Tracker};

pub fn is_shown(task: &Task) -> bool {
    task.delivery.shown == Some(View::key(task))
}

pub fn show(job: &mut Job) -> Result<()> {
    if is_shown(job.task()) {
        return Ok(());
    }
    // Share first, or another runner would mistake these writes for a person's.
    job.share()?;
    let last = job.journal.entries().last().map(|entry| &entry.event);
    // A recovered pull request's text holds evidence that the journal has lost, and must stay as it is.
    if !matches!(last, Some(Event::Adopted { standing: Standing::Ready, .. })) {
        reading_before_retry(|| job.project.lane.show(job))?;
    }
    job.record(Event::Shown { view: View::key(job.task()) })
}

/// Whether no other pull request for the issue is still open.
pub fn is_fully_merged(job: &Job, issue: IssueNumber) -> Result<bool> {
    if job.project.config.land.is_none() {
        return Ok(true);
    }
    let Some(forge) = job.project.forge.landing() else {
        return Ok(true);
    };
    let own = job.task().delivery.pull.as_ref().map(|link| link.number);
    let is_for_it = |other: &Candidate| !other.from_fork && land::closes(&other.pull, &other.body).contains(&issue);
    Ok(!forge.open_pulls()?.iter().any(|other| Some(other.pull.link.number) != own && is_for_it(other)))
}

/// Posts the comment whose marker has this key, or brings it up to date.
pub fn put_comment(pages: &dyn Discussions, target: Target, comments: &[Comment], key: &str, body: &str) -> Result<()> {
    match comments.iter().find(|comment| comment.marker() == Some(key)) {
        Some(comment) if comment.body.trim() == body.trim() => Ok(()),
        Some(comment) => pages.edit_comment(target, &comment.id, body),
        None => pages.comment(target, body),
    }
}

pub fn set_labels(pages: &dyn Discussions, target: Target, has: &Names, wanted: &[(&str, bool)]) -> Result<()> {
    let missing: Vec<String> =
        wanted.iter().filter(|(name, on)| *on && !has.has(name)).map(|(name, _)| name.to_string()).collect();
    if !missing.is_empty() {
        pages.add_labels(target, &missing)?;
    }
    wanted
        .iter()
        .filter(|(_, on)| !on)
        .filter_map(|(name, _)| has.find(name))
        .try_for_each(|name| pages.remove_label(target, name))
}

pub fn withdraw_approval(tracker: &dyn Tracker, record: &IssueRecord, settings: &Queue) -> Result<()> {
    let issue = &record.issue;
    set_labels(tracker, Target::Issue(issue.number), &issue.labels, &[(&settings.label, false)])?;
    let assignee = settings.assignee.as_ref().and_then(|login| issue.assignees.find(login));
    assignee.map_or(Ok(()), |login| tracker.unassign(issue.number, login))
}
