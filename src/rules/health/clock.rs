//! Recognises stored times that were written while the clock was ahead.

use chrono::TimeDelta;

use crate::model::{LaneState, Time};

/// Machines that share state may disagree by this much, and a tick reads what others wrote after it took the time.
const SLACK: TimeDelta = TimeDelta::minutes(10);
/// No pause or lease lasts longer, so a later end is a wrong one.
pub const LONGEST_WAIT: TimeDelta = TimeDelta::days(8);

/// Whether something is recorded as having happened in the future.
pub fn is_future(happened: Time, now: Time) -> bool {
    happened > now + SLACK
}

/// Whether a wait that ends at `until` still applies.
pub fn is_pending(until: Time, now: Time) -> bool {
    until > now && !is_future(until, now + LONGEST_WAIT)
}

/// Ends the pauses, and restarts the watchdog's timers, that were set by a clock that was ahead.
pub fn correct(lane: &mut LaneState, now: Time) {
    for pause in lane.pause.iter_mut().chain(lane.red_base.iter_mut().map(|(_, pause)| pause)) {
        if is_future(pause.since, now) || is_future(pause.until, now + LONGEST_WAIT) {
            // A fixed time, so that every reader gets the same pause.
            pause.since = Time::UNIX_EPOCH;
            pause.until = Time::UNIX_EPOCH;
            pause.count = 0;
        }
    }
    for since in [&mut lane.watch.movable_since, &mut lane.watch.held_since] {
        since.take_if(|since| is_future(*since, now));
    }
    lane.watch.sleeps.retain(|sleep| !is_future(sleep.at, now));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_applies_unless_it_is_over_or_longer_than_any() {
        let now = Time::UNIX_EPOCH;
        for (hours, pending) in [(-1, false), (0, false), (1, true), (8 * 24, true), (365 * 24, false)] {
            assert_eq!(is_pending(now + TimeDelta::hours(hours), now), pending, "{hours}");
        }
    }
}
