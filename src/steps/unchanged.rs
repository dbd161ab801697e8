use crate::context::Job;
use crate::model::{PullRecord, Result, Verdict, bail};

/// Runs before each agent call, push and handoff. If the lane was stopped or a person changed something, the step ends
/// with "wait", and the engine handles the change.
pub fn ensure_unchanged(job: &mut Job) -> Result<Option<PullRecord>> {
    job.project.coordinator.sync()?;
    if let Some(stop) = job.project.store.lane_state()?.stop {
        bail!(Verdict::Wait.because(stop.reason));
    }
    job.journal.refresh()?;
    job.hear_request()?;
    let changed = Verdict::Wait.because("something changed on the forge");
    let (task, settings) = (job.task(), &job.project.config.queue);
    if task.progress.incoming.is_some() {
        bail!(changed);
    }
    let snapshot = job.project.lane.snapshot(job)?;
    if snapshot.transition(task, settings).is_some() {
        bail!(changed);
    }
    snapshot.new_brief(task, settings).map_or(Ok(()), |event| job.record(event))?;
    Ok(snapshot.pull().cloned())
}
