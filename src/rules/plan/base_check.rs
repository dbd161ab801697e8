//! When a pull request that waits for a person is checked again, with a newer base merged in.

use chrono::TimeDelta;

use crate::model::{BaseCheck, Sha, State, Task, Time};
use crate::rules::health::clock;

/// A busy base would otherwise keep the machine running the checks all day.
const GAP: TimeDelta = TimeDelta::hours(1);

/// The check of the task's head against exactly this base.
pub fn result<'a>(task: &'a Task, base: &Sha) -> Option<&'a BaseCheck> {
    task.evidence.base_check.as_ref().filter(|check| check.base == *base && check.head == *task.head())
}

/// When the next check may run, if one is needed.
pub fn next(task: &Task, base: &Sha, now: Time) -> Option<Time> {
    let waits = task.state() == State::Ready && !task.is_with_land_lane();
    let last = task.evidence.base_check.as_ref().map(|check| check.at).filter(|at| !clock::is_future(*at, now));
    (waits && *base != task.history.base && result(task, base).is_none()).then(|| last.map_or(now, |at| at + GAP))
}

pub fn is_due(task: &Task, base: &Sha, now: Time) -> bool {
    next(task, base, now).is_some_and(|next| next <= now)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::MergedResult;
    use crate::rules::tests::fixtures::{claim, sha, table, time};

    #[test]
    fn a_moved_base_is_checked_at_once_and_then_at_most_hourly() {
        const NOW: i64 = 1000;
        // The state, and the base and the minute of the last check. The base is at 9 now.
        let rows = [
            ((State::Ready, None), true),
            ((State::Blocked, None), false),
            ((State::Ready, Some((9, 0))), false),
            ((State::Ready, Some((8, NOW - 59))), false),
            ((State::Ready, Some((8, NOW - 60))), true),
            ((State::Ready, Some((8, NOW + 500))), true),
        ];
        table(&rows, |(state, last)| {
            let mut task = Task::new(&claim(1), time(0));
            let head = task.head().clone();
            let result = MergedResult::Passed;
            task.evidence.base_check = last.map(|(base, at)| BaseCheck { head, base: sha(base), at: time(at), result });
            task.progress.state = *state;
            assert!(!is_due(&task, &task.history.base, time(NOW)));
            is_due(&task, &sha(9), time(NOW))
        });
    }
}
