//! Keeps each run's results by test, so that the `evidence` step does not have to repeat the runs of the `test` check.

use crate::checks::{Checkout, audit, base_copy, shell};
use crate::context::Job;
use crate::evidence::test_run::{TestSpec, set_up_and_test};
use crate::model::{Check, Commit, Digest, Exit, Result, Sha, TestRun};

/// Stands for everything that a check's result depends on.
pub fn cache_key(job: &Job, command: &str, tree: &Sha) -> Digest {
    let settings = base_copy::settings(job);
    let script = shell::arguments(command);
    let evidence = &job.project.config.evidence;
    let script = script.iter().chain(&evidence.report).chain(&evidence.known_failures).map(String::as_str);
    Digest::of(script.chain([tree.as_str(), settings.as_str()]))
}

fn tidy_key(job: &Job, command: &str, tree: &Sha) -> Digest {
    Digest::of([cache_key(job, command, tree).as_str(), "leaves nothing"])
}

/// Whether the check passed on this tree, and left no file behind. On a base, it then need not run for its output.
pub fn leaves_nothing(job: &Job, command: &str, tree: &Sha) -> bool {
    job.project.store.is_green(&tidy_key(job, command, tree))
}

pub fn remember_leaves_nothing(job: &Job, command: &str, tree: &Sha, holds: bool) -> Result<()> {
    job.project.store.remember(&tidy_key(job, command, tree), holds)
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

/// The `test` check has it, unless another runner ran that.
pub fn of_head(job: &mut Job, base: &TestRun) -> Result<TestRun> {
    of_commit(job, &job.task().history.head.clone(), base, "head-test")
}

/// A run of this commit that can be compared with `base`, made now if none is known.
pub fn of_commit(job: &mut Job, commit: &Commit, base: &TestRun, log: &str) -> Result<TestRun> {
    if let Some(run) = known(job, &commit.tree).filter(|run| run.reporters == base.reporters) {
        return Ok(run);
    }

    let run = in_checkout(job, &Checkout::prepared(job, commit.clone())?, base, log)?;
    remember(job, &commit.tree, &run)?;
    Ok(run)
}

/// A run for comparison, which is not recorded.
pub fn in_checkout(job: &mut Job, checkout: &Checkout, base: &TestRun, log: &str) -> Result<TestRun> {
    let log = job.log_name(log) + ".log";
    let result = set_up_and_test(checkout, &job.project.config, &TestSpec::new(base.reporters, &log));
    audit::record_alarm(job, result)
}
