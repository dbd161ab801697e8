use crate::context::Job;
use crate::model::{LandingEvent, Result, StepResult, Verdict};
use crate::render::text::count;
use crate::rules::people::threads;
use crate::steps::unchanged::ensure_unchanged;
use crate::steps::{commit, integrate, rewrites};

pub fn run(job: &mut Job) -> Result<StepResult> {
    let record = ensure_unchanged(job)?;
    // Only once in a round, so that a merge never changes files under the builder.
    if !job.task().round.synced {
        commit::leftovers(job)?;
        rewrites::require_none(job)?;
        integrate::base(job)?;
        let threads = record.map(|record| threads::new_to(job.task(), &record.threads)).unwrap_or_default();
        job.record(LandingEvent::Synced { threads }.into())?;
    }
    let task = job.task();
    let conflicts = count(task.history.conflicts.len(), "conflict");
    let threads = count(task.conversation.threads.open.len(), "thread");
    Ok(Verdict::Pass.because(format!("`{}` is merged in; {conflicts}, {threads}", task.claim.base)))
}
