use serde::{Deserialize, Serialize};
use strum::Display;

use super::{TaskId, Time};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub event: AlertKind,
    pub message: String,
    pub issue: Option<TaskId>,
    pub url: Option<String>,
    pub at: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AlertKind {
    Ready,
    Blocked,
    Paused,
    Recovered,
    Stalled,
    Reminder,
    /// From `doctor`.
    Test,
}

/// What the watchdog remembers between ticks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    /// Since when there has been work that could move.
    pub movable_since: Option<Time>,
    /// Since when nothing but a person could unblock the lane: it is stopped, or every approved issue is skipped.
    pub held_since: Option<Time>,
    /// The conditions that hold and have had their alert, each by its key.
    pub raised: Vec<(AlertKind, String)>,
    /// Alerts that `alerts.command` has not taken yet, oldest first.
    pub outbox: Vec<Alert>,
    /// The alerts in the outbox that failed although a later one was delivered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<RefusedAlert>,
}

/// Identifies the alert without its message, which shared state may mask.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RefusedAlert {
    pub event: AlertKind,
    pub issue: Option<TaskId>,
    pub at: Time,
    pub tries: u32,
}
