//! Time in which no tick could run does not count toward a stall. A gap in the ticks reveals it, which also covers a
//! machine that was off, and needs no clock that runners would have to share.

use chrono::TimeDelta;

use crate::model::{Pause, Sleep, Tick, Time, Watch};
use crate::rules::health::clock;

/// How long a network may take to come back.
const WAKING: TimeDelta = TimeDelta::minutes(5);
/// Each comes with at least ten minutes that do count, so a stall is due long before there are more.
const REMEMBERED: usize = 100;

/// Records the gap before a tick, if it is more than twice the usual one. `ran` is how long that tick was awake.
pub fn note(watch: &mut Watch, earlier: &[Tick], ran: TimeDelta, now: Time) {
    let earlier: Vec<Tick> = earlier.iter().filter(|tick| !clock::is_future(tick.at, now)).cloned().collect();
    // Two ticks that end together both see the gap, and it must count once.
    let Some(last) = earlier.iter().map(|tick| tick.at).chain(watch.sleeps.last().map(|sleep| sleep.at)).max() else {
        return;
    };
    let usual = super::pace(&earlier, watch);
    let until = now - ran;
    if until - last > usual * 2 {
        watch.sleeps.truncate(REMEMBERED - 1);
        // One usual gap still counts, so work also stalls on a machine that wakes for a single tick.
        watch.sleeps.push(Sleep { since: last + usual, until, at: now });
    }
}

pub fn forget_old(watch: &mut Watch) {
    let latest = watch.sleeps.last().copied();
    let movable_since = watch.movable_since;
    watch.sleeps.retain(|sleep| Some(*sleep) == latest || movable_since.is_some_and(|since| sleep.until > since));
}

/// When the machine has been awake for `length`, counting from `start`.
pub fn after_awake(watch: &Watch, start: Time, length: TimeDelta) -> Time {
    watch.sleeps.iter().filter(|sleep| sleep.until > start).fold(start + length, |end, sleep| {
        let asleep_from = sleep.since.max(start);
        if asleep_from < end { end + (sleep.until - asleep_from) } else { end }
    })
}

/// Whether this is a first failure just after waking, which the next tick retries. The network is often not back yet.
pub fn may_explain(watch: &Watch, pause: &Pause) -> bool {
    let is_on_waking = |sleep: &Sleep| (sleep.since..sleep.at + WAKING).contains(&pause.since);
    pause.count == 1 && pause.until <= pause.since && watch.sleeps.last().is_some_and(is_on_waking)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::model::{AlertKind, LaneState, Outcome, State};
    use crate::rules::health::pause;
    use crate::rules::health::watchdog::{problem, review};
    use crate::rules::plan::PlanInput;
    use crate::rules::tests::fixtures::{task, time};

    const NIGHT: i64 = 600;

    /// A lane with one task that waits, and the default `alerts.stall` of two hours. Times are in minutes.
    #[derive(Default)]
    struct Laptop {
        lane: LaneState,
        ticks: Vec<Tick>,
        moved: i64,
        alerts: Vec<(i64, AlertKind)>,
    }

    impl Laptop {
        fn tick(&mut self, minute: i64, ran: i64) {
            let mut task = task(1, State::Waiting);
            task.progress.moved = time(self.moved);
            let input = PlanInput { tasks: vec![task], ..PlanInput::default() };
            let mut tick = Tick { at: time(minute), outcome: Outcome::Waiting, reason: String::new(), scheduled: true };
            note(&mut self.lane.watch, &self.ticks, TimeDelta::minutes(ran), tick.at);
            let alerts = review(&mut self.lane, &input, &Config::default(), &mut tick);
            self.alerts.extend(alerts.iter().map(|alert| (minute, alert.event)));
            self.ticks.push(tick);
        }

        fn awake(&mut self, from: i64, to: i64) -> &mut Self {
            (from..=to).step_by(10).for_each(|minute| self.tick(minute, 0));
            self
        }
    }

    #[test]
    fn only_time_awake_counts_toward_a_stall() {
        let rows: [(&[(i64, i64)], i64); 5] = [
            (&[(0, 200)], 120),
            (&[(0, 30), (NIGHT, 800)], NIGHT + 80),
            (&[(0, 100), (NIGHT, 800)], NIGHT + 10),
            // Half an hour a day. The alert comes alone, though a reminder's period has passed.
            (&[(0, 30), (1440, 1470), (2880, 2910), (4320, 4350)], 4320),
            // One missed tick is no sleep.
            (&[(0, 50), (70, 200)], 120),
        ];
        for (awake, stalled) in rows {
            let mut laptop = Laptop::default();
            awake.iter().for_each(|(from, to)| _ = laptop.awake(*from, *to));
            assert_eq!(laptop.alerts, [(stalled, AlertKind::Stalled)], "{awake:?}");
        }
    }

    #[test]
    fn sleep_does_not_end_a_stall_or_delay_its_reminder() {
        let mut laptop = Laptop::default();
        laptop.awake(0, 130).awake(NIGHT, 620).awake(1550, 1570);
        assert_eq!(laptop.alerts, [(120, AlertKind::Stalled), (1560, AlertKind::Reminder)]);
    }

    #[test]
    fn progress_just_before_sleep_restarts_the_count() {
        let mut laptop = Laptop::default();
        laptop.awake(0, 110).moved = 115;
        laptop.awake(NIGHT, 800);
        assert_eq!(laptop.alerts, [(NIGHT + 120, AlertKind::Stalled)]);
    }

    #[test]
    fn a_long_tick_is_no_sleep_and_two_ticks_note_one_sleep_once() {
        let mut laptop = Laptop::default();
        laptop.awake(0, 30).tick(200, 160);
        assert_eq!(laptop.alerts, [(200, AlertKind::Stalled)]);

        for minute in [NIGHT, NIGHT + 1] {
            note(&mut laptop.lane.watch, &laptop.ticks, TimeDelta::zero(), time(minute));
        }
        assert_eq!(laptop.lane.watch.sleeps, [Sleep { since: time(210), until: time(NIGHT), at: time(NIGHT) }]);
    }

    #[test]
    fn a_slow_schedule_is_no_sleep() {
        // As under `watch --every 3h`. Only the first gap is taken for sleep.
        let mut laptop = Laptop::default();
        [0, 180, 360].into_iter().for_each(|minute| laptop.tick(minute, 0));
        assert_eq!(laptop.alerts, [(360, AlertKind::Stalled)]);

        // A hosted runner knows only the last tick.
        let mut runner = Laptop::default();
        runner.lane.watch.interval_seconds = Some(3600);
        for minute in [0, 70, 125] {
            runner.tick(minute, 0);
            runner.ticks.drain(..runner.ticks.len() - 1);
            let input = PlanInput { lane: runner.lane.clone(), ..PlanInput::default() };
            let found = problem(&runner.ticks, &input, &Config::default(), time(minute + 70));
            assert!(minute == 125 || found.is_none(), "{minute}");
        }
        assert_eq!(runner.alerts, [(125, AlertKind::Stalled)]);
    }

    #[test]
    fn a_failure_on_waking_alerts_only_if_its_retry_fails() {
        let rows = [
            (NIGHT, None, NIGHT + 10),
            // It has a reset time, so it is not the network.
            (NIGHT, Some(time(900)), NIGHT),
            (NIGHT + 10, None, NIGHT + 10),
        ];
        for (first_failure, reset, alerted) in rows {
            let mut laptop = Laptop::default();
            laptop.awake(0, 30);
            for minute in [NIGHT, NIGHT + 10] {
                if minute >= first_failure {
                    laptop.lane.pause = Some(pause::begin(laptop.lane.pause.as_ref(), "offline", reset, time(minute)));
                }
                laptop.tick(minute, 0);
            }
            assert_eq!(laptop.alerts, [(alerted, AlertKind::Paused)], "{first_failure} {reset:?}");
        }
    }
}
