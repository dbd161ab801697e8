use std::time::{Duration, Instant};

use super::rewrites;
use crate::context::Job;
use crate::host::process;
use crate::model::{Event, Incoming, PullRecord, Result, Verdict, bail};
use crate::rules::gate::{self, Objection};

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
    let task = job.task();
    let settings = &job.project.config.queue;
    if task.progress.incoming.is_some() {
        bail!(changed);
    }
    let snapshot = job.project.lane.snapshot(job)?;
    if snapshot.transition(task, settings).is_some() {
        bail!(changed);
    }
    if let Some(record) = snapshot.pull()
        && rewrites::confirms_move(job, &record.pull.head)?
    {
        job.record(Event::Noticed { incoming: Incoming::Branch })?;
        bail!(changed);
    }

    let was_reviewed = gate::review(job.task()).is_some();
    snapshot.news(task, settings).into_iter().try_for_each(|event| job.record(event))?;
    if was_reviewed && job.task().was_edited_since_review() {
        bail!(Objection::Edited.result());
    }
    Ok(snapshot.pull().cloned())
}

/// Polls until nothing is left to wait for. `poll` says what still is, and after `ci.watch` the step ends with that.
pub fn wait_for(job: &mut Job, mut poll: impl FnMut(&mut Job) -> Result<Option<String>>) -> Result<()> {
    const LONGEST_GAP: Duration = Duration::from_secs(15);
    let start = Instant::now();
    let mut gap = Duration::from_millis(250);
    let watch = job.project.config.ci.watch.0;
    while let Some(why) = poll(job)? {
        let Some(left) = watch.checked_sub(start.elapsed()) else { bail!(Verdict::Wait.because(why)) };
        process::sleep(gap.min(left))?;
        gap = LONGEST_GAP.min(gap * 2);
        ensure_unchanged(job)?;
    }
    Ok(())
}
