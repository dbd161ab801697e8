//! Rebuilds the task of an open pull request whose journal is lost.

use chrono::{DateTime, Utc};

use crate::context::rewrites::Fetched;
use crate::context::{NewTask, Project};
use crate::model::{
    Claim, Comment, Commit, Context, Event, LaneKind, Pull, PullRecord, PullState, Result, Standing, Time,
};
use crate::render::pull::claims::Claims;
use crate::rules::land;
use crate::rules::people::{settle, trusted_text};
use crate::rules::plan::queue;

/// The list that named the pull request may be stale, so it is read again.
pub fn recover_task(project: &Project, listed: &Pull, fetch: bool) -> Result<Option<NewTask>> {
    let record = project.forge.pull(listed.link.number)?;
    let pull = &record.pull;
    let number = if pull.state == PullState::Open { land::own_issue(pull, &record.body) } else { None };
    let Some(issue) = number.map(|number| project.tracker.issue(number)).transpose()?.flatten() else {
        return Ok(None);
    };
    let placeholder = Commit { sha: pull.head.clone(), tree: pull.head.clone() };
    let (commit, head, committed) =
        if fetch { fetch_commits(project, &record)? } else { (placeholder.clone(), placeholder, Utc::now()) };

    let last_comment = issue.comments.iter().rfind(|comment| comment.act.trusted && comment.marker() != Some("status"));
    let standing = if settle::is_offered(pull) {
        Standing::Ready
    } else if last_comment.and_then(Comment::marker).is_some_and(|key| key.starts_with("question")) {
        Standing::Asking
    } else {
        Standing::Unfinished
    };
    // What was asked for before the last commit is taken to have been done.
    let comments = issue.comments.iter().chain(settle::said_on(&record));
    let handled = comments.filter(|comment| comment.act.at < committed).map(|comment| comment.id.clone()).collect();

    let approved =
        issue.labelled.iter().chain(&issue.assigned).filter(|(_, act)| act.trusted).map(|(_, act)| act.at).min();
    let approved = queue::queued_at(&issue, &project.config.queue).ok().or(approved).unwrap_or(committed);
    let mut brief = trusted_text::brief(&issue);
    if issue.edits.iter().any(|edit| !edit.trusted && edit.at >= approved) {
        brief.title = record.title.clone();
        brief.body = "(An outsider edited the issue's text, so it is left out.)".into();
    }
    let base = project.setting.base.clone();
    let branch = pull.branch.clone();
    let sha = head.sha.clone();
    let approver = queue::approver(&issue, &project.config.queue);
    let claim = Claim { lane: LaneKind::Issue, brief, approved, approver, base, commit, branch, repository: None };
    let adopted = Event::Adopted { pull: pull.link.clone(), commit: head, standing, heard: handled };
    Ok(Some(NewTask { claim, from_pull: Some((adopted, sha)) }))
}

/// Where the branch's own commits start, the head, and when that was committed.
fn fetch_commits(project: &Project, record: &PullRecord) -> Result<(Commit, Commit, Time)> {
    let git = &project.git;
    let pull = &record.pull;
    let head = project.forge.fetch(&pull.branch)?.with_context(|| format!("the branch `{}` is gone", pull.branch))?;
    let committed = git.run(&["log", "-1", "--format=%ct", "--no-show-signature", head.as_str()])?;
    let committed = DateTime::from_timestamp(committed.trim().parse()?, 0).context("the commit has no time")?;

    // With the merge base, a commit that the base has dropped since would pass for the task's own.
    let verified_on = Claims::read(&record.body).and_then(|claims| claims.tests).map(|tests| tests.base);
    let base = Fetched { branch: &project.setting.base, head: &project.fetch_base()? };
    let fork = project.fork_point(base, verified_on.as_slice(), &head, &[])?;
    let fork = fork.with_context(|| format!("`{}` shares no history with `{}`", pull.branch, base.branch))?;
    Ok((git.commit_at(&fork)?, git.commit_at(&head)?, committed))
}
