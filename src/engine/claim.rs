use chrono::Utc;

use super::survey::{check_eligibility, survey};
use crate::agent;
use crate::context::{Job, Project};
use crate::forge::reading_before_retry;
use crate::host::environment::Environment;
use crate::host::process;
use crate::model::{
    Claim, Comment, Commit, Context, IssueNumber, IssueRecord, LaneKind, Result, Role, Target, bail, label, same_name,
};
use crate::render::comments;
use crate::rules::plan::{self, Plan};
use crate::rules::queue::{self, Skip};
use crate::rules::{budget, trusted_text};
use crate::steps::mirror;
use crate::store::{LaneLock, TaskLock};

pub fn claim<'a>(
    project: &'a Project,
    number: IssueNumber,
    lane: &LaneLock,
) -> Result<Result<(Job<'a>, TaskLock), Skip>> {
    if project.setting.lane == LaneKind::Land {
        return super::land::claim(project, number, lane);
    }
    let (record, approved) = match check_eligibility(project, number)? {
        Ok(found) => found,
        Err(skip) => return say_why(project, number, &skip).map(|()| Err(skip)),
    };
    if let Some(skip) = out_of_turn(project, &record)? {
        return Ok(Err(skip));
    }
    let commit = project.git.commit_at(&project.fetch_base()?)?;
    preflight_claim(project, &commit)?;
    let brief = trusted_text::brief(&record);
    let claim = Claim {
        repository: None,
        lane: project.setting.lane,
        branch: free_branch(project, &queue::branch_name(number, &brief.title))?,
        brief,
        approved,
        base: project.setting.base.clone(),
        commit,
    };
    let folder = project.store.task(number);
    let lock = folder.lock(lane)?.with_context(|| format!("another tick holds #{number}"))?;
    Ok(Ok((Job::claim(project, folder, claim, None)?, lock)))
}

/// A list cannot tell who added a label. If an untrusted one may have put the issue first, this plans again without it.
pub fn out_of_turn(project: &Project, record: &IssueRecord) -> Result<Option<Skip>> {
    let (issue, trusted) = (&record.issue, trusted_text::brief(record).labels);
    let is_void = |name: &str| {
        [label::FIXES_BASE, label::FIXES_DEPLOY].iter().any(|urgent| same_name(name, urgent) && !trusted.has(urgent))
    };
    let Some(void) = issue.labels.0.iter().find(|name| is_void(name)) else { return Ok(None) };
    let mut survey = survey(project, project.forge.overview()?)?;
    survey.only = Some(issue.number);
    survey.overview.issues.iter_mut().for_each(|issue| issue.labels.0.retain(|name| !is_void(name)));
    let Plan::Rest(outcome, reason) = plan::next(&survey, &project.config.queue, Utc::now()) else { return Ok(None) };
    let why = format!("{reason}; `{void}` on #{} does not count, since no trusted person added it", issue.number);
    Ok(Some(Skip::WaitsItsTurn(outcome, why)))
}

/// No task starts that the disk or the day's budget would stop.
pub fn preflight_claim(project: &Project, commit: &Commit) -> Result<()> {
    project.store.require_free_disk(project.config.limits.free_disk_mb)?;
    if let Some(word) = budget::day_is_spent(project.store.spent_today()?, &project.config.limits, Utc::now()) {
        bail!(word);
    }
    preflight(project, commit)
}

/// Finds a missing program, a sandbox that cannot start, or a git that cannot commit, before any model call is paid for.
pub fn preflight(project: &Project, commit: &Commit) -> Result<()> {
    let checkout = &project.setting.checkout;
    process::find("bash", &Environment::trusted(), checkout)?;
    let confinement = project.confinement_without_task()?;
    confinement.probe()?;
    for role in [Role::Implement, Role::Review] {
        let agent = project.config.agent_for(role);
        agent::program(&agent, &agent::equip(&agent, confinement.clone()))?;
    }
    project.git.commit(&commit.tree, &[], "A trial of identity and signing").map(drop)
}

/// An earlier task's branch is never built upon, and never overwritten.
fn free_branch(project: &Project, name: &str) -> Result<String> {
    // Git cannot hold `agent/…` beside a branch named `agent`.
    let name = if project.forge.fetch("agent")?.is_some() { name.replacen('/', "-", 1) } else { name.into() };
    for branch in std::iter::once(name.clone()).chain((2..100).map(|count| format!("{name}-{count}"))) {
        if project.forge.fetch(&branch)?.is_none() {
            return Ok(branch);
        }
    }
    bail!("there are too many branches named `{name}-N`; delete the old ones")
}

fn say_why(project: &Project, number: IssueNumber, skip: &Skip) -> Result<()> {
    let Skip::EditedAfterApproval(edit) = skip else { return Ok(()) };
    reading_before_retry(|| {
        let Some(record) = project.forge.issue(number)? else { return Ok(()) };
        let acts = record
            .labelled
            .iter()
            .filter(|(label, _)| same_name(label, &project.config.queue.label))
            .chain(&record.assigned);
        let key = format!("edited-{}", acts.map(|(_, act)| act.at).max().unwrap_or(edit.at).timestamp());
        let forge = project.setting.location.as_ref().map(|location| location.kind);
        let body = Comment::marked(&comments::approval_void(edit, forge), &key);
        mirror::put_comment(&*project.forge, Target::Issue(number), &record.comments, &key, &body)
    })
}
