//! Reads what a decision rests on, and changes nothing.

use crate::model::{Issue, IssueNumber, IssueRecord, Lane, Overview, Result, Time};
use crate::project::Project;
use crate::rules::plan::Survey;
use crate::rules::queue::{self, Skip};
use crate::store::Journal;

pub fn survey(project: &Project, overview: Overview) -> Result<Survey> {
    let mut survey =
        Survey { of: project.setting.lane, overview, lane: project.store.lane_state()?, ..Survey::default() };
    read_tasks(project, &mut survey)?;
    Ok(survey)
}

/// The same, with the lane's queue. For the second lane, that takes another read of the forge.
pub fn survey_with_queue(project: &Project, overview: Overview) -> Result<Survey> {
    let mut survey = survey(project, overview)?;
    if survey.of == Lane::Land {
        super::land::list_queue(project, &mut survey)?;
    }
    Ok(survey)
}

pub fn read_tasks(project: &Project, survey: &mut Survey) -> Result<()> {
    survey.tasks.clear();
    survey.running.clear();
    for number in project.store.open_tasks()? {
        let folder = project.store.task(number);
        match Journal::open(&folder) {
            Ok(journal) => survey
                .tasks
                .extend(journal.map(|journal| journal.task().clone()).filter(|task| !task.state.is_finished())),
            Err(error) => drop(survey.skipped.insert(number, Skip::Damaged(format!("{error}")))),
        }
        if folder.is_running() {
            survey.running.insert(number);
        }
    }
    Ok(())
}

/// Reads the issue again by its number, since a list may be stale and cannot tell who approved.
/// Returns it with the time of its approval.
pub fn look_closer(project: &Project, number: IssueNumber) -> Result<Result<(IssueRecord, Time), Skip>> {
    look_closer_once_closed(project, number, &[])
}

/// The same, as it will be when the issues in `closing` have been closed.
pub fn look_closer_once_closed(
    project: &Project,
    number: IssueNumber,
    closing: &[IssueNumber],
) -> Result<Result<(IssueRecord, Time), Skip>> {
    let Some(record) = project.forge.issue(number)? else { return Ok(Err(Skip::Closed)) };
    let settings = &project.config.queue;
    if let Some(skip) = queue::skip(&record.issue, settings, |_| false) {
        return Ok(Err(skip));
    }
    if let Some(blocker) = open_blocker_once_closed(project, &record.issue, closing)? {
        return Ok(Err(Skip::BlockedBy(blocker)));
    }
    Ok(queue::approval(&record, settings).map(|approved| (record, approved)))
}

/// Of those that the issue's body names.
pub fn open_blocker(project: &Project, issue: &Issue) -> Result<Option<String>> {
    open_blocker_once_closed(project, issue, &[])
}

pub fn open_blocker_once_closed(project: &Project, issue: &Issue, closing: &[IssueNumber]) -> Result<Option<String>> {
    for blocker in queue::written_blockers(issue).into_iter().filter(|blocker| !closing.contains(blocker)) {
        match project.forge.is_open(blocker)? {
            Some(false) => {}
            Some(true) => return Ok(Some(format!("#{blocker}"))),
            None => return Ok(Some(format!("#{blocker}, which does not exist"))),
        }
    }
    Ok(None)
}
