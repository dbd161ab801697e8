use super::{clean, forge_ci, publish};
use crate::config::CiMode;
use crate::context::Job;
use crate::model::{CiRun, Event, Place, Result, Stage, Step, StepResult, Verdict};
use crate::rules::ci::uncounted;
use crate::rules::gate;

pub fn run(job: &mut Job) -> Result<StepResult> {
    publish::run(job)?;
    if job.project.ci_mode() == CiMode::Forge {
        forge_ci::follow(job)?;
    } else if !gate::has_result(job.task(), &job.project.config, Step::Ci) {
        let run = in_clean_checkout(job)?;
        job.record(Event::CiEnded(run))?;
    }
    Ok(match gate::objection(job.task(), &job.project.config, Stage::Ci) {
        Some(objection) => objection.result(),
        None => Verdict::Pass.because(match job.task().evidence.ci.as_ref().and_then(uncounted::unproven) {
            Some(facts) => format!("CI finished on {}: {facts}", job.task().head().short()),
            None => format!("CI passed on {}", job.task().head().short()),
        }),
    })
}

/// VERIFY ran the checks in a clean checkout, so they run again only if this machine has no record of that.
fn in_clean_checkout(job: &mut Job) -> Result<CiRun> {
    let mut result =
        CiRun { commit: job.task().head().clone(), passed: Vec::new(), failed: Vec::new(), uncounted: Vec::new() };
    for (name, command) in job.project.config.checks() {
        let run = clean::check(job, name, command, Place::CleanCheckout)?;
        if !run.is_green() {
            result.failed.push(run.check.name);
            break;
        }
        result.passed.push(name.into());
    }
    Ok(result)
}
