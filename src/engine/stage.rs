//! Runs one stage's program, and reads its result from how it ended.

use std::ffi::OsString;

use serde_json::json;

use super::{Observer, tell};
use crate::context::{Job, Renewal};
use crate::git::guard;
use crate::host::environment::Environment;
use crate::host::log::Log;
use crate::host::process::{Child, Poll};
use crate::host::{files, secrets};
use crate::model::{Exit, LandingEvent, Result, Run, Stage, Step, StepResult, Verdict};
use crate::render::prompt;
use crate::rules::gate;
use crate::steps::{self, commit};

pub fn run(job: &mut Job, observer: &mut dyn Observer) -> Result<StepResult> {
    job.folder.drop_logs_of_earlier_tries(job.journal.entries())?;
    let result = run_script(job, observer)?;
    let Some(why) = gate::deploy_failure(job.task(), &job.project.config, &result) else { return Ok(result) };
    job.record(LandingEvent::DeployFailed { why }.into())?;
    let followed_up = run_step(job, Step::FollowUp, observer)?;
    Ok(if followed_up.verdict == Verdict::Pass { result } else { followed_up })
}

fn run_step(job: &mut Job, step: Step, observer: &mut dyn Observer) -> Result<StepResult> {
    run_program(job, own_command(job, "step", step), observer)
}

fn own_command(job: &Job, name: &str, argument: impl ToString) -> Vec<OsString> {
    vec![job.folder.tick().join("bin/dispatch").into(), name.into(), argument.to_string().into()]
}

fn run_script(job: &mut Job, observer: &mut dyn Observer) -> Result<StepResult> {
    write_task_file(job)?;
    let stage = job.task().stage();
    let arguments = if job.project.config_files.replaces(stage) {
        vec![job.folder.tick().join(format!("stages/{stage}")).into()]
    } else {
        own_command(job, "stage", stage)
    };
    let result = run_program(job, arguments, observer)?;
    if result.verdict != Verdict::Pass {
        return Ok(result);
    }
    commit::leftovers(job)?;
    // Each may run twice, since `checks` can move the commit that `scope` has judged.
    for _ in 0..2 * job.task().stage().required().len() {
        let Some(step) = gate::step_to_run(job.task(), &job.project.config) else { break };
        let required = run_step(job, step, observer)?;
        // What the step found is on record, where the gate holds it against the stage's pass.
        if required.verdict == Verdict::Broken {
            return Ok(required);
        }
    }
    Ok(result)
}

fn write_task_file(job: &Job) -> Result<()> {
    let task = job.task();
    let content = json!({
        "issue": task.issue(),
        "pr": task.delivery.pull.as_ref().map(|link| link.number),
        "title": task.claim.brief.title,
        "body": task.claim.brief.body,
        "comments": task.claim.brief.comments,
        "attempt": task.progress.attempt,
        "round": task.progress.round,
        "base_commit": task.history.base,
        "reason": task.round.reason,
        "findings": prompt::findings(task),
        "threads": prompt::threads(task),
    });
    files::write(&job.folder.task_file(), serde_json::to_vec_pretty(&content)?)
}

fn environment(job: &Job) -> Result<Environment> {
    let task = job.task();
    let own = Environment::trusted();
    let path = std::iter::once(job.folder.tick().join("bin"))
        .chain(std::env::split_paths(own.get("PATH").unwrap_or_default()));
    let path = std::env::join_paths(path)?;
    // A stage is trusted, even when the tick was started from an interactive agent's shell.
    Ok(own
        .without(&guard::AGENT_VARIABLES)
        .with("PATH", path)
        .with("DISPATCH_ISSUE", task.issue().map(|issue| issue.to_string()).unwrap_or_default())
        .with("DISPATCH_DEPLOY_URL", task.landing().deploy.url.as_deref().unwrap_or_default())
        .with("DISPATCH_PR", task.delivery.pull.as_ref().map(|link| link.number.to_string()).unwrap_or_default())
        .with("DISPATCH_LANE", task.claim.lane.to_string())
        .with("DISPATCH_STAGE", task.stage().to_string())
        .with("DISPATCH_ROUND", task.progress.round.to_string())
        .with("DISPATCH_BASE", &task.claim.base)
        .with("DISPATCH_BRANCH", &task.claim.branch)
        .with("DISPATCH_WORKTREE", &job.worktree.path)
        .with("DISPATCH_TASK", job.folder.task_file()))
}

fn run_program(job: &mut Job, arguments: Vec<OsString>, observer: &mut dyn Observer) -> Result<StepResult> {
    let stage = job.task().stage();
    let name = job.log_name(&format!("stage-{stage}"));
    let stdout = Log::create(job.folder.log(&format!("{name}.out")))?;
    let stderr = Log::create(job.folder.log(&format!("{name}.err")))?;
    let child = Child {
        arguments,
        folder: &job.worktree.path.clone(),
        environment: &environment(job)?,
        stdin: None,
        stdout: &stdout.file,
        stderr: &stderr.file,
        limit: job.project.config.limits.stage_time.0,
        mark: Some(job.folder.mark().for_child()),
    };
    let mut renewal = Renewal::new(job.project);
    let exit = child.watch(|| {
        if job.project.coordinator.guard.require().is_err() {
            return Poll::Finished;
        }
        renewal.keep_up(&job.folder, job.task().id());
        stdout.bound();
        stderr.bound();
        // A journal that cannot be read fails below.
        if job.journal.refresh().is_ok() {
            tell(job, observer);
        }
        Poll::Continue
    })?;
    job.project.coordinator.guard.require()?;
    job.journal.refresh()?;
    job.worktree.unlock()?;

    let last_line = |output: String| secrets::mask(&output).lines().map(steps::one_line).rfind(|line| !line.is_empty());
    Ok(read_result(stage, &job.task().run, exit, last_line(stdout.finish()?), last_line(stderr.finish()?)))
}

/// `out` and `error` are the last lines of the program's stdout and stderr.
fn read_result(stage: Stage, run: &Run, exit: Exit, out: Option<String>, error: Option<String>) -> StepResult {
    let verdict = Verdict::of(exit);
    let ended = format!("the {} stage {exit}", stage.title());
    let reason = match (verdict, error.or(out.clone())) {
        (Verdict::Broken, Some(line)) => format!("{ended}: {line}"),
        _ => out.unwrap_or(format!("{ended} and gave no reason")),
    };
    // The last line has lost a step's line breaks and its other fields, which the journal still has.
    let results = run.results.iter().rev().map(|(_, result)| result).filter(|result| result.verdict == verdict);
    if let Some(result) = results.clone().find(|result| steps::one_line(&result.reason) == reason) {
        return result.clone();
    }
    // A script that rewords the builder's question must not reveal it to the reviewer.
    let until = results.clone().find_map(|result| result.until);
    let asker = results.clone().find_map(|result| result.asker);
    StepResult { until, asker, ..verdict.because(reason) }
}
