use crate::model::{Event, Lane, PullRecord, Result, Verdict, bail};
use crate::project::Job;
use crate::rules::{land, settle};

/// Comes before each model call, push and handoff. If the lane was stopped or people did something, the step ends with "wait",
/// and the engine settles it.
pub fn look(job: &mut Job) -> Result<Option<PullRecord>> {
    job.project.pull()?;
    if let Some(stop) = job.project.store.lane_state()?.stop {
        bail!(Verdict::Wait.because(stop.reason));
    }
    job.journal.refresh()?;
    job.hear_request()?;
    let changed = Verdict::Wait.because("something changed on the forge");
    let (task, settings) = (job.task(), &job.project.config.queue);
    if task.incoming.is_some() {
        bail!(changed);
    }
    if task.lane == Lane::Land {
        let sight = job.look_at_pull()?;
        return if land::transition(task, &sight).is_some() { Err(changed.into()) } else { Ok(Some(sight.record)) };
    }
    let sight = job.look()?.filter(|sight| settle::transition(task, Some(sight), settings).is_none()).ok_or(changed)?;
    if let Some(brief) = settle::new_brief(task, &sight, settings) {
        job.record(Event::Briefed { brief })?;
    }
    Ok(sight.pull)
}
