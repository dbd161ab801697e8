use crate::config::CiMode;
use crate::context::Job;
use crate::model::{Event, Mergeable, Result, Stage, Step, StepResult, Verdict};
use crate::rules::gate;
use crate::rules::land::{self, approval};
use crate::steps::unchanged::ensure_unchanged;
use crate::steps::{forge_ci, mirror, publish};

pub fn run(job: &mut Job) -> Result<StepResult> {
    publish::require_fit_to_act(job, Stage::Ci)?;
    if !gate::has_result(job.task(), &job.project.config, Step::Handoff) {
        let record = ensure_unchanged(job)?;
        let commit = job.task().head().clone();
        let Some(record) = record.filter(|it| it.pull.head == commit && it.pull.mergeable == Mergeable::Yes) else {
            return Ok(Verdict::Wait.because("the forge does not yet show the checked commit as mergeable"));
        };
        // CI may have changed since it was last read.
        if job.project.ci_mode() == CiMode::Forge {
            forge_ci::leave_draft(job)?;
            forge_ci::follow(job)?;
            publish::require_fit_to_act(job, Stage::Ci)?;
        }
        let reviewers = approval::reviewers(&job.project.config, &record, &[]);
        job.project.forge.request_review(record.pull.link.number, &reviewers)?;
        job.record(Event::HandedOff { commit, to_lane: land::hands_to_lane(job.task(), &job.project.config) })?;
    }
    mirror::show(job)?;
    Ok(Verdict::Pass.because(format!("#{} is ready for review in {}", job.task().id(), job.task().pull_name())))
}
