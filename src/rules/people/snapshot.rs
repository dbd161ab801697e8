//! What the forge shows for one task, in either lane.

use super::settle::{self, IssueSnapshot};
use super::trusted_text;
use crate::config::Queue;
use crate::model::{Entry, Event, LandingEvent, PullRecord, Task, Time, conventions};
use crate::rules::land::{self, PullSnapshot};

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
        let mut task = task.clone();
        let mut events = Vec::new();
        while let Some(transition) = self.transition(&task, settings) {
            for event in self.news(&task, settings).into_iter().chain([transition]) {
                task.apply(&Entry { at: now, event: event.clone() });
                events.push(event);
            }
        }
        (task, events)
    }

    /// What the task should know, though it changes no state.
    pub fn news(&self, task: &Task, settings: &Queue) -> Vec<Event> {
        let briefed = |brief| Event::Briefed { brief };
        match self {
            Snapshot::Issue(None) => Vec::new(),
            Snapshot::Issue(Some(issue)) => {
                let marked = settle::is_marked_ready(task, issue).then_some(Event::MarkedReady);
                settle::new_brief(task, issue, settings).map(briefed).into_iter().chain(marked).collect()
            }
            Snapshot::Pull(pull) => {
                let text = trusted_text::visible(&conventions::without_land_section(&pull.record.body));
                let has_changed = task.landing().text.as_ref().is_some_and(|old| *old != text);
                let described = has_changed.then(|| LandingEvent::Described { text }.into());
                land::new_brief(task, pull).map(briefed).into_iter().chain(described).collect()
            }
        }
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
