//! Where a task stands.

use chrono::TimeDelta;
use strum::Display;

use super::{Ending, Incoming, Stage, Time, Topic};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Working,
    Waiting,
    /// Back in the queue, because the checks fail on the base or a pull request is in its way. The journal is kept, so
    /// the premise is not paid for twice.
    #[strum(to_string = "waiting")]
    Queued,
    /// Its parts are issues of their own, and it waits for them.
    Split,
    Ready,
    Blocked,
    Done,
    Cancelled,
}

impl State {
    pub fn can_move(self) -> bool {
        matches!(self, State::Working | State::Waiting)
    }

    /// Whether it is dispatch's work, or a person's, to move it on. Otherwise it counts toward no limit.
    pub fn holds_a_place(self) -> bool {
        !matches!(self, State::Queued | State::Split)
    }

    pub fn is_finished(self) -> bool {
        matches!(self, State::Done | State::Cancelled)
    }
}

#[derive(Debug, Clone)]
pub struct Progress {
    pub state: State,
    pub stage: Stage,
    /// When the state or the stage last changed.
    pub since: Time,
    /// When the task last made progress. Breaking, pausing and waiting do not count.
    pub moved: Time,
    /// The last reason given: the question, while blocked.
    pub reason: String,
    /// Counted from 1.
    pub attempt: u32,
    /// The earliest attempt whose answers from models still count. Resuming a task keeps them.
    pub answers_since: u32,
    /// This attempt's fix rounds, counted from 0.
    pub round: u32,
    /// Broken stages in a row.
    pub breaks: u32,
    pub incoming: Option<Incoming>,
    /// The work came back, or its question was answered, perhaps with "I have fixed that on the base".
    pub wants_fresh_base: bool,
    /// A person ran `cancel` or `done`.
    pub requested: Option<Ending>,
    /// It ended because a person took its pull request over.
    pub released: bool,
    /// What its latest question is about.
    pub(super) topic: Topic,
    pub(super) waited: Option<(Time, TimeDelta)>,
}

impl Progress {
    pub(super) fn new(stage: Stage, at: Time) -> Self {
        Self {
            state: State::Working,
            stage,
            since: at,
            moved: at,
            reason: String::new(),
            attempt: 1,
            answers_since: 1,
            round: 0,
            breaks: 0,
            incoming: None,
            wants_fresh_base: false,
            requested: None,
            released: false,
            topic: Topic::Other,
            waited: None,
        }
    }
}
