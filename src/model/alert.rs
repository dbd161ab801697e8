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
    Merged,
    Deployed,
}

impl AlertKind {
    /// Good news that happens once, rather than a condition that lasts.
    pub fn is_milestone(self) -> bool {
        matches!(self, Self::Merged | Self::Deployed)
    }
}

/// What the watchdog remembers between ticks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredWatch")]
pub struct Watch {
    /// Since when there has been work that could move.
    pub movable_since: Option<Time>,
    /// Since when nothing but a person could unblock the lane: it is stopped, or every approved issue is skipped.
    pub held_since: Option<Time>,
    /// The conditions that hold and have had their alert, each by its key. The latest milestones follow them.
    pub raised: Vec<(AlertKind, String)>,
    /// Alerts that `alerts.command` has not taken yet, oldest first.
    pub outbox: Vec<Alert>,
    /// The alerts in the outbox that failed although a later one was delivered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<RefusedAlert>,
    /// Those since `movable_since`, and always the latest. Oldest first, and they do not overlap.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sleeps: Vec<Sleep>,
    /// The longest usual gap between ticks, if the schedule states it. A fresh runner has no ticks to learn it from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval_seconds: Option<u32>,
}

/// A time in which ticks were due and none ran, usually because the machine was asleep or off.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sleep {
    pub since: Time,
    pub until: Time,
    /// When the first tick after it ended.
    pub at: Time,
}

/// Identifies the alert without its message, which shared state may mask.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RefusedAlert {
    pub event: AlertKind,
    pub issue: Option<TaskId>,
    pub at: Time,
    pub tries: u32,
}

/// State of format 3 keeps the milestones in a field of their own.
#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredWatch {
    movable_since: Option<Time>,
    held_since: Option<Time>,
    raised: Vec<(AlertKind, String)>,
    outbox: Vec<Alert>,
    refused: Vec<RefusedAlert>,
    sleeps: Vec<Sleep>,
    interval_seconds: Option<u32>,
    milestones: Option<StoredMilestones>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredMilestones {
    raised: Vec<(AlertKind, String)>,
    outbox: Vec<Alert>,
    refused: Vec<RefusedAlert>,
}

impl From<StoredWatch> for Watch {
    fn from(stored: StoredWatch) -> Self {
        let StoredWatch {
            movable_since,
            held_since,
            mut raised,
            mut outbox,
            mut refused,
            sleeps,
            interval_seconds,
            milestones,
        } = stored;
        let milestones = milestones.unwrap_or_default();
        raised.extend(milestones.raised);
        refused.extend(milestones.refused);
        for alert in milestones.outbox {
            outbox.insert(outbox.iter().take_while(|other| other.at <= alert.at).count(), alert);
        }
        Self { movable_since, held_since, raised, outbox, refused, sleeps, interval_seconds }
    }
}
