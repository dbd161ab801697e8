//! Spending limits. Days are UTC.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{Days, NaiveTime};

use crate::config::Limits;
use crate::model::{Charge, DaySpend, StepResult, Task, Time, Verdict};

/// A call counts on the day of its start, which is the line without a cost, and costs on the day of its end.
pub fn total(charges: &[Charge]) -> DaySpend {
    let lines = || charges.iter().map(|charge| ((charge.issue, &charge.call), charge.cost_usd));
    let calls: BTreeSet<_> = lines().filter_map(|(call, cost)| cost.is_none().then_some(call)).collect();
    let costs: BTreeMap<_, _> = lines().filter_map(|(call, cost)| Some((call, cost?))).collect();
    DaySpend { calls: calls.len() as u32, usd: costs.values().fold(0.0, |sum, cost| sum + cost) }
}

/// The pause that the day's spend calls for, if it does.
pub fn day_is_spent(today: DaySpend, limits: &Limits, now: Time) -> Option<StepResult> {
    let reason = if today.usd >= limits.day_usd {
        format!("today's budget is spent: ${:.2} of `limits.day_usd` = {}", today.usd, limits.day_usd)
    } else if today.calls >= limits.day_calls {
        format!("today's budget is spent: {} model calls of `limits.day_calls` = {}", today.calls, limits.day_calls)
    } else {
        return None;
    };
    let midnight = (now + Days::new(1)).with_time(NaiveTime::MIN).single();
    Some(StepResult { until: midnight, ..Verdict::Pause.because(reason) })
}

/// Why this task may not start another call, if it may not.
pub fn refusal(task: &Task, today: DaySpend, limits: &Limits, now: Time) -> Option<StepResult> {
    let question = || {
        Verdict::Block.because(format!(
            "This attempt has cost ${:.2}, which reaches its budget (`limits.task_usd` = \
             {}). Any answer starts a new attempt with a new budget.",
            task.spend.attempt_usd, limits.task_usd
        ))
    };
    (task.spend.attempt_usd >= limits.task_usd).then(question).or_else(|| day_is_spent(today, limits, now))
}

/// What one call may cost, for an agent that can stop itself.
pub fn left(task: &Task, today: DaySpend, limits: &Limits) -> f64 {
    (limits.task_usd - task.spend.attempt_usd).min(limits.day_usd - today.usd).max(0.01)
}
