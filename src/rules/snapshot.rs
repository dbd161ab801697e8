//! What the forge shows for one task, in either lane.

use super::land::{self, PullSnapshot};
use super::settle::{self, IssueSnapshot};
use crate::config::Queue;
use crate::model::{Entry, Event, PullRecord, Task, Time};

#[expect(clippy::large_enum_variant, reason = "only one exists at a time")]
pub enum Snapshot {
    /// None when the issue was deleted.
    Issue(Option<IssueSnapshot>),
    Pull(PullSnapshot),
}

impl Snapshot {
    /// The next change of state that people have caused, if any.
    pub fn transition(&self, task: &Task, settings: &Queue) -> Option<Event> {
        match self {
            Snapshot::Issue(issue) => settle::transition(task, issue.as_ref(), settings),
            Snapshot::Pull(pull) => land::transition(task, pull),
        }
    }

    /// All of them in order, with the task as they leave it.
    pub fn transitions(&self, task: &Task, settings: &Queue, now: Time) -> (Task, Vec<Event>) {
        let (mut task, mut events) = (task.clone(), Vec::new());
        while let Some(transition) = self.transition(&task, settings) {
            for event in self.new_brief(&task, settings).into_iter().chain([transition]) {
                task.apply(&Entry { at: now, event: event.clone() });
                events.push(event);
            }
        }
        (task, events)
    }

    /// Brings the task's copy of its issue up to date.
    pub fn new_brief(&self, task: &Task, settings: &Queue) -> Option<Event> {
        let Snapshot::Issue(Some(issue)) = self else { return None };
        settle::new_brief(task, issue, settings).map(|brief| Event::Briefed { brief })
    }

    pub fn pull(&self) -> Option<&PullRecord> {
        match self {
            Snapshot::Issue(issue) => issue.as_ref()?.pull.as_ref(),
            Snapshot::Pull(pull) => Some(&pull.record),
        }
    }

    /// Sending such a task back to work would cancel it, and close a pull request that is a person's to decide on.
    pub fn issue_is_closed(&self) -> bool {
        matches!(self, Snapshot::Issue(Some(snapshot)) if !snapshot.issue.issue.open)
    }
}
