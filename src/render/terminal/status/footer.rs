//! The lines below the tasks.

use crate::config::Limits;
use crate::model::{DaySpend, LaneKind, Outcome, Tick, Time};
use crate::render::terminal::screen::{Line, Tone};
use crate::render::text::{between, line};
use crate::rules::health::watchdog::Problem;

/// Today's spend, the outcome of the last ticks, and any problem.
pub fn footer(
    ticks: &[Tick],
    today: DaySpend,
    limits: &Limits,
    trouble: Option<Problem>,
    of: LaneKind,
    now: Time,
) -> Vec<Line> {
    let cost = if today.usd == 0.0 && today.calls > 0 {
        "no cost reported".into()
    } else {
        format!("${:.2} of ${}", today.usd, limits.day_usd)
    };
    let spend = format!("{} of {} model calls, {cost}", today.calls, limits.day_calls);
    let mut lines = vec![Tone::Plain.line(spend).after(Tone::Strong, "Today: ")];
    let scheduled = ticks.iter().rposition(|tick| tick.scheduled).filter(|position| position + 1 < ticks.len());
    for tick in ticks.last().into_iter().chain(scheduled.map(|position| &ticks[position])) {
        let kind = if tick.scheduled { "scheduled tick" } else { "tick" };
        lines.push(Tone::Faint.line(format!("Last {kind}, {} ago: {}", between(tick.at, now), summarize(tick))));
    }
    lines.extend(trouble.map(|trouble| match trouble {
        Problem::NoTickYet if ticks.is_empty() => {
            Tone::Plain.line(format!("No tick has run yet. A tick is one run of: {} once", of.command()))
        }
        trouble => problem(&trouble.to_string()),
    }));
    lines
}

/// Leaves out a question's text, which is shown with its task.
pub fn summarize(tick: &Tick) -> String {
    let reason = if tick.outcome == Outcome::Blocked { "a task asked a question" } else { &tick.reason };
    format!("{}: {}", tick.outcome, line(reason, 600))
}

pub fn problem(text: &str) -> Line {
    Tone::Plain.line(text).after(Tone::Bad, "Problem: ")
}
