//! Keeps each run's results by test, so that the `evidence` step does not have to repeat the runs of the `test` check.

use std::path::Path;

use crate::checks::test_run::{TestSpec, set_up_and_test, set_up_and_test_base};
use crate::checks::{Checkout, audit, shell};
use crate::context::Job;
use crate::model::{Check, Digest, Exit, Result, Sha, TestRun};

/// Stands for everything that a check's result depends on.
pub fn cache_key(job: &Job, command: &str, tree: &Sha) -> Digest {
    let config = &job.project.config;
    let workspace = &config.workspace;
    let settings = workspace.setup.iter().chain(&workspace.env).chain(&workspace.copy).chain(&config.evidence.report);
    let settings = settings.chain(workspace.network.iter().flatten());
    // Cron's PATH is not the terminal's, and may lead to other tools or to none.
    let path = std::env::var("PATH").unwrap_or_default();
    let tools = path.split(':').filter(|folder| !Path::new(folder).starts_with(job.folder.tick()));
    let script = shell::arguments(command);
    Digest::of(script.iter().chain(settings).map(String::as_str).chain([tree.as_str()]).chain(tools))
}

/// For a pass, and for a failure. A failure may be chance, so no other task gets it.
fn keys(job: &Job, tree: &Sha) -> [Digest; 2] {
    let passed = cache_key(job, &job.project.config.checks[Check::TEST], tree);
    let failed = Digest::of([passed.as_str(), &job.reference()]);
    [passed, failed]
}

pub fn remember(job: &Job, tree: &Sha, run: &TestRun) -> Result<()> {
    job.project.store.remember_test_run(&keys(job, tree)[usize::from(run.exit != Exit::SUCCESS)], run)
}

pub fn known(job: &Job, tree: &Sha) -> Option<TestRun> {
    keys(job, tree).iter().find_map(|key| job.project.store.test_run(key))
}

/// A passing run of this tree that can be compared with `base`.
pub fn known_pass(job: &Job, tree: &Sha, base: &TestRun) -> Option<TestRun> {
    known(job, tree).filter(|run| run.exit == Exit::SUCCESS && run.reporters == base.reporters)
}

/// The `baseline` step has it at no extra cost. After a merge, or without that step, this runs the tests.
pub fn of_base(job: &mut Job) -> Result<TestRun> {
    let base = job.commit_at(&job.task().history.base)?;
    if let Some(run) = known(job, &base.tree) {
        return Ok(run);
    }
    let log = job.log_name("base-test") + ".log";
    let result = set_up_and_test_base(&Checkout::clean(job, base.clone())?, &job.project.config, &log);
    let run = audit::record_alarm(job, result)?;
    if !run.setup_failed && !matches!(run.exit, Exit::PAUSE | Exit::NOT_FOUND) {
        remember(job, &base.tree, &run)?;
    }
    Ok(run)
}

/// The `test` check has it, unless another runner ran that.
pub fn of_head(job: &mut Job, base: &TestRun) -> Result<TestRun> {
    let tree = job.task().history.head.tree.clone();
    if let Some(run) = known(job, &tree).filter(|run| run.reporters == base.reporters) {
        return Ok(run);
    }
    let run = in_checkout(job, &Checkout::clean(job, job.task().history.head.clone())?, base, "head-test")?;
    remember(job, &tree, &run)?;
    Ok(run)
}

/// A run for comparison, which is not recorded.
pub fn in_checkout(job: &mut Job, checkout: &Checkout, base: &TestRun, log: &str) -> Result<TestRun> {
    let log = job.log_name(log) + ".log";
    let result = set_up_and_test(checkout, &job.project.config, &TestSpec::new(base.reporters, &log));
    audit::record_alarm(job, result)
}
