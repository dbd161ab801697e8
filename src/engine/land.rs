//! The second lane's queue, and its claims.

use super::claim::preflight_claim;
use crate::context::{Job, Project};
use crate::model::{Blame, Brief, Claim, Context, IssueNumber, LandingEvent, Names, PullNumber, Result, Time, label};
use crate::render::land_text;
use crate::rules::plan::PlanInput;
use crate::rules::queue::{self, Skip};
use crate::rules::{land, settle, trusted_text};
use crate::store::{LaneLock, TaskLock};

/// Puts the pull requests that wait for the lane where the first lane's survey has issues.
pub fn list_queue(project: &Project, survey: &mut PlanInput) -> Result<()> {
    survey.overview.issues.clear();
    survey.overview.pulls.clear();
    for candidate in project.landing()?.open_pulls()? {
        let entry =
            land::queue_entry(&candidate, &survey.tasks, &project.config, project.land()?, &project.setting.base);
        let Some((entry, skip)) = entry.filter(|(entry, _)| survey.tasks.iter().all(|task| task.id() != entry.number))
        else {
            continue;
        };
        survey.skipped.extend(skip.map(|skip| (entry.number, skip)));
        survey.overview.issues.push(entry);
    }
    Ok(())
}

pub fn check_eligibility(project: &Project, number: IssueNumber) -> Result<Result<(land::PullSnapshot, Time), Skip>> {
    let snapshot = project.fetch_pull_snapshot(PullNumber(number.0), None)?;
    // The lane pushes to the branch, which must never be a way onto this one.
    if snapshot.record.pull.branch == project.setting.default_branch.0 {
        return Ok(Err(Skip::Other("it comes from the default branch".into())));
    }
    Ok(land::approval(&snapshot, project.land()?, &project.setting.base).map(|approved| (snapshot, approved)))
}

pub fn claim<'a>(
    project: &'a Project,
    number: IssueNumber,
    lane: &LaneLock,
) -> Result<Result<(Job<'a>, TaskLock), Skip>> {
    let (snapshot, approved) = match check_eligibility(project, number)? {
        Ok(found) => found,
        Err(skip) => return Ok(Err(skip)),
    };
    let (git, record) = (&project.git, &snapshot.record);
    let Some(head) = project.forge.fetch(&record.pull.branch)? else {
        return Ok(Err(Skip::Other("its branch is gone".into())));
    };
    let Some(fork) = git.ask(&["merge-base", head.as_str(), project.fetch_base()?.as_str()])? else {
        let fact = format!("PR {number} shares no history with `{}`", project.setting.base);
        return Err(Blame::Task.fault(fact, format!("rebase it, or remove its `{}` label", label::REVIEW_NEEDED)));
    };
    let commit = git.commit_at(&fork.parse()?)?;
    preflight_claim(project, &commit)?;

    let description = trusted_text::visible(&land_text::without_section(&record.body));
    let closes = land::closes(&record.pull, &description);
    let mut brief = Brief {
        number,
        title: record.title.clone(),
        body: String::new(),
        url: record.pull.link.url.clone(),
        labels: Names::default(),
        comments: settle::said_on(record)
            .filter(|comment| comment.is_from_a_trusted_person() && !land::is_open_request(record, comment, approved))
            .map(trusted_text::remark)
            .collect(),
    };
    add_issues(project, &mut brief, &closes)?;
    // Our own text holds the first builder's account, which a reviewer must not see.
    let text = (!record.pull.labels.has(label::ORIGIN)).then_some(description);
    let taken = LandingEvent::Taken { pull: record.pull.link.clone(), commit: git.commit_at(&head)?, closes, text };
    let claim = Claim {
        repository: None,
        lane: project.setting.lane,
        brief,
        approved,
        base: project.setting.base.clone(),
        commit,
        branch: record.pull.branch.clone(),
    };

    let folder = project.store.task(number);
    let lock = folder.lock(lane)?.with_context(|| format!("another tick holds PR {number}"))?;
    let job = Job::claim(project, folder, claim, Some(taken.into()))?;
    job.hold(&head)?;
    Ok(Ok((job, lock)))
}

/// Adds what the issues ask for, where a trusted person wrote or approved it.
fn add_issues(project: &Project, brief: &mut Brief, closes: &[IssueNumber]) -> Result<()> {
    for number in closes.iter().take(10) {
        let Some(record) = project.forge.issue(*number)? else { continue };
        if queue::was_vouched_for(&record, &project.config.queue) {
            let issue = trusted_text::brief(&record);
            brief.body += &format!("It is to resolve issue #{number}: {}\n\n{}\n\n", issue.title, issue.body);
            brief.labels.0.extend(issue.labels.0);
            brief.comments.extend(issue.comments);
        }
    }
    Ok(())
}
