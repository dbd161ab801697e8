//! Prepares the claim of a pull request.

use crate::context::rewrites::Fetched;
use crate::context::{NewTask, Project};
use crate::model::{
    Action, Blame, Brief, Claim, Context, IssueNumber, LandingEvent, LaneKind, Names, PullRecord, Result, Sha, Time,
    conventions, label, same_name,
};
use crate::render::pull::claims::Claims;
use crate::rules::land;
use crate::rules::people::{settle, trusted_text};
use crate::rules::plan::queue;

/// `merged` is the merge commit, if a person has merged it already.
pub fn prepare(project: &Project, record: &PullRecord, approved: Time, merged: Option<&Sha>) -> Result<NewTask> {
    let git = &project.git;
    let number = record.pull.link.number;
    let (fork, head) = match merged {
        Some(commit) => {
            project.fetch_base()?;
            (git.resolve(&format!("{commit}^"))?.context("the merge commit is not on the base")?, commit.clone())
        }
        None => fetch_branch(project, record)?,
    };
    let commit = git.commit_at(&fork)?;

    let description = trusted_text::visible(&conventions::without_land_section(&record.body));
    let closes = land::closes(&record.pull, &description);
    let mut brief = Brief {
        number: number.into(),
        title: record.title.clone(),
        body: String::new(),
        url: record.pull.link.url.clone(),
        labels: Names::default(),
        comments: settle::said_on(record)
            .filter(|comment| comment.is_from_a_trusted_person() && !land::is_open_request(record, comment, approved))
            .map(trusted_text::remark)
            .collect(),
        earlier: Vec::new(),
    };
    let approver = add_issues(project, &mut brief, &closes)?;
    // Our own text holds the first builder's account, which a reviewer must not see.
    let text = (!record.pull.labels.has(label::ORIGIN)).then_some(description);
    let pull = record.pull.link.clone();
    let is_merged = merged.is_some();
    let taken = LandingEvent::Taken { pull, commit: git.commit_at(&head)?, closes, text, is_merged };
    let base = project.setting.base.clone();
    let branch = record.pull.branch.clone();
    let claim = Claim { lane: LaneKind::Land, brief, approved, approver, base, commit, branch, repository: None };
    Ok(NewTask { claim, from_pull: Some((taken.into(), head)) })
}

/// The commit that its own work starts from, and its head.
fn fetch_branch(project: &Project, record: &PullRecord) -> Result<(Sha, Sha)> {
    let number = record.pull.link.number;
    let gone =
        || Blame::Task.fault(format!("the branch of PR {number} is gone"), "restore it, or close the pull request");
    let head = project.forge.fetch(&record.pull.branch)?.ok_or_else(gone)?;
    // The issue lane may have run on another machine, so its base is read from the evidence that it handed over.
    let verified_on = Claims::read(&record.body).and_then(|claims| claims.tests).map(|tests| tests.base);
    let base = Fetched { branch: &project.setting.base, head: &project.fetch_base()? };
    let Some(fork) = project.fork_point(base, verified_on.as_slice(), &head, &[])? else {
        let fact = format!("PR {number} shares no history with `{}`", project.setting.base);
        return Err(Blame::Task.fault(fact, format!("rebase it, or remove its `{}` label", label::REVIEW_NEEDED)));
    };
    Ok((fork, head))
}

/// Adds what the issues ask for, where a trusted person wrote or approved it. Returns who approved the first.
fn add_issues(project: &Project, brief: &mut Brief, closes: &[IssueNumber]) -> Result<Option<String>> {
    let mut approver = None;
    for number in closes.iter().take(10) {
        let Some(record) = project.tracker.issue(*number)? else { continue };
        if queue::has_trusted_text(&record, &project.config.queue) {
            let issue = trusted_text::brief(&record);
            brief.body += &format!("It is to resolve issue #{number}: {}\n\n{}\n\n", issue.title, issue.body);
            brief.labels.0.extend(issue.labels.0);
            brief.comments.extend(issue.comments);
            // The handoff has taken the label off.
            let is_approval =
                |(name, act): &&(String, Action)| act.trusted && same_name(name, &project.config.queue.label);
            approver = approver.or(record.labelled.iter().rfind(is_approval).map(|(_, act)| act.by.clone()));
        }
    }
    Ok(approver)
}
