use crate::checks::{CheckSpec, Checkout, audit, shell};
use crate::context::Job;
use crate::evidence::known_failures::to_list;
use crate::evidence::{other_checks, runners};
use crate::model::{Check, CheckRun, Event, Exit, Place, Result, StepResult, TestProof, Verdict, label};
use crate::render::{known_failures, refusal};
use crate::steps::{base, check, clean, commit, test_runs};

pub fn run(job: &mut Job) -> Result<StepResult> {
    let task = job.task();
    let a_stage_has_worked = task.progress.round > 0 && *task.head() != task.history.base;
    if task.history.before_builder.is_some() || task.builder.implemented || a_stage_has_worked {
        return Ok(Verdict::Pass.because("checked before the work began"));
    }
    commit::leftovers(job)?;
    let Some(run) = failure(job)? else { return Ok(Verdict::Pass.because("the checks pass on the base")) };
    let failure = run.describe();
    if job.task().claim.brief.labels.has(label::FIXES_BASE) {
        job.record(Event::TestJudged(TestProof::Red { run, spans: Vec::new() }))?;
        return Ok(Verdict::Pass.because(format!("{failure}, which is what this issue fixes")));
    }
    let why = refusal::headline(&job.read_log(run.log.as_ref()).unwrap_or_default());
    let advice = if passes_beside_setup(job, &run)? { NEEDS_SETUPS_SERVER.into() } else { usual_advice(job, &run)? };
    job.record(Event::BaseRed)?;

    // dispatch has seen only its own checkout, so it does not say that the base is at fault.
    let task = job.task();
    Ok(Verdict::Pause.because(format!(
        "a check fails in dispatch's checkout, so no new task starts: {failure} `{}` at {} ({why}); see \
         `dispatch log {}`. {advice}",
        task.claim.base,
        task.history.base.short(),
        task.id(),
    )))
}

const NEEDS_SETUPS_SERVER: &str = "It passes if it runs together with `workspace.setup`, so it probably needs a server \
    that setup starts. dispatch ends that when setup exits: start it in the check's own command";

fn usual_advice(job: &mut Job, failed: &CheckRun) -> Result<String> {
    Ok(format!(
        "If it passes in your checkout, dispatch's lacks something: see `workspace.setup`, `copy` and `env`. If not, fix \
         it, or approve an issue labelled `{}`{}",
        label::FIXES_BASE,
        failing_tests(job, failed)?.unwrap_or_default()
    ))
}

/// Runs setup and the check as one command, so that whatever setup leaves running is still there.
fn passes_beside_setup(job: &mut Job, failed: &CheckRun) -> Result<bool> {
    let Some(setup) = &job.project.config.workspace.setup else { return Ok(false) };
    // A second timeout would cost too much, and a check that exited 0 would prove nothing by doing so again.
    if !matches!(failed.exit, Some(Exit::Code(1..))) {
        return Ok(false);
    }

    let in_own_shell = |command: &str| {
        let words = shell::arguments(command);
        shlex::try_join(words.iter().map(String::as_str)).map(|words| format!("bash {words}"))
    };
    let command = format!("{} && {}", in_own_shell(setup)?, in_own_shell(&failed.check.command)?);
    let log = Some(job.log_name("check-with-setup") + ".log");
    let checkout = Checkout::clean(job, failed.check.commit.clone())?;
    let result = checkout.run(&CheckSpec { log, ..CheckSpec::new(Check::SETUP, &command) });
    Ok(audit::record_alarm(job, result)?.passed())
}

/// Names them, and says how to go on without them.
fn failing_tests(job: &mut Job, failed: &CheckRun) -> Result<Option<String>> {
    let Check { name, command, commit, .. } = &failed.check;
    let run = if name == Check::TEST {
        test_runs::known(job, &commit.tree)
    } else {
        other_checks::usual_run(job.project, command)
    };
    let Some(run) = run else { return Ok(None) };
    if runners::to_leave_out(&run).is_empty() {
        return Ok(None);
    }

    let config = &job.project.config;
    let checkout = Checkout::clean(job, commit.clone())?;
    base::set_up(job, &checkout)?;
    let entries = to_list(&checkout, config, name, &run, &(job.log_name("base-without-failures") + ".log"));
    Ok(known_failures::advice(config, &run, &audit::record_alarm(job, entries)?))
}

fn failure(job: &mut Job) -> Result<Option<CheckRun>> {
    let task = job.task();
    let head = task.history.head.clone();
    let is_base = head.sha == task.history.base;
    // READY asks before the premise is paid for, and BUILD asks again.
    if let Some(TestProof::Red { run, .. }) = &task.evidence.test
        && run.check.commit == head
        && job.project.config.checks.get(&run.check.name) == Some(&run.check.command)
    {
        return Ok(Some(run.clone()));
    }
    let has_passed = |(name, command): &(&str, &str)| {
        let check = check::at_head(job, name, command, Place::Base);
        task.evidence.checks.iter().rfind(|run| run.check == check).is_some_and(CheckRun::is_green)
    };
    if job.project.config.checks().iter().all(has_passed) && base::known_side_effects(job)?.is_some() {
        return Ok(None);
    }

    let was_known = test_runs::passing_tree(job, &head.tree).is_some();
    if let Some(red) = first_failure(job)? {
        return Ok(Some(red));
    }
    if is_base && was_known {
        base::side_effects(job)?;
    } else if is_base && clean::is_for_checks(job)? && base::known_side_effects(job)?.is_none() {
        base::observe(job, &head, Vec::new())?;
    }
    base::remember_passing_tree(job, &head.tree)?;
    Ok(None)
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
