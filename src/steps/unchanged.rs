use crate::context::Job;
use crate::model::{Event, LaneKind, PullRecord, Result, Verdict, bail};
use crate::rules::{land, settle};

/// Runs before each agent call, push and handoff. If the lane was stopped or a person changed something, the step ends
/// with "wait", and the engine handles the change.
pub fn ensure_unchanged(job: &mut Job) -> Result<Option<PullRecord>> {
    job.project.sync()?;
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
    if task.claim.lane == LaneKind::Land {
        let snapshot = job.fetch_pull_snapshot()?;
        return if land::transition(task, &snapshot).is_some() {
            Err(changed.into())
        } else {
            Ok(Some(snapshot.record))
        };
    }
    let snapshot = job
        .fetch_snapshot()?
        .filter(|snapshot| settle::transition(task, Some(snapshot), settings).is_none())
        .ok_or(changed)?;
    if let Some(brief) = settle::new_brief(task, &snapshot, settings) {
        job.record(Event::Briefed { brief })?;
    }
    Ok(snapshot.pull)
}
