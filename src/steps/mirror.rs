//! Makes the forge show what the task should show. It writes only the differences, so repeating it is harmless.

use super::{artifacts, merged_branch};
use crate::config::Queue;
use crate::context::Job;
use crate::forge::reading_before_retry;
use crate::host::secrets;
use crate::model::{
    Candidate, Comment, Context, Event, IssueNumber, IssueRecord, Names, Pull, Result, Standing, Target, Task,
};
use crate::render::comments;
use crate::render::view::View;
use crate::render::writes::{self, PageChange, Sources, Write};
use crate::rules::land;
use crate::rules::people::snapshot::Snapshot;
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

/// Writes what the forge lacks, going by what it was just seen to show.
pub fn bring_up_to_date(job: &mut Job, seen: &Snapshot) -> Result<()> {
    let project = job.project;
    let mut issues = Vec::new();
    if seen.pull.is_some() {
        artifacts::upload(job)?;
        for number in writes::issues_to_report_on(job.task()) {
            issues.extend(project.tracker.issue(number)?);
        }
    }

    let logs = &|name: Option<&String>| job.read_log(name);
    let sources = Sources { config: &project.config, logs, secrets: &secrets::known(), issues: &issues };
    let writes = writes::writes(job.task(), seen, &sources);
    apply(job, writes)
}

pub fn apply(job: &mut Job, writes: Vec<Write>) -> Result<()> {
    let project = job.project;
    let forge = &*project.forge;
    let tracker = &*project.tracker;
    for write in writes {
        match write {
            Write::Page(target @ Target::Issue(_), change) => change_page(tracker, target, change)?,
            Write::Page(target @ Target::Pull(_), change) => change_page(forge, target, change)?,
            Write::Unassign(number, login) => tracker.unassign(number, &login)?,
            Write::CloseIssue(number) => tracker.close_issue(number)?,
            Write::IfFullyMerged(number, writes) => {
                if is_fully_merged(job, number)? {
                    apply(job, writes)?;
                }
            }
            Write::EditPull { number, title, body } => forge.edit_pull(number, &title, &body)?,
            Write::Reply(number, thread, body) => forge.reply(number, &thread, &body)?,
            Write::SetDraft(number, draft) => forge.set_draft(number, draft)?,
            Write::ClosePull(number) => forge.close_pull(number)?,
            Write::LeaveQueue(number) => project.landing()?.leave_queue(number)?,
            Write::DeleteBranch(pull) => merged_branch::delete(job, &pull),
            Write::Record(event) => job.record(*event)?,
        }
    }
    Ok(())
}

fn change_page(pages: &dyn Discussions, target: Target, change: PageChange) -> Result<()> {
    match change {
        PageChange::Comment(body) => pages.comment(target, &body),
        PageChange::EditComment(id, body) => pages.edit_comment(target, &id, &body),
        PageChange::AddLabels(names) => pages.add_labels(target, &names),
        PageChange::RemoveLabel(name) => pages.remove_label(target, &name),
    }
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

// The rest is for an issue or a pull request that has no readable task.

pub fn release_pull(pages: &dyn Discussions, pull: &Pull) -> Result<()> {
    let target = Target::Pull(pull.link.number);
    for (name, _) in land::labels_of_released() {
        if let Some(found) = pull.labels.find(name) {
            pages.remove_label(target, found)?;
        }
    }
    pages.comment(target, &Comment::marked(&comments::released("a person took it over"), comments::RELEASED))
}

pub fn put_comment(pages: &dyn Tracker, target: Target, comments: &[Comment], key: &str, body: &str) -> Result<()> {
    writes::put_comment(target, comments, key, body).into_iter().try_for_each(|write| on_issue(pages, write))
}

pub fn set_labels(pages: &dyn Tracker, target: Target, has: &Names, wanted: &[(&str, bool)]) -> Result<()> {
    writes::set_labels(target, has, wanted).into_iter().try_for_each(|write| on_issue(pages, write))
}

pub fn withdraw_approval(tracker: &dyn Tracker, record: &IssueRecord, settings: &Queue) -> Result<()> {
    writes::withdraw_approval(&record.issue, settings).into_iter().try_for_each(|write| on_issue(tracker, write))
}

fn on_issue(tracker: &dyn Tracker, write: Write) -> Result<()> {
    match write {
        Write::Page(target, change) => change_page(tracker, target, change),
        Write::Unassign(number, login) => tracker.unassign(number, &login),
        _ => None.context("this write needs a task"),
    }
}
