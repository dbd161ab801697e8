//! What the next tick will find, and do.

use super::footer::problem;
use crate::model::{Event, Incoming, LandingEvent, LaneKind, Pull, PullNumber, State, Task, TaskId, Time};
use crate::render::terminal::progress;
use crate::render::terminal::screen::Line;
use crate::render::text::line;
use crate::rules::plan::queue::Skip;
use crate::rules::plan::{self, Plan, PlanInput};

/// The lane as the next tick will find it, after it has picked up replies, merges and other changes.
pub struct Outlook {
    pub survey: PlanInput,
    /// Each task that settling changes, as it will be then, with the change.
    pub settled: Vec<(Task, Event)>,
    pub plan: Plan,
}

impl Outlook {
    /// Names a task or a queue entry.
    pub(super) fn name(&self, id: TaskId) -> String {
        match (self.survey.tasks.iter().find(|task| task.id() == id), self.survey.of) {
            (Some(task), _) => progress::name(task),
            (None, LaneKind::Issue) => format!("#{id}"),
            (None, LaneKind::Land) => format!("PR {id}"),
        }
    }

    /// The open agent pull requests of which this machine has no record.
    pub(super) fn unknown_pulls(&self) -> impl Iterator<Item = (TaskId, &Pull)> {
        let survey = &self.survey;
        let pulls = survey.pulls.iter().filter_map(|pull| Some((pull.issue()?.into(), pull)));
        pulls.filter(|(number, _)| {
            survey.tasks.iter().all(|task| task.id() != *number) && !survey.skipped.contains_key(number)
        })
    }
}

/// The land lane, as the issue lane's page shows it.
#[derive(Default)]
pub struct LandOutlook {
    /// None if it is not in use, or its records cannot be read.
    pub outlook: Option<Outlook>,
    pub unreadable: Option<String>,
}

impl LandOutlook {
    pub(super) fn lists(&self, pull: PullNumber) -> bool {
        let id = TaskId::from(pull);
        self.outlook.iter().any(|Outlook { survey, .. }| {
            matches!(survey.skipped.get(&id), Some(Skip::Damaged(_)))
                || survey
                    .tasks
                    .iter()
                    .any(|task| task.id() == id && matches!(task.state(), State::Ready | State::Blocked))
        })
    }

    /// Whether the issue lane's task would only repeat what the land lane says of its pull request.
    pub(super) fn covers(&self, task: &Task) -> bool {
        task.state() == State::Ready && task.delivery.pull.as_ref().is_some_and(|link| self.lists(link.number))
    }

    pub fn problems(&self, now: Time) -> Vec<Line> {
        let halted = self.outlook.as_ref().and_then(|outlook| plan::halted(&outlook.survey, now));
        let halted = halted.map(|(outcome, why)| format!("the land lane is {outcome}: {why}"));
        let unreadable = self.unreadable.iter().map(|why| format!("the land lane cannot be read: {why}"));
        halted.into_iter().chain(unreadable).map(|text| problem(&line(&text, 1000))).collect()
    }
}

/// What a person did, in a few words.
pub fn describe_change(event: &Event) -> String {
    match event {
        Event::Ended { reason, .. } => line(reason, 300),
        Event::AttemptStarted { .. } => "a person has replied".into(),
        Event::Resumed { cause, .. } => cause.to_string(),
        Event::Split(event) => progress::of_split(event),
        Event::Noticed { incoming: Incoming::Branch } => "a person pushed to its branch".into(),
        Event::Noticed { incoming: Incoming::Base } => "the base conflicts with it, or was rewritten".into(),
        Event::CiEnded(_) => "CI failed after its pull request was marked ready".into(),
        Event::Landing(LandingEvent::SawMerge { .. }) => "its pull request was merged".into(),
        Event::Landing(LandingEvent::Described { .. }) => "its description has changed".into(),
        Event::Landing(LandingEvent::Awaits { what }) => format!("it now waits for {what}"),
        Event::BaseChecked { result, .. } => {
            format!("with its base merged in, {}", line(&progress::merged(result), 300))
        }
        _ => "it has changed on the forge".into(),
    }
}
