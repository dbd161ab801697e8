//! Reads what a decision rests on, and changes nothing.

use std::collections::BTreeMap;

use chrono::Utc;

use crate::context::Project;
use crate::forge::Local;
use crate::model::{Halt, Issue, IssueNumber, IssueRecord, LaneKind, Overview, Result, Time, label};
use crate::rules::plan::{self, PlanInput};
use crate::rules::queue::{self, Skip};
use crate::rules::{clock, lane};
use crate::store::Journal;

pub fn survey(project: &Project, overview: Overview) -> Result<PlanInput> {
    let mut survey =
        PlanInput { of: project.setting.lane, overview, lane: project.store.lane_state()?, ..PlanInput::default() };
    clock::correct(&mut survey.lane, Utc::now());
    if project.setting.location.is_none() {
        let damaged = Local::damaged_issues(&project.setting.git_folder)?.into_iter();
        survey.skipped.extend(damaged.map(|(number, error)| (number, Skip::Damaged(error.to_string()))));
    }
    read_tasks(project, &mut survey)?;
    Ok(survey)
}

/// The same, with the lane's queue. For the second lane, that takes another read of the forge.
pub fn survey_with_queue(project: &Project, overview: Overview) -> Result<PlanInput> {
    let mut survey = survey(project, overview)?;
    if survey.of == LaneKind::Land {
        super::land::list_queue(project, &mut survey)?;
    }
    Ok(survey)
}

pub fn read_tasks(project: &Project, survey: &mut PlanInput) -> Result<()> {
    survey.tasks.clear();
    survey.running.clear();
    for number in project.store.open_tasks()? {
        let folder = project.store.task(number);
        match Journal::open(&folder) {
            Ok(journal) => survey
                .tasks
                .extend(journal.map(|journal| journal.task().clone()).filter(|task| !task.state().is_finished())),
            Err(error) => drop(survey.skipped.insert(number, stuck(project, number, &error))),
        }
        if folder.is_running() {
            survey.running.insert(number);
        }
    }
    Ok(())
}

/// Why a task cannot continue, with the commands that always end it.
pub fn stuck(project: &Project, number: IssueNumber, error: &Halt) -> Skip {
    let command = lane::command(project.setting.lane);
    Skip::Damaged(format!("{error}. To end the task, run `{command} cancel {number}` or `{command} done {number}`"))
}

/// Takes the tasks that cannot continue out of the plan, so that they hold no place against the others.
pub fn set_aside(survey: &mut PlanInput, stuck: impl IntoIterator<Item = (IssueNumber, Skip)>) {
    survey.skipped.extend(stuck);
    survey.tasks.retain(|task| !matches!(survey.skipped.get(&task.id()), Some(Skip::Damaged(_))));
}

/// The issue that the plan chose, then those that it would choose if each in turn were skipped. Planning again after
/// every skip would be quadratic.
pub fn candidates(project: &Project, survey: &PlanInput, chosen: IssueNumber) -> Vec<Issue> {
    let queued = plan::queue(survey, &project.config.queue).into_iter().filter(|(_, skip)| skip.is_none());
    let mut rest = queued.map(|(issue, _)| issue).skip_while(|issue| issue.number != chosen);
    let Some(first) = rest.next() else { return Vec::new() };
    // These labels can pass the throttle, which the next issue may not.
    let alone =
        survey.only.is_some() || [label::FIXES_BASE, label::FIXES_DEPLOY].iter().any(|name| first.labels.has(name));
    let rest = rest.take_while(|_| !alone).filter(|issue| !survey.tried.contains(&issue.number));
    std::iter::once(first).chain(rest).cloned().collect()
}

/// Asks the forge about each blocker once.
#[derive(Default)]
pub struct Blockers(BTreeMap<IssueNumber, Option<bool>>);

impl Blockers {
    /// As it will be when these issues have been closed.
    pub fn once_closed(closing: &[IssueNumber]) -> Self {
        Self(closing.iter().map(|number| (*number, Some(false))).collect())
    }

    /// The first open one of those that the issue's body names.
    pub fn of(&mut self, project: &Project, issue: &Issue) -> Result<Option<Skip>> {
        for blocker in queue::written_blockers(issue) {
            let open = self.0.get(&blocker).map_or_else(|| project.forge.is_open(blocker), |open| Ok(*open))?;
            self.0.insert(blocker, open);
            match open {
                Some(false) => {}
                Some(true) => return Ok(Some(Skip::BlockedBy(format!("#{blocker}")))),
                None => return Ok(Some(Skip::BlockedBy(format!("#{blocker}, which does not exist")))),
            }
        }
        Ok(None)
    }
}

/// Reads the issue again by its number, since a list may be stale and cannot tell who approved.
/// Returns it with the time of its approval.
pub fn check_eligibility(project: &Project, number: IssueNumber) -> Result<Result<(IssueRecord, Time), Skip>> {
    check_eligibility_with(project, number, &mut Blockers::default())
}

pub fn check_eligibility_with(
    project: &Project,
    number: IssueNumber,
    blockers: &mut Blockers,
) -> Result<Result<(IssueRecord, Time), Skip>> {
    let Some(record) = project.forge.issue(number)? else { return Ok(Err(Skip::Closed)) };
    let settings = &project.config.queue;
    if let Some(skip) = queue::skip(&record.issue, settings, |_| false) {
        return Ok(Err(skip));
    }
    if let Some(skip) = blockers.of(project, &record.issue)? {
        return Ok(Err(skip));
    }
    Ok(queue::approval(&record, settings).map(|approved| (record, approved)))
}
