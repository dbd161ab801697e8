//! Takes up an open agent pull request whose journal is gone.

use chrono::DateTime;

use crate::context::{Job, Project};
use crate::model::{Claim, Comment, Context, Event, IssueNumber, Pull, PullState, Result, Standing};
use crate::render::view::View;
use crate::rules::{land, queue, settle, trusted_text};
use crate::store::LaneLock;

/// Says whether it did. The list that named the pull request may be stale, so it is read again.
pub fn adopt(project: &Project, listed: &Pull, number: IssueNumber, lane: &LaneLock) -> Result<bool> {
    let (git, forge) = (&project.git, &project.forge);
    let record = forge.pull(listed.link.number)?;
    let pull = &record.pull;
    if pull.state != PullState::Open || land::own_issue(pull, &record.body) != Some(number) {
        return Ok(false);
    }
    let Some(issue) = forge.issue(number)? else { return Ok(false) };
    let head = forge.fetch(&pull.branch)?.with_context(|| format!("the branch `{}` is gone", pull.branch))?;
    let committed = git.run(&["log", "-1", "--format=%ct", "--no-show-signature", head.as_str()])?;
    let committed = DateTime::from_timestamp(committed.trim().parse()?, 0).context("the commit has no time")?;

    let last_word = issue.comments.iter().rfind(|comment| comment.act.trusted && comment.marker() != Some("status"));
    let standing = if settle::is_offered(pull) {
        Standing::Ready
    } else if last_word.and_then(Comment::marker).is_some_and(|key| key.starts_with("question")) {
        Standing::Asking
    } else {
        Standing::Unfinished
    };
    // What was asked for before the last commit is taken to have been done.
    let said = issue.comments.iter().chain(settle::said_on(&record));
    let heard = said.filter(|comment| comment.act.at < committed).map(|comment| comment.id.clone()).collect();

    let approved =
        issue.labelled.iter().chain(&issue.assigned).filter(|(_, act)| act.trusted).map(|(_, act)| act.at).min();
    let approved = queue::approval(&issue, &project.config.queue).ok().or(approved).unwrap_or(committed);
    let mut brief = trusted_text::brief(&issue);
    if issue.edits.iter().any(|edit| !edit.trusted && edit.at >= approved) {
        (brief.title, brief.body) =
            (record.title.clone(), "(An outsider edited the issue's text, so it is left out.)".into());
    }
    let commit = git.commit_at(&git.merge_base(&head, &project.fetch_base()?)?)?;
    let claim = Claim {
        repository: None,
        lane: project.setting.lane,
        brief,
        approved,
        base: project.setting.base.clone(),
        commit,
        branch: pull.branch.clone(),
    };
    let adopted = Event::Adopted { pull: pull.link.clone(), commit: git.commit_at(&head)?, standing, heard };

    let folder = project.store.task(number);
    let Some(_lock) = folder.lock(lane)? else { return Ok(false) };
    let mut job = Job::claim(project, folder, claim, Some(adopted))?;
    job.hold(&head)?;
    // Its text holds evidence that we no longer have, and must stay as it is.
    if standing == Standing::Ready {
        job.record(Event::Shown { view: View::key(job.task()) })?;
    }
    job.release().map(|()| true)
}
