use super::ask::{ask, still_holds};
use super::{commit, counter_example, evidence, scope, test_runs};
use crate::context::Job;
use crate::model::{Context, Event, Result, Role, StepResult, TestReport, Verdict};
use crate::render::text;
use crate::rules::gate::{self, criteria, findings};

/// Looks the tests that the review names up in the head's run. That costs no run of its own.
fn confirm_criteria(job: &mut Job) -> Result<()> {
    let task = job.task();
    let Some(review) = gate::review(task).filter(|review| !review.criteria.is_empty()) else { return Ok(()) };
    let Some(run) = test_runs::of_all_checks(job, &task.history.head.tree) else { return Ok(()) };
    let mut report = TestReport::default();
    run.reports.into_values().for_each(|other| report.merge(other));

    let result = (task.head().clone(), criteria::confirmed(&review.criteria, &report));
    if task.evidence.criteria.as_ref() == Some(&result) {
        return Ok(());
    }
    let (commit, passed) = result;
    job.record(Event::CriteriaConfirmed { commit, passed })
}

pub fn run(job: &mut Job) -> Result<StepResult> {
    commit::leftovers(job)?;
    // The reviewer must be told what these find, even from a script that left them for later.
    scope::record(job)?;
    if !job.task().round.reviewed {
        evidence::record(job)?;
    }
    super::example::record(job)?;
    let task = job.task();
    if !(task.round.reviewed && task.evidence.review.as_ref().is_some_and(|(call, _)| still_holds(job, call))) {
        ask(job, Role::Review, None)?;
    }
    counter_example::try_all(job)?;
    confirm_criteria(job)?;
    let review = gate::review(job.task()).context("the journal has no review")?;
    Ok(match findings::describe_blockers(review) {
        Some(blockers) => Verdict::Fix.because(blockers),
        None => Verdict::Pass
            .because(format!("the reviewer found no blocker, and left {}", text::count(review.findings.len(), "note"))),
    })
}
