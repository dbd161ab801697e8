//! Runs one check for a task and records the result, or reuses an earlier one.

use super::{base, test_runs};
use crate::checks::{CheckOutput, CheckSpec, Checkout, audit, base_copy};
use crate::context::Job;
use crate::evidence::test_run::TestSpec;
use crate::evidence::{judge, known_failures, other_checks, suite};
use crate::git::worktree::Worktree;
use crate::host::{files, secrets};
use crate::model::{Check, CheckRun, Event, Exit, Halt, Place, Result, Selection, Task, TestRun, Verdict, bail, label};
use crate::render::refusal;

pub fn has_work(task: &Task) -> bool {
    task.history.before_builder.is_some() || task.builder.implemented
}

pub fn at_head(job: &Job, name: &str, command: &str, place: Place) -> Check {
    Check { name: name.into(), command: command.into(), place, commit: job.task().history.head.clone() }
}

/// A pass is cached by command and tree. A failure is kept for its round, so that rerunning a stage cannot overrule it.
pub fn remembered(job: &mut Job, check: &Check) -> Result<Option<CheckRun>> {
    let same = |run: &&CheckRun| run.check.is_same_check(check) && run.check.commit.tree == check.commit.tree;
    if let Some(run) = job.task().round.checks.iter().find(same) {
        // A kill may have come between a pass and the commit of what the check changed.
        let may_have_changed_files = check.place == Place::Worktree
            && run.is_green()
            && !job.project.store.is_green(&test_runs::cache_key(job, &check.command, &check.commit.tree));
        return Ok(if may_have_changed_files { None } else { Some(run.clone()) });
    }

    let is_cached = match check.place {
        Place::Base => {
            let is_configured = job.project.config.checks.get(&check.name) == Some(&check.command);
            test_runs::leaves_nothing(job, &check.command, &check.commit.tree)
                || is_configured && test_runs::passing_tree(job, &check.commit.tree).is_some()
        }
        Place::Deployed | Place::Forge => false,
        Place::TestCommit | Place::Worktree | Place::CleanCheckout => {
            job.project.store.is_green(&test_runs::cache_key(job, &check.command, &check.commit.tree))
        }
    };
    if !is_cached || !has_passing_results(job, check)? {
        return Ok(None);
    }
    let run = CheckRun::new(check.clone(), Some(Exit::SUCCESS), 0, None);
    job.record(Event::CheckEnded(run.clone()))?;
    Ok(Some(run))
}

/// Call this just after a run in the clean checkout that changed nothing which has to be committed.
pub fn remember(job: &Job, run: &CheckRun, command: &str) -> Result<()> {
    let tree = &run.check.commit.tree;
    job.project.store.remember(&test_runs::cache_key(job, command, tree), run.is_green() && !run.read_only_staged)?;

    let worktree = job.clean_checkout();
    let leaves_nothing =
        run.is_green() && worktree.matches(tree)? && base_copy::has_only_setups_files(job, &worktree.outputs()?);
    test_runs::remember_leaves_nothing(job, command, tree, leaves_nothing)
}

/// The run on the base that this check's results are compared with, if it is the `test` check of some work.
pub fn base_run(job: &mut Job, check: &Check) -> Result<Option<TestRun>> {
    (check.name == Check::TEST && check.place != Place::Base).then(|| base::test_run(job)).transpose()
}

/// A cached pass of the `test` check counts only with its results, and against this task's base.
fn has_passing_results(job: &mut Job, check: &Check) -> Result<bool> {
    let tree = &check.commit.tree;
    Ok(match base_run(job, check)? {
        Some(base) => test_runs::known_pass(job, tree, &base).is_some_and(|run| judge::fault(&base, &run).is_none()),
        None => check.name != Check::TEST || test_runs::known(job, tree).is_some(),
    })
}

/// How to run the `test` check.
#[derive(Clone, Copy)]
pub struct Tests<'a> {
    /// From `base_run`.
    pub base: Option<&'a TestRun>,
    /// Only where the tests should fail can it be less than the whole suite.
    pub only: &'a Selection,
}

impl Tests<'_> {
    pub const WHOLE: Tests<'static> = Tests { base: None, only: &Selection::All };
}

struct Executed {
    output: CheckOutput,
    /// Why the tests failed, if their exit code hides it.
    fault: Option<String>,
    flaky: Vec<String>,
}

impl From<CheckOutput> for Executed {
    fn from(output: CheckOutput) -> Self {
        Self { output, fault: None, flaky: Vec::new() }
    }
}

fn execute(job: &Job, at: &Checkout, spec: &CheckSpec, place: Place, tests: Tests) -> Result<Executed> {
    if *tests.only != Selection::All
        && let Some(usual) = other_checks::selectable(job.project).get(spec.name)
    {
        return Ok(run_to_fail(job, at, spec, usual, tests.only)?.1.into());
    }
    if place != Place::Deployed && other_checks::is_one(job.project, spec) {
        let run_it = if place == Place::Base { other_checks::run_on_base } else { other_checks::run };
        let run = run_it(job.project, at, spec)?;
        if place == Place::TestCommit && judge::names_a_failure(&run.tests, &run.tests) {
            test_runs::remember_failing(job, &at.commit.tree, &run.tests)?;
        }
        return Ok(Executed { flaky: run.flaky, ..run.output.into() });
    }
    if spec.name != Check::TEST {
        return Ok(at.run(spec)?.into());
    }
    let Tests { base, only } = tests;
    if let (Place::TestCommit, Some(base)) = (place, base) {
        let (run, output) = run_to_fail(job, at, spec, base, only)?;
        let fault = if *only == Selection::All { judge::hidden_fault(base, &run) } else { None };
        return Ok(Executed { fault, ..output.into() });
    }

    let run = suite::run(at, &job.project.config, base, &spec.log_name())?;
    test_runs::remember(job, &at.commit.tree, &run.tests)?;
    let fault = base.and_then(|base| judge::hidden_fault(base, &run.tests));
    Ok(Executed { output: run.output, fault, flaky: run.flaky })
}

/// A failure is what is wanted, so it gets no second chance.
fn run_to_fail(
    job: &Job,
    at: &Checkout,
    spec: &CheckSpec,
    usual: &TestRun,
    only: &Selection,
) -> Result<(TestRun, CheckOutput)> {
    let log = spec.log_name();
    let tests = TestSpec { check: spec.name, only, ..TestSpec::new(usual.reporters, &log) };
    let (run, output) = known_failures::run(at, &job.project.config, usual, &tests)?;
    test_runs::remember_failing(job, &at.commit.tree, &run)?;
    Ok((run, output))
}

/// `worktree` holds the check's commit.
pub fn run(job: &mut Job, worktree: &Worktree, check: Check, tests: Tests) -> Result<CheckRun> {
    let config = &job.project.config;
    let mut recorded = check.clone();
    if !config.checks.values().chain(&config.workspace.setup).any(|configured| *configured == check.command) {
        recorded.command = secrets::mask(&check.command);
    }
    let name = job.log_name(&format!("check-{}", check.name)) + ".log";
    job.record(Event::CheckStarted(recorded.clone()))?;

    let room = worktree.room()?;
    let spec = CheckSpec {
        env: deploy_env(job, &check),
        log: Some(name.clone()),
        ..CheckSpec::new(&check.name, &check.command)
    };
    let result =
        execute(job, &Checkout::existing(job, worktree.clone(), check.commit.clone()), &spec, check.place, tests);
    let Executed { output, fault, flaky } = match audit::record_alarm(job, result) {
        Err(Halt::Fault(_)) if tests_the_change(job, &check) && worktree.has_filled_disk(room) => {
            recover_from_full_disk(job, worktree, &check, &name)?.into()
        }
        result => result?,
    };
    test_runs::record_flaky(job, flaky)?;
    let log = output.log_name();
    let CheckOutput { exit, millis, output, refused, read_only_staged, .. } = output;
    let headline = || refusal::headline(&output);
    if exit == Exit::WAIT && check.place == Place::Deployed {
        bail!(Verdict::Wait.because(format!("`land.deploy_check` asks to wait: {}", headline())));
    }
    if exit == Exit::PAUSE && (!tests_the_change(job, &check) || fails_on_the_base_too(job, &check, exit)?) {
        bail!(Verdict::Pause.because(format!("check `{}` asks for a pause (exit 69): {}", check.name, headline())));
    }
    if may_be_machine_fault(job, &check, exit, &refused) && fails_on_the_base_too(job, &check, exit)? {
        let name = &check.name;
        let why = headline();
        bail!(Verdict::Pause.because(if refused.is_empty() {
            format!(
                "check `{name}` {exit}, on the base too, so the cause is probably this machine: {why}; run \
                 `dispatch doctor` on it"
            )
        } else {
            format!("check `{name}` {exit}, on the base too: {why}")
        }));
    }
    let run = CheckRun { check: recorded, exit: Some(exit), millis, log, fault, read_only_staged };
    job.record(Event::CheckEnded(run.clone()))?;
    Ok(run)
}

fn tests_the_change(job: &Job, check: &Check) -> bool {
    has_work(job.task()) && check.place != Place::Deployed
}

/// A missing program, a refused host or a failed setup, as when a registry is down. The change can also cause each.
fn may_be_machine_fault(job: &Job, check: &Check, exit: Exit, refused: &[String]) -> bool {
    tests_the_change(job, check)
        && !job.task().claim.brief.labels.has(label::FIXES_BASE)
        && (exit == Exit::NOT_FOUND || !refused.is_empty() || check.name == Check::SETUP && exit != Exit::SUCCESS)
}

/// Frees the space, and fails the check unless the base fills the disk too.
fn recover_from_full_disk(job: &mut Job, worktree: &Worktree, check: &Check, log: &str) -> Result<CheckOutput> {
    let exit = Exit::Code(1);
    let output = "error: this check filled the disk with files in the checkout";
    job.check_out(worktree)?;
    fails_on_the_base_too(job, check, exit)?;
    let log = job.folder.log(log);
    files::write(&log, output)?;
    Ok(CheckOutput { exit, millis: 0, log, output: output.into(), refused: Vec::new(), read_only_staged: false })
}

fn fails_on_the_base_too(job: &mut Job, check: &Check, exit: Exit) -> Result<bool> {
    let commit = job.base()?;
    let checkout = Checkout::clean(job, commit)?;
    if !base::set_up(job, &checkout)? {
        return Ok(true);
    }
    base::run_checks_before(job, &checkout, &check.name)?;
    Ok(check.name != Check::SETUP && base::run(job, &checkout, &check.name, &check.command)?.exit == exit)
}

/// The extra variables of `land.deploy_check`.
fn deploy_env(job: &Job, check: &Check) -> Vec<String> {
    let (Place::Deployed, Some(land)) = (check.place, &job.project.config.land) else {
        return Vec::new();
    };
    let url = job.task().landing().deploy.url.as_deref().unwrap_or_default();
    let own = [format!("DISPATCH_DEPLOY_URL={url}"), format!("DISPATCH_MERGE_COMMIT={}", check.commit.sha)];
    [&land.env[..], &own].concat()
}
