use crate::config::CiMode;
use crate::context::Job;
use crate::model::{Event, Mergeable, Result, Stage, Step, StepResult, Verdict};
use crate::rules::{gate, land};
use crate::steps::unchanged::ensure_unchanged;
use crate::steps::{forge_ci, mirror, publish};

pub fn run(job: &mut Job) -> Result<StepResult> {
    publish::consult_gate(job, Stage::Ci)?;
    if !gate::has_result(job.task(), &job.project.config, Step::Handoff) {
        let pull = ensure_unchanged(job)?.map(|record| record.pull);
        let commit = job.task().head().clone();
        if !pull.is_some_and(|pull| pull.head == commit && pull.mergeable == Mergeable::Yes) {
            return Ok(Verdict::Wait.because("the forge does not yet show the checked commit as mergeable"));
        }
        // CI may have changed since it was last read.
        if job.project.ci_mode() == CiMode::Forge {
            forge_ci::leave_draft(job)?;
            forge_ci::follow(job)?;
            publish::consult_gate(job, Stage::Ci)?;
        }
        job.record(Event::HandedOff { commit, to_lane: land::hands_to_lane(job.task(), &job.project.config) })?;
    }
    mirror::show(job)?;
    Ok(Verdict::Pass.because(format!("#{} is ready for review in {}", job.task().id(), job.task().pull_name())))
}
