use super::fixtures::{table, time};
use crate::rules::health::pause::begin;

#[test]
fn a_pause_ends_on_the_next_tick_and_then_after_gaps_that_grow_to_an_hour() {
    let mut previous = None;
    for (round, gap) in (0..).zip([0, 15, 30, 60, 60, 60]) {
        let pause = begin(previous.as_ref(), "why", None, time(round * 100));
        assert_eq!((pause.since, pause.until), (time(0), time(round * 100 + gap)));
        previous = Some(pause);
    }
}

#[test]
fn a_reset_time_counts_unless_it_is_past_or_absurd() {
    let week = 7 * 24 * 60;
    table(&[(400, time(400)), (week, time(week)), (99, time(100)), (52 * week, time(100))], |reset| {
        begin(None, "why", Some(time(*reset)), time(100)).until
    });
}
