//! Makes an issue and its pull request show the task.

use crate::context::Job;
use crate::forge::Forge;
use crate::host::secrets;
use crate::model::{Comment, PullRecord, PullState, Result, State, Target, Task, Thread};
use crate::render::comments;
use crate::render::pull::pull_text;
use crate::render::view::{PullView, View};
use crate::rules::plan::queue;
use crate::steps::merged_branch;
use crate::steps::mirror::{is_fully_merged, put_comment, set_labels, withdraw_approval};

pub fn show(job: &Job) -> Result<()> {
    let Some(snapshot) = job.fetch_snapshot()? else { return Ok(()) };
    let view = View::of(job.task(), &job.project.config, &|name| job.read_log(name)).masked(&secrets::known());
    let tracker = &*job.project.tracker;
    let settings = &job.project.config.queue;
    let task = job.task();
    if let Some(record) = &snapshot.pull {
        show_pull(&*job.project.forge, record, &view.pull, task)?;
    }
    let issue = &snapshot.issue.issue;
    let target = Target::Issue(snapshot.issue.issue.number);
    for (key, body) in &view.comments {
        let is_on_pull = *key == task.question_key() && task.asks_on_pull();
        match if is_on_pull { snapshot.pull.as_ref() } else { None } {
            Some(on) => put_comment(&*job.project.forge, Target::Pull(on.pull.link.number), &on.comments, key, body)?,
            None => put_comment(tracker, target, &snapshot.issue.comments, key, body)?,
        }
    }
    set_labels(tracker, target, &issue.labels, &view.labels)?;
    // An approval given since this task's is a fresh one, and asks for a new start.
    let renewed = queue::queued_at(&snapshot.issue, settings)
        .is_ok_and(|at| at > task.claim.approved || task.delivery.ever_handed_off && !task.evidence.adopted);
    if view.leaves_queue && !(renewed && task.state() == State::Cancelled && task.progress.requested.is_none()) {
        withdraw_approval(tracker, &snapshot.issue, settings)?;
    }
    if view.closes_issue && issue.open && (task.progress.requested.is_some() || is_fully_merged(job, issue.number)?) {
        tracker.close_issue(issue.number)?;
    }
    if task.state() == State::Done
        && let Some(record) = snapshot.pull.as_ref()
    {
        merged_branch::delete(job, &record.pull);
    }
    Ok(())
}

fn show_pull(forge: &dyn Forge, record: &PullRecord, view: &PullView, task: &Task) -> Result<()> {
    let pull = &record.pull;
    let number = record.pull.link.number;
    let (title, body, draft, labels, replies) = match view {
        _ if pull.state != PullState::Open => return Ok(()),
        PullView::Closed => return forge.close_pull(number),
        PullView::Released { labels } => {
            let key = comments::RELEASED;
            let text = comments::released(task);
            put_comment(forge, Target::Pull(number), &record.comments, key, &Comment::marked(&text, key))?;
            return set_labels(forge, Target::Pull(number), &pull.labels, labels);
        }
        PullView::Open { title, body, draft, labels, replies } => (title, body, draft, labels, replies),
    };
    let title = if pull_text::has_own_title(record) { title } else { &record.title };
    let body = pull_text::keeping_peoples_text(task, body, &record.body);
    if (title, body.trim()) != (&record.title, record.body.trim()) {
        forge.edit_pull(number, title, &body)?;
    }
    for reply in replies {
        let unanswered = |thread: &&Thread| {
            thread.id == reply.thread && thread.comments.iter().all(|comment| comment.marker() != Some(&reply.key))
        };
        record.threads.iter().filter(unanswered).try_for_each(|thread| forge.reply(number, thread, &reply.body))?;
    }
    // dispatch takes back only its own "ready for review".
    let may_draft = task.delivery.undrafted && !task.delivery.marked_ready;
    if *draft != pull.draft && (pull.draft || may_draft) {
        forge.set_draft(number, *draft)?;
    }
    set_labels(forge, Target::Pull(number), &pull.labels, labels)
}
