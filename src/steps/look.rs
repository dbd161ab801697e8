use anyhow::{Result, bail};

use crate::model::{Event, Verdict};
use crate::project::Job;
use crate::rules::settle::{self, Sight};

/// Comes before each model call, push and handoff. If the lane was stopped or people did something, the step ends with "wait",
/// and the engine settles it.
pub fn look(job: &mut Job) -> Result<Sight> {
    if let Some(stop) = job.project.store.lane_state()?.stop {
        bail!(Verdict::Wait.because(stop.reason));
    }
    job.journal.refresh()?;
    let (sight, settings) = (job.look()?, &job.project.config.queue);
    let unsettled = job.task().incoming.is_some() || settle::transition(job.task(), sight.as_ref(), settings).is_some();
    let Some(sight) = sight.filter(|_| !unsettled) else {
        bail!(Verdict::Wait.because("something changed on the forge"));
    };
    if let Some(brief) = settle::new_brief(job.task(), &sight, settings) {
        job.record(Event::Briefed { brief })?;
    }
    Ok(sight)
}
