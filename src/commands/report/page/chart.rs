//! The report's geometry. All of it is in percent, so that one drawing fits every screen and no text is stretched.

use chrono::{DateTime, FixedOffset};
use serde_json::{Value, json};

use crate::commands::report::figures::{Activity, Leg, Part, Period, Span};
use crate::model::{Next, Ruling, Time, Verdict};
use crate::render::text::{duration, line};

/// Anything thinner could not be seen.
const THINNEST: f64 = 0.3;
/// As many labels with seconds as fit on a phone.
const MAX_MARKS: i64 = 5;
const MAX_LEGS: usize = 60;
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const STEPS: &[i64] = &[
    1,
    2,
    5,
    15,
    30,
    60,
    120,
    300,
    900,
    1800,
    HOUR,
    2 * HOUR,
    3 * HOUR,
    4 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    2 * DAY,
    7 * DAY,
];

pub fn name(activity: Activity) -> &'static str {
    match activity {
        Activity::Agent => "Agent",
        Activity::Checks => "Checks and git",
        Activity::Ci => "Waiting for CI",
        Activity::Person => "Waiting for people",
        Activity::Paused => "Paused",
        Activity::Idle => "Waiting for a tick",
        Activity::LandLane => "In the land lane",
    }
}

pub fn percent(part: u64, whole: u64) -> f64 {
    (part as f64 / whole.max(1) as f64 * 10_000.0).round() / 100.0
}

fn bar(x: f64, width: f64, kind: Value, tip: String) -> Value {
    json!({ "x": x.min(100.0 - THINNEST), "width": width.max(THINNEST), "kind": kind, "tip": tip })
}

/// The clock that all rows of the timeline share.
pub struct Axis {
    pub period: Period,
    pub zone: FixedOffset,
}

impl Axis {
    fn x(&self, time: Time) -> f64 {
        percent(Period { to: time, ..self.period }.millis(), self.period.millis())
    }

    /// At round local times, and clear of the edges, where a label would be cut.
    pub fn marks(&self) -> Value {
        let least = self.period.millis().div_ceil(1000 * MAX_MARKS as u64) as i64;
        let step = STEPS.iter().copied().find(|step| *step >= least).unwrap_or((least / DAY + 1) * DAY);
        let shift = i64::from(self.zone.local_minus_utc());
        let first = (self.period.from.timestamp() + shift).div_euclid(step) * step - shift;
        let times = (1..=2 * MAX_MARKS).filter_map(|count| DateTime::from_timestamp(first + count * step, 0));
        let edge = if step < 60 { 9.0 } else { 6.0 };
        let marks = times.filter(|time| (edge..=100.0 - edge).contains(&self.x(*time))).map(|time| {
            let form = match step {
                ..60 => "%H:%M:%S",
                _ if (time.timestamp() + shift) % DAY == 0 => "%-d %b",
                _ => "%H:%M",
            };
            json!({ "x": self.x(time), "label": time.with_timezone(&self.zone).format(form).to_string() })
        });
        marks.collect()
    }

    pub fn bar(&self, period: Period, kind: impl serde::Serialize, what: &str) -> Option<Value> {
        let visible = period.within(self.period)?;
        let from = period.from.with_timezone(&self.zone).format("%H:%M");
        let tip = format!("{what}: {} from {from}", duration(period.millis()));
        Some(bar(self.x(visible.from), percent(visible.millis(), self.period.millis()), json!(kind), tip))
    }

    /// The agent's bars are drawn last, so that widened thin bars cannot hide them.
    pub fn spans<'a>(&self, spans: impl Iterator<Item = &'a Span>) -> Value {
        let mut spans = joined(spans);
        spans.sort_by_key(|span| {
            (span.activity == Activity::Agent, span.activity == Activity::Ci, span.activity == Activity::Checks)
        });
        spans.iter().filter_map(|span| self.bar(span.period, span.activity, name(span.activity))).collect()
    }

    /// Merges times that are too close to tell apart.
    pub fn moments(&self, times: impl Iterator<Item = Time>) -> Vec<f64> {
        let mut places: Vec<f64> = times.map(|time| self.x(time).min(99.9)).collect();
        places.dedup_by(|later, earlier| *later - *earlier < THINNEST);
        places
    }
}

fn joined<'a>(spans: impl Iterator<Item = &'a Span>) -> Vec<Span> {
    let mut spans: Vec<Span> = spans.filter(|span| span.period.millis() > 0).copied().collect();
    spans.dedup_by(|later, earlier| {
        let same = later.activity == earlier.activity;
        earlier.period.to = if same { later.period.to } else { earlier.period.to };
        same
    });
    spans
}

/// One row per leg, on the task's own scale. A long wait is drawn short, with a break in it, or the work would not show.
pub fn waterfall(legs: &[Leg]) -> Value {
    let left_out = legs.len().saturating_sub(MAX_LEGS);
    let legs: Vec<(&Leg, Vec<Span>)> = legs[left_out..].iter().map(|leg| (leg, joined(leg.spans.iter()))).collect();
    let spans = || legs.iter().flat_map(|(_, spans)| spans);
    let is_work = |span: &Span| span.activity <= Activity::Checks;
    let longest_wait = (spans().filter(|span| is_work(span)).map(|span| span.period.millis()).sum::<u64>() / 2).max(1);
    let drawn = |span: &Span| if is_work(span) { span.period.millis() } else { span.period.millis().min(longest_wait) };
    let whole = spans().map(drawn).sum::<u64>();
    let mut before = 0;
    let mut rows = Vec::new();
    for (leg, spans) in legs.iter().filter(|(leg, spans)| leg.ruling.is_some() || !spans.is_empty()) {
        let mut bars = Vec::new();
        let mut breaks = Vec::new();
        for span in spans {
            let tip = format!("{}: {}", name(span.activity), duration(span.period.millis()));
            bars.push(bar(percent(before, whole), percent(drawn(span), whole), json!(span.activity), tip));
            if drawn(span) < span.period.millis() {
                breaks.push(percent(before + drawn(span) / 2, whole));
            }
            before += drawn(span);
        }
        let (tone, note) = leg.ruling.as_ref().map_or(("", String::new()), note);
        rows.push(json!({
            "name": match leg.part {
                Part::Stage(stage) => stage.title(),
                Part::Review => "Review".into(),
                Part::Approval => "Approval or hold".into(),
                Part::Answer => "Answer".into(),
                Part::LandLane => "Land lane".into(),
            },
            "time": duration(spans.iter().map(|span| span.period.millis()).sum()),
            "bars": bars,
            "breaks": breaks,
            "tone": tone,
            "note": line(&note, 240),
        }));
    }
    json!({ "rows": rows, "left_out": left_out })
}

fn note(ruling: &Ruling) -> (&'static str, String) {
    let reason = &ruling.result.reason;
    match (&ruling.downgrade, ruling.next) {
        (Some(why), _) => ("Overruled", why.clone()),
        (None, Next::Blocked) => ("Asked", reason.clone()),
        (None, Next::Round) => ("Sent back", reason.clone()),
        (None, Next::Pause | Next::Requeue) => ("Paused", reason.clone()),
        _ if ruling.result.verdict == Verdict::Pass => ("", String::new()),
        _ => ("Waiting", reason.clone()),
    }
}
