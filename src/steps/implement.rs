use super::ask::ask;
use super::setup;
use crate::context::Job;
use crate::model::{Event, Result, Role, StepResult, Verdict, bail};
use crate::render::comments;
use crate::rules::gate;

pub fn run(job: &mut Job) -> Result<StepResult> {
    if job.task().round.work.is_none() && job.task().has_conflicts_and_other_work() {
        resolve_first(job)?;
    }
    let task = job.task();
    if task.round.work.is_none() {
        let role = if task.progress.round > 0 || task.builder.implemented { Role::Fix } else { Role::Implement };
        ask(job, role, None)?;
    }
    finish_conflicts(job)?;

    let task = job.task();
    Ok(match question(job) {
        Some(question) => comments::agent_asks(Role::Implement, &(question.clone() + &gate::refusals(task))),
        None => Verdict::Pass.because(format!("the builder has finished; the work is at {}", task.head().short())),
    })
}

/// Conflicts get a call of their own, since nothing could tell a resolution from other work on the same lines.
fn resolve_first(job: &mut Job) -> Result<()> {
    if !job.task().builder.has_deferred_work {
        job.record(Event::WorkDeferred)?;
    }
    if !job.task().round.has_resolved {
        ask(job, Role::Fix, None)?;
    }
    finish_conflicts(job)?;
    if job.task().round.work.is_none() {
        // Conflict markers kept it from running.
        setup::run(job)?;
    }
    Ok(())
}

fn finish_conflicts(job: &mut Job) -> Result<()> {
    if job.task().history.conflicts.is_empty() {
        return Ok(());
    }
    match job.finish_conflicts()? {
        Some(why) if question(job).is_none() => bail!(Verdict::Fix.because(why)),
        _ => Ok(()),
    }
}

fn question<'a>(job: &'a Job) -> Option<&'a String> {
    job.task().round.work.as_ref()?.question.as_ref()
}
