//! Spending limits. Days are UTC.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{Days, NaiveTime};

use crate::config::Limits;
use crate::model::{Charge, DaySpend, StepResult, Task, Time, Verdict};

/// An agent cannot be capped lower, so with less than this left a budget is spent.
pub const SMALLEST_CAP: f64 = 0.01;

fn is_spent(usd: f64, limit: f64) -> bool {
    usd >= limit || usd > 0.0 && limit - usd < SMALLEST_CAP - f64::EPSILON * limit
}

/// A call counts on the day of its start, which is the line without a cost, and costs on the day of its end.
pub fn total(charges: &[Charge]) -> DaySpend {
    let lines = || charges.iter().map(|charge| ((charge.issue, &charge.call), charge.cost_usd));
    let calls: BTreeSet<_> = lines().filter_map(|(call, cost)| cost.is_none().then_some(call)).collect();
    let costs: BTreeMap<_, _> = lines().filter_map(|(call, cost)| Some((call, cost?))).collect();
    DaySpend { calls: calls.len() as u32, usd: costs.values().fold(0.0, |sum, cost| sum + cost) }
}

/// The pause that the day's spend calls for, if it does.
pub fn day_is_spent(today: DaySpend, limits: &Limits, now: Time) -> Option<StepResult> {
    let reason = if is_spent(today.usd, limits.day_usd) {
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
    is_spent(task.spend.attempt_usd, limits.task_usd).then(question).or_else(|| day_is_spent(today, limits, now))
}

/// What one call may cost, for an agent that can stop itself.
pub fn left(task: &Task, today: DaySpend, limits: &Limits) -> f64 {
    (limits.task_usd - task.spend.attempt_usd).min(limits.day_usd - today.usd).max(SMALLEST_CAP)
}

#[cfg(test)]
mod tests {
    use crate::rules::tests::fixtures::table;

    #[test]
    fn a_budget_is_spent_once_less_than_a_cent_is_left() {
        let rows = [((0.1 + 0.7, 0.8), true), ((9.996, 10.0), true), ((9.99, 10.0), false), ((0.0, 0.005), false)];
        table(&rows, |(usd, limit)| super::is_spent(*usd, *limit));
    }
}
