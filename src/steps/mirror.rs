//! Makes the forge show what the task should show. It writes only the differences, so repeating it is harmless.

use anyhow::Result;

use crate::config::Queue;
use crate::forge::Forge;
use crate::model::{Comment, Event, IssueRecord, Names, PullRecord, PullState, State, Target};
use crate::project::Job;
use crate::render::view::{PullView, View};
use crate::rules::queue;

pub fn show(job: &mut Job) -> Result<()> {
    let (project, task) = (job.project, job.task());
    let key = View::key(task);
    if task.shown.as_ref() == Some(&key) {
        return Ok(());
    }
    if let Some(sight) = job.look()? {
        let (forge, view) = (&*project.forge, View::of(task, &project.config, &|name| job.read_log(name)));
        if let Some(record) = &sight.pull {
            show_pull(forge, record, &view.pull)?;
        }
        let (issue, target) = (&sight.issue.issue, Target::Issue(task.issue()));
        for (key, body) in &view.comments {
            put_comment(forge, target, &sight.issue.comments, key, body)?;
        }
        set_labels(forge, target, &issue.labels, &view.labels)?;
        // An approval given since this task's is a fresh one, and asks for a new start.
        let renewed = queue::approval(&sight.issue, &project.config.queue).is_ok_and(|at| at > task.approved);
        if view.leaves_queue && !(renewed && task.state == State::Cancelled && task.requested.is_none()) {
            withdraw_approval(forge, &sight.issue, &project.config.queue)?;
        }
        if view.closes_issue && issue.open {
            forge.close_issue(issue.number)?;
        }
    }
    job.record(Event::Shown { view: key })
}

fn show_pull(forge: &dyn Forge, record: &PullRecord, view: &PullView) -> Result<()> {
    let (pull, number) = (&record.pull, record.pull.link.number);
    if pull.state != PullState::Open {
        return Ok(());
    }
    let PullView::Open { title, body, draft, labels } = view else { return forge.close_pull(number) };
    if (title, body.trim()) != (&record.title, record.body.trim()) {
        forge.edit_pull(number, title, body)?;
    }
    if *draft != pull.draft {
        forge.set_draft(number, *draft)?;
    }
    set_labels(forge, Target::Pull(number), &pull.labels, labels)
}

/// Posts the comment whose marker has this key, or brings it up to date.
pub fn put_comment(forge: &dyn Forge, target: Target, comments: &[Comment], key: &str, body: &str) -> Result<()> {
    match comments.iter().find(|comment| comment.marker() == Some(key)) {
        Some(comment) if comment.body.trim() == body.trim() => Ok(()),
        Some(comment) => forge.edit_comment(target, &comment.id, body),
        None => forge.comment(target, body),
    }
}

fn set_labels(forge: &dyn Forge, target: Target, has: &Names, wanted: &[(&str, bool)]) -> Result<()> {
    let missing: Vec<String> =
        wanted.iter().filter(|(name, on)| *on && !has.has(name)).map(|(name, _)| name.to_string()).collect();
    if !missing.is_empty() {
        forge.add_labels(target, &missing)?;
    }
    wanted
        .iter()
        .filter(|(_, on)| !on)
        .filter_map(|(name, _)| has.find(name))
        .try_for_each(|name| forge.remove_label(target, name))
}

pub fn withdraw_approval(forge: &dyn Forge, record: &IssueRecord, settings: &Queue) -> Result<()> {
    let issue = &record.issue;
    set_labels(forge, Target::Issue(issue.number), &issue.labels, &[(&settings.label, false)])?;
    let assignee = settings.assignee.as_ref().and_then(|login| issue.assignees.find(login));
    assignee.map_or(Ok(()), |login| forge.unassign(issue.number, login))
}
