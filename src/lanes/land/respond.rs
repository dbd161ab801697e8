use super::sync;
use crate::context::Job;
use crate::model::{Result, StepResult, Verdict};
use crate::rules::people::threads;
use crate::steps::{implement, setup};

/// Calls the builder only when there is something for it to do.
pub fn run(job: &mut Job) -> Result<StepResult> {
    if !job.task().round.synced {
        sync::run(job)?;
    }
    let task = job.task();
    let turn = &job.task().round;
    let unanswered = !task.conversation.threads.open.is_empty()
        && threads::need_the_builder(task, &job.fetch_pull_snapshot()?.record.threads);
    let came_back = turn.reason.is_some() || turn.asked || !turn.findings.is_empty() || !turn.failures.is_empty();
    // A review that still stands left only suggestions. Acting on them would cost the approval.
    if turn.reviewed && turn.work.is_none() && task.builder.open_call.is_none() && !unanswered && job.is_approved()? {
        return Ok(Verdict::Pass.because("a person has approved it, so the suggestions are left alone"));
    }
    if !unanswered
        && !came_back
        && !task.builder.has_deferred_work
        && task.history.conflicts.is_empty()
        && turn.work.is_none()
    {
        return Ok(Verdict::Pass.because("there is nothing for the builder to do"));
    }
    // Setup runs after the merge, to install what the merged files need. Conflict markers would break it.
    if task.history.conflicts.is_empty() {
        setup::run(job)?;
    }
    implement::run(job)
}
