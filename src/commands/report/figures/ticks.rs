//! Periods when a lane did no work, because it was paused or no tick ran.

use super::{LaneRecord, Period};
use crate::model::{Outcome, Tick, Time};
use crate::rules::health::watchdog::{MISSED_TICKS, USUAL_GAP};

/// A run of ticks that were all paused, stalled or stopped.
#[derive(Debug, PartialEq)]
pub struct Lapse<'a> {
    pub period: Period,
    pub last: &'a Tick,
}

pub fn pauses(ticks: &[Tick], now: Time) -> Vec<Lapse<'_>> {
    // A busy tick tried nothing, so it neither starts nor ends one.
    let ticks: Vec<&Tick> = ticks.iter().filter(|tick| tick.outcome != Outcome::Busy).collect();
    let runs: Vec<&[&Tick]> = ticks.chunk_by(|one, other| one.outcome == other.outcome).collect();
    let ends = runs.iter().skip(1).map(|run| run[0].at).chain([now]);
    let lapses = runs
        .iter()
        .zip(ends)
        .map(|(run, to)| Lapse { period: Period { from: run[0].at, to }, last: run[run.len() - 1] });
    lapses.filter(|lapse| !lapse.last.outcome.is_healthy() || lapse.last.outcome == Outcome::Stopped).collect()
}

/// The times in which several ticks in a row were missed. A tick is recorded when it ends, so a running task counts as one.
pub fn gaps(lane: &LaneRecord, now: Time) -> Vec<Period> {
    let scheduled: Vec<Time> = lane.ticks.iter().filter(|tick| tick.scheduled).map(|tick| tick.at).collect();
    // The shortest, since a longer one may be the very gap. Two ticks alone cannot tell.
    let intervals = scheduled.windows(2).map(|pair| pair[1] - pair[0]);
    let usual = if scheduled.len() > 2 { intervals.min().unwrap_or(USUAL_GAP).max(USUAL_GAP) } else { USUAL_GAP };
    let work = lane.tasks.iter().flat_map(|record| record.spans()).filter(|span| span.attended).map(|span| span.period);
    let moments = lane.ticks.iter().map(|tick| tick.at).chain([now]).map(|at| Period { from: at, to: at });
    let mut alive: Vec<Period> = moments.chain(work).collect();
    alive.sort_by_key(|period| period.from);
    // What came before the oldest tick on record is unknown.
    let Some(mut until) = lane.ticks.first().map(|tick| tick.at) else { return Vec::new() };
    let mut gaps = Vec::new();
    for period in alive {
        if period.from - until > usual * MISSED_TICKS {
            gaps.push(Period { from: until, to: period.from });
        }
        until = until.max(period.to);
    }
    gaps
}
