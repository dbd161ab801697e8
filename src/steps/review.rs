use super::ask::{ask, still_holds};
use super::{commit, counter_example, evidence, scope};
use crate::context::Job;
use crate::model::{Context, Result, Role, StepResult, Verdict};
use crate::render::text;
use crate::rules::gate::{self, findings};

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
    let review = gate::review(job.task()).context("the journal has no review")?;
    Ok(match findings::describe_blockers(review) {
        Some(blockers) => Verdict::Fix.because(blockers),
        None => Verdict::Pass
            .because(format!("the reviewer found no blocker, and left {}", text::count(review.findings.len(), "note"))),
    })
}
