//! Runs one step for `dispatch step`, and records its result.

use crate::checks::audit;
use crate::context::Job;
use crate::host::secrets;
use crate::lanes::{issue, land};
use crate::model::{Event, Result, Step, StepResult, Verdict, bail};
use crate::render::text;
use crate::steps::{self, LONGEST_REASON};

/// What follows a step's name on its command line.
pub struct StepArgs {
    /// For `check`: its name and its command.
    pub name: String,
    pub command: Vec<String>,
    pub keep_going: bool,
}

pub fn run(job: &mut Job, step: Step, args: &StepArgs) -> Result<StepResult> {
    let lane = job.task().claim.lane;
    if !step.runs_in(lane) {
        bail!("step `{step}` does not belong in the {lane} lane");
    }
    job.record(Event::StepStarted { step })?;
    let prepared = job.project.learn_secrets().and_then(|()| audit::overdue(job));
    let mut result = prepared.and_then(|()| perform(job, step, args)).or_else(steps::result_for)?;
    // Only a question keeps its line breaks.
    let shorten = if result.verdict == Verdict::Block { text::start } else { text::line };
    result.reason = shorten(text::plain(&secrets::mask(&result.reason)).trim(), LONGEST_REASON);
    job.record(Event::StepEnded { step, result: result.clone() })?;
    Ok(StepResult { reason: steps::one_line(&result.reason), ..result })
}

fn perform(job: &mut Job, step: Step, args: &StepArgs) -> Result<StepResult> {
    match step {
        Step::Premise => issue::premise::run(job),
        Step::Setup => steps::setup::run(job),
        Step::Baseline => issue::baseline::run(job),
        Step::FailingTest => issue::failing_test::run(job),
        Step::Implement => steps::implement::run(job),
        Step::Scope => steps::scope::run(job),
        Step::Checks => steps::checks::configured(job, args.keep_going),
        Step::Check => steps::checks::extra(job, &args.name, &args.command, args.keep_going),
        Step::Evidence => steps::evidence::run(job),
        Step::Review => steps::review::run(job),
        Step::Publish => steps::publish::run(job),
        Step::Ci => steps::ci::run(job),
        Step::Handoff => issue::handoff::run(job),
        Step::Sync => land::sync::run(job),
        Step::Respond => land::respond::run(job),
        Step::Threads => land::threads::run(job),
        Step::Merge => land::merge::run(job),
        Step::Deploy => land::deploy::run(job),
        Step::Smoke => land::smoke::run(job),
        Step::FollowUp => land::follow_up::run(job),
    }
}
