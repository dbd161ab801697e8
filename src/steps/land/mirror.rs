//! Makes a pull request show the second lane's task, and its issues show what shipped.

use anyhow::Result;

use crate::host::secrets;
use crate::model::{Comment, IssueNumber, PullState, Stage, State, Target, label};
use crate::project::Job;
use crate::render::{comments, land_text, text};
use crate::rules::land;
use crate::steps::mirror::{is_fully_merged, put_comment, set_labels, withdraw_approval};

pub fn apply(job: &Job) -> Result<()> {
    let (forge, config, task) = (&*job.project.forge, &job.project.config, job.task());
    let record = job.look_at_pull()?.record;
    let (pull, target) = (&record.pull, Target::Pull(record.pull.link.number));
    let mut texts = Vec::new();
    if let Some((call, review)) = &task.evidence.review {
        let key = format!("review-{}-{}", task.claimed.timestamp_millis(), call.log);
        texts.extend(
            record
                .comments
                .iter()
                .all(|comment| comment.marker() != Some(&key))
                .then(|| (key, land_text::review(task, call.input.short(), review))),
        );
    }
    if task.landing.merged.is_some() && !task.state.can_move() {
        texts.push(("landed".into(), land_text::landed(task, config)));
    }
    texts.extend(task.question().map(|_| (task.question_key(), comments::question(task, &|name| job.read_log(name)))));
    for (key, body) in texts {
        put_comment(forge, target, &record.comments, &key, &Comment::marked(&secrets::mask(&body), &key))?;
    }

    // As soon as the commit that was checked is the one on the branch and CI has passed it.
    if pull.state == PullState::Open
        && task.stage >= Stage::Threads
        && !task.state.is_finished()
        && task.landing.merged.is_none()
    {
        let title = task.landing.title.as_deref().map_or(record.title.clone(), text::title);
        let body = secrets::mask(&land_text::body(task, config, &record.body));
        if (&title, body.trim()) != (&record.title, record.body.trim()) {
            forge.edit_pull(pull.link.number, &secrets::mask(&title), &body)?;
        }
    }
    // When a person's labels ended the task, those stay.
    let managed = if task.state == State::Cancelled {
        &[label::REVIEW_IN_PROGRESS, label::MERGE_IN_PROGRESS]
    } else {
        label::OF_LANDING
    };
    let mut wanted: Vec<(&str, bool)> = managed.iter().map(|name| (*name, land::labels(task).contains(name))).collect();
    if task.state == State::Ready || task.landing.merged.is_some() {
        wanted.push((label::HUMAN_REVIEW, task.state == State::Ready));
    }
    set_labels(forge, target, &pull.labels, &wanted)?;
    if task.state == State::Done {
        task.landing.closes.iter().try_for_each(|issue| report_on(job, *issue))?;
    }
    Ok(())
}

/// Each pull request leaves a comment on what it shipped, and the last one closes the issue.
fn report_on(job: &Job, number: IssueNumber) -> Result<()> {
    let (forge, config, task) = (&*job.project.forge, &job.project.config, job.task());
    let Some(record) = forge.issue(number)? else { return Ok(()) };
    let key = format!("shipped-{}", task.issue());
    let earlier = record
        .comments
        .iter()
        .filter_map(Comment::marker)
        .filter(|other| *other != key)
        .filter_map(|key| key.strip_prefix("shipped-"));
    let earlier: Vec<String> = earlier.map(|number| format!("#{number}")).collect();
    let also = if earlier.is_empty() {
        String::new()
    } else {
        format!("\n\nAlso shipped for this issue: {}.", earlier.join(", "))
    };
    let body = Comment::marked(&secrets::mask(&(land_text::landed(task, config) + &also)), &key);
    put_comment(forge, Target::Issue(number), &record.comments, &key, &body)?;
    if record.issue.open && is_fully_merged(job, number)? {
        withdraw_approval(forge, &record, &config.queue)?;
        forge.close_issue(number)?;
    }
    Ok(())
}
