use crate::context::Job;
use crate::model::{CheckRun, Event, Place, Result, StepResult, TestProof, Verdict, label};
use crate::render::refusal;
use crate::steps::{base, check, clean, commit};

pub fn run(job: &mut Job) -> Result<StepResult> {
    let task = job.task();
    let a_stage_has_worked = task.progress.round > 0 && *task.head() != task.history.base;
    if task.history.before_builder.is_some() || task.builder.implemented || a_stage_has_worked {
        return Ok(Verdict::Pass.because("checked before the work began"));
    }
    commit::leftovers(job)?;
    let red = first_failure(job)?;
    let head = job.task().history.head.clone();
    let has_run_all = red.is_none() && clean::is_for_checks(job)?;
    if has_run_all && head.sha == job.task().history.base && base::known_side_effects(job)?.is_none() {
        base::observe(job, &head)?;
    }
    let Some(run) = red else { return Ok(Verdict::Pass.because("the checks pass on the base")) };
    let failure = run.describe();
    if job.task().claim.brief.labels.has(label::FIXES_BASE) {
        job.record(Event::TestJudged(TestProof::Red { run, spans: Vec::new() }))?;
        return Ok(Verdict::Pass.because(format!("{failure}, which is what this issue fixes")));
    }
    let why = refusal::headline(&job.read_log(run.log.as_ref()).unwrap_or_default());
    job.record(Event::BaseRed)?;
    let task = job.task();
    Ok(Verdict::Pause.because(format!(
        "the base is failing, so no new task starts: {failure} `{}` at {} ({why}); see `dispatch log {}`, then fix it, \
         or approve an issue labelled `{}`",
        task.claim.base,
        task.history.base.short(),
        task.id(),
        label::FIXES_BASE
    )))
}

fn first_failure(job: &mut Job) -> Result<Option<CheckRun>> {
    if let Some(failed) = clean::for_checks(job, Place::Base)? {
        return Ok(Some(failed));
    }
    for (name, command) in job.project.config.checks() {
        let run = clean::check(job, name, command, Place::Base)?;
        if run.log.is_some() && run.check.name == name {
            check::remember(job, &run, command)?;
        }
        if !run.is_green() {
            return Ok(Some(run));
        }
    }
    Ok(None)
}
