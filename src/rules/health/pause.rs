//! A pause ends by itself: at the reset time where one is known, else on the next tick, then after growing gaps.

use chrono::TimeDelta;

use super::clock::LONGEST_WAIT;
use crate::model::{LaneKind, Pause, Time};

const GAP_MINUTES: [i64; 4] = [0, 15, 30, 60];

pub fn begin(previous: Option<&Pause>, reason: &str, reset: Option<Time>, now: Time) -> Pause {
    let count = previous.map_or(0, |pause| pause.count);
    let gap = TimeDelta::minutes(GAP_MINUTES[(count as usize).min(GAP_MINUTES.len() - 1)]);
    Pause {
        reason: reason.into(),
        since: previous.map_or(now, |pause| pause.since),
        until: reset.filter(|reset| (now..now + LONGEST_WAIT).contains(reset)).unwrap_or(now + gap),
        count: count + 1,
    }
}

pub fn describe(pause: &Pause, of: LaneKind) -> String {
    let until = pause.until.format("%Y-%m-%d %H:%M UTC");
    format!("{} (paused until {until}; `{} resume` retries now)", pause.reason, of.command())
}
