//! What the next tick would do, worked out with the tick's own rules and without a write.

use chrono::Utc;

use super::survey::Blockers;
use super::{land, survey};
use crate::context::{Job, Project};
use crate::model::{Context, Entry, Event, Issue, IssueNumber, LaneKind, Outcome, Result, Sha, State, Task};
use crate::render::status::{Outlook, SHOWN_OF_QUEUE};
use crate::rules::plan::{self, Plan, PlanInput};
use crate::rules::queue::Skip;
use crate::rules::{self, budget, settle};

/// `only` is `--issue N`.
pub fn foresee(project: &Project, only: Option<IssueNumber>) -> Result<Outlook> {
    let mut survey = PlanInput { only, ..survey::survey(project, project.forge.overview()?)? };
    let settled = settle_in_mind(project, &mut survey)?;
    if survey.of == LaneKind::Land {
        land::list_queue(project, &mut survey)?;
    }
    for (task, _) in settled.iter().filter(|(task, _)| task.state().is_finished()) {
        // Handoff took the approval off, so one that is there now is a fresh one.
        let renewed =
            task.state() == State::Cancelled && task.progress.requested.is_none() && task.delivery.ever_handed_off;
        survey.overview.issues.retain(|issue| issue.number != task.id() || renewed);
        survey.overview.pulls.retain(|pull| pull.branch != task.claim.branch);
    }
    if survey.lane.red_base.is_some()
        && let Some(head) = base_head(project, &survey)?
    {
        survey.lane.red_base.take_if(|(commit, _)| *commit != head);
    }
    let plan = decide(project, &mut survey, &mut blockers(&settled))?;
    Ok(Outlook { survey, settled, plan })
}

/// From this machine's records alone.
pub fn recall(project: &Project) -> Result<Outlook> {
    let survey = survey::survey(project, Default::default())?;
    Ok(Outlook { plan: plan::next(&survey, &project.config.queue, Utc::now()), survey, settled: Vec::new() })
}

/// Finds what holds back the issues further down the queue, which a tick has no need to know. Who approved an issue
/// costs a read of its own, so that is asked only until one holds up.
pub fn explain_queue(project: &Project, outlook: &mut Outlook) -> Result<()> {
    let (mut blockers, survey) = (blockers(&outlook.settled), &mut outlook.survey);
    let (mut skips, mut one_holds) = (Vec::new(), matches!(outlook.plan, Plan::Claim(_)));
    let shown = plan::queue(survey, &project.config.queue).into_iter().take(SHOWN_OF_QUEUE);
    for (issue, _) in shown.filter(|(_, skip)| skip.is_none()) {
        let skip = look(project, issue, &mut blockers, !one_holds)?;
        one_holds |= skip.is_none();
        skips.extend(skip.map(|skip| (issue.number, skip)));
    }
    survey.skipped.extend(skips);
    Ok(())
}

/// Returns each task that people's acts would change, as it would be then, with the last of those changes.
fn settle_in_mind(project: &Project, survey: &mut PlanInput) -> Result<Vec<(Task, Event)>> {
    let mut settled = Vec::new();
    for task in survey.tasks.iter_mut().filter(|task| !survey.running.contains(&task.id())) {
        match transitions(project, task) {
            Ok(event) => settled.extend(event.map(|event| (task.clone(), event))),
            Err(error) if !error.concerns_one_task() => return Err(error),
            Err(error) => drop(survey.skipped.insert(task.id(), survey::stuck(project, task.id(), &error))),
        }
    }
    survey.tasks.retain(|task| !task.state().is_finished());
    survey::set_aside(survey, []);
    Ok(settled)
}

fn transitions(project: &Project, task: &mut Task) -> Result<Option<Event>> {
    let Some(job) = Job::open(project, project.store.latest_task(task.id())?)? else { return Ok(None) };
    let pull = (task.claim.lane == LaneKind::Land).then(|| job.fetch_pull_snapshot()).transpose()?;
    let snapshot = if pull.is_none() { job.fetch_snapshot()? } else { None };
    let mut last = None;
    loop {
        let event = match &pull {
            Some(pull) => rules::land::transition(task, pull),
            None => settle::transition(task, snapshot.as_ref(), &project.config.queue),
        };
        let open = pull.as_ref().map(|it| &it.record.pull).or(super::settle::pull_of_open_issue(snapshot.as_ref()));
        let event = if event.is_some() { event } else { super::settle::failed_ci(project, task, open)? };
        let Some(event) = event else { return Ok(last) };
        task.apply(&Entry { at: Utc::now(), event: event.clone() });
        last = Some(event);
    }
}

fn blockers(settled: &[(Task, Event)]) -> Blockers {
    let done = settled.iter().filter(|(task, _)| task.state() == State::Done);
    Blockers::once_closed(&done.filter_map(|(task, _)| task.issue()).collect::<Vec<_>>())
}

/// None where only a fetch could tell.
fn base_head(project: &Project, survey: &PlanInput) -> Result<Option<Sha>> {
    let base = &project.setting.base;
    match &survey.overview.default_branch {
        Some((name, head)) => Ok((name == base).then(|| head.clone())),
        None => project.git.resolve(&format!("refs/heads/{base}")).context("the base branch cannot be read"),
    }
}

fn decide(project: &Project, survey: &mut PlanInput, blockers: &mut Blockers) -> Result<Plan> {
    loop {
        let plan = plan::next(survey, &project.config.queue, Utc::now());
        let Plan::Claim(chosen) = plan else { return Ok(plan) };
        for issue in survey::candidates(project, survey, chosen) {
            let Some(skip) = look(project, &issue, blockers, true)? else {
                let spent = budget::day_is_spent(project.store.spent_today()?, &project.config.limits, Utc::now());
                return Ok(spent.map_or(Plan::Claim(issue.number), |word| Plan::Rest(Outcome::Paused, word.reason)));
            };
            survey.skipped.insert(issue.number, skip);
        }
    }
}

/// Why the issue would be skipped. With `closer` it is read again, as a claim does.
fn look(project: &Project, issue: &Issue, blockers: &mut Blockers, closer: bool) -> Result<Option<Skip>> {
    let mut look = || match project.setting.lane {
        LaneKind::Issue => match blockers.of(project, issue)? {
            None if closer => survey::check_eligibility_with(project, issue.number, blockers).map(Result::err),
            skip => Ok(skip),
        },
        LaneKind::Land if closer => land::check_eligibility(project, issue.number).map(Result::err),
        LaneKind::Land => Ok(None),
    };
    match look() {
        Err(error) if error.concerns_one_task() => Ok(Some(Skip::Damaged(error.to_string()))),
        skip => skip,
    }
}
