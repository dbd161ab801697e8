//! Makes a pull request show the land lane's task, and its issues show what shipped.

use crate::context::Job;
use crate::host::secrets;
use crate::model::{
    Comment, IssueNumber, LandingEvent, MergeObstacle, Message, Pull, PullRecord, PullState, Result, Stage, State,
    Target, label,
};
use crate::render::pull::{land_text, pull_text};
use crate::render::{comments, commits};
use crate::rules::land::{self, PullSnapshot};
use crate::steps::merged_branch;
use crate::steps::mirror::{is_fully_merged, put_comment, set_labels, withdraw_approval};

pub fn show(job: &mut Job) -> Result<()> {
    let Some(snapshot) = job.fetch_own_pull_snapshot()? else { return Ok(()) };
    leave_queue(job, &snapshot)?;
    show_comments(job, &snapshot.record)?;
    show_text(job, &snapshot.record)?;
    show_labels(job, &snapshot.record.pull)?;
    if job.task().state() == State::Done || job.task().holds_merges() {
        job.task().landing().closes.iter().try_for_each(|issue| report_on(job, *issue))?;
    }
    if job.task().state() == State::Done {
        close_follow_up(job)?;
        let pull = &snapshot.record.pull;
        if pull.labels.has(label::ORIGIN) && pull.issue().is_some() && !snapshot.terms.from_fork {
            merged_branch::delete(job, pull);
        }
    }
    Ok(())
}

/// Otherwise the merge queue would merge work that has since been blocked, sent back or taken over.
fn leave_queue(job: &mut Job, snapshot: &PullSnapshot) -> Result<()> {
    let task = job.task();
    if !task.landing().enqueued || task.state().can_move() && task.stage() == Stage::Merge {
        return Ok(());
    }
    if snapshot.terms.obstacle == Some(MergeObstacle::Queued) {
        job.project.landing()?.leave_queue(snapshot.record.pull.link.number)?;
    }
    job.record(LandingEvent::Dequeued.into())
}

fn show_comments(job: &Job, record: &PullRecord) -> Result<()> {
    let task = job.task();
    let mut texts = Vec::new();
    for message in &task.conversation.messages {
        let Message::Request(request) = message else { continue };
        texts.push((land::receipt_key(&request.id), land_text::receipt(request)));
    }
    if let Some((call, review)) = &task.evidence.review {
        let key = format!("review-{}-{}", task.claimed.timestamp_millis(), call.log);
        texts.push((key, land_text::review(call, review)));
    }
    if task.landing().merged.is_some() && !task.state().can_move() {
        texts.push(("landed".into(), land_text::landed(task, &job.project.config)));
    }
    texts.extend(task.awaited().map(|what| (land_text::awaits_key(task), land_text::awaits(task, what))));
    if task.progress.released {
        texts.push((comments::RELEASED.into(), comments::released(task)));
    }
    texts.extend(task.question().map(|_| (task.question_key(), comments::question(task, &|name| job.read_log(name)))));
    texts.into_iter().try_for_each(|(key, body)| {
        let target = Target::Pull(record.pull.link.number);
        let body = Comment::marked(&secrets::mask(&body), &key);
        put_comment(&*job.project.forge, target, &record.comments, &key, &body)
    })
}

/// Updates the description once CI has passed, and only once for each commit, since a person may tick its boxes.
fn show_text(job: &Job, record: &PullRecord) -> Result<()> {
    let task = job.task();
    let is_checked = task.stage() >= Stage::Threads && !task.state().is_finished() && task.landing().merged.is_none();
    if record.pull.state != PullState::Open || !is_checked || record.body.contains(&land_text::stamp(task)) {
        return Ok(());
    }
    let suggested = task.landing().title.as_ref().map(|title| commits::restyled(task, &job.project.config, title));
    let may_retitle = match task.landing().text {
        Some(_) => record.title == task.claim.brief.title,
        None => pull_text::has_own_title(record),
    };
    let title = match suggested {
        Some(title) if may_retitle => title,
        _ => record.title.clone(),
    };
    let body = land_text::body(task, &job.project.config, &|name| job.read_log(name), &record.body);
    job.project.forge.edit_pull(record.pull.link.number, &secrets::mask(&title), &secrets::mask(&body))
}

/// Never overwrites a person's change to the labels, which the next tick acts on.
fn show_labels(job: &mut Job, pull: &Pull) -> Result<()> {
    let forge = &*job.project.forge;
    let task = job.task();
    let target = Target::Pull(pull.link.number);
    if task.progress.released {
        return set_labels(forge, target, &pull.labels, &land::labels_of_released());
    } else if task.state() == State::Cancelled {
        let ours = [label::REVIEW_IN_PROGRESS, label::REVIEW_COMPLETE, label::MERGE_IN_PROGRESS];
        let gone = ours.into_iter().chain(task.progress.requested.map(|_| label::REVIEW_NEEDED));
        // After `dispatch cancel`, the merge no longer waits for anybody.
        let was_waiting = task.progress.requested.is_some() && task.landing().awaited.is_some();
        let gone = gone.chain(was_waiting.then_some(label::HUMAN_REVIEW));
        return set_labels(forge, target, &pull.labels, &gone.map(|name| (name, false)).collect::<Vec<_>>());
    }
    let labels = land::labels(task);
    if task.landing().labels == labels && !task.landing().relabelling || land::is_taken_over(task, &pull.labels) {
        return Ok(());
    }
    let managed = label::OF_LANDING.iter().chain([&label::HUMAN_REVIEW]);
    job.record(LandingEvent::Relabelling.into())?;
    set_labels(forge, target, &pull.labels, &managed.map(|name| (*name, labels.contains(name))).collect::<Vec<_>>())?;
    job.record(LandingEvent::Labelled { labels: labels.iter().map(|name| name.to_string()).collect() }.into())
}

/// Each pull request leaves a comment on what it shipped, and the last one closes the issue.
fn report_on(job: &Job, number: IssueNumber) -> Result<()> {
    let tracker = &*job.project.tracker;
    let config = &job.project.config;
    let task = job.task();
    let Some(record) = tracker.issue(number)? else { return Ok(()) };
    let key = format!("shipped-{}", task.id());
    let others = record.comments.iter().filter_map(Comment::marker).filter(|other| *other != key);
    let earlier: Vec<String> = others.filter_map(|key| Some(format!("#{}", key.strip_prefix("shipped-")?))).collect();
    let mut text = land_text::landed(task, config);
    if !earlier.is_empty() {
        text += &format!("\n\nAlso shipped for this issue: {}.", earlier.join(", "));
    }
    let body = Comment::marked(&secrets::mask(&text), &key);
    put_comment(tracker, Target::Issue(number), &record.comments, &key, &body)?;
    if task.state() == State::Done && record.issue.open && is_fully_merged(job, number)? {
        withdraw_approval(tracker, &record, &config.queue)?;
        tracker.close_issue(number)?;
    }
    Ok(())
}

/// Once a retry has passed, there is nothing left to fix.
fn close_follow_up(job: &Job) -> Result<()> {
    let tracker = &*job.project.tracker;
    let task = job.task();
    if !task.has_deployed() {
        return Ok(());
    }
    let number = task.landing().follow_up;
    let record = number.map(|number| tracker.issue(number)).transpose()?.flatten();
    let Some(record) = record.filter(|record| record.issue.open) else { return Ok(()) };
    let text = format!("**dispatch**: the deploy of #{} passed on a retry, so this needs no fix.", task.id());
    let number = record.issue.number;
    let key = "retried";
    put_comment(tracker, Target::Issue(number), &record.comments, key, &Comment::marked(&text, key))?;
    withdraw_approval(tracker, &record, &job.project.config.queue)?;
    tracker.close_issue(number)
}
