//! Keeps each run's results by test, so that the `evidence` step does not have to repeat the runs of the `test` check.

use crate::checks::{Checkout, audit, base_copy, shell};
use crate::context::Job;
use crate::evidence::entries::Entries;
use crate::evidence::{other_checks, suite};
use crate::model::{Check, Commit, Digest, Event, Exit, Result, Sha, TestRun, is_known_failure};

/// Stands for everything that a check's result depends on.
pub fn cache_key(job: &Job, command: &str, tree: &Sha) -> Digest {
    let settings = base_copy::settings(job);
    let script = shell::arguments(command);
    let left_out = left_out(job, tree);
    let script = script.iter().chain(&job.project.config.evidence.report).chain(&left_out).map(String::as_str);
    Digest::of(script.chain([tree.as_str(), settings.as_str()]))
}

fn left_out(job: &Job, tree: &Sha) -> Vec<String> {
    Entries::for_key(&job.project.git, &job.project.config, &job.task().history.base, tree)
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

fn tree_key(job: &Job, tree: &Sha) -> Digest {
    let checks: Vec<Digest> = job.project.config.checks.values().map(|command| cache_key(job, command, tree)).collect();
    Digest::of(checks.iter().map(Digest::as_str).chain(["all pass"]))
}

/// If every check has passed on this tree and left its tracked files alone: the patterns for the files that they make.
pub fn passing_tree(job: &Job, tree: &Sha) -> Option<Vec<String>> {
    known(job, tree)?;
    job.project.store.recall(&tree_key(job, tree))
}

pub fn remember_passing_tree(job: &Job, tree: &Sha, created: &[String]) -> Result<()> {
    job.project.store.keep(&tree_key(job, tree), &created)
}

/// Call this when the check has failed on a tree on which it may have passed before.
pub fn forget_pass(job: &Job, command: &str, tree: &Sha) -> Result<()> {
    let keys = [cache_key(job, command, tree), tidy_key(job, command, tree), tree_key(job, tree)];
    keys.iter().try_for_each(|key| job.project.store.forget(key))
}

/// A test that was seen to fail must pass in the end, whatever else changes. So this outlasts the other settings.
fn history_key(job: &Job, tree: &Sha, what: &str) -> Digest {
    let config = &job.project.config;
    let names_from = config.evidence.report.iter().chain([&config.checks[Check::TEST]]).map(String::as_str);
    Digest::of(names_from.chain([&job.reference(), tree.as_str(), what]))
}

/// Such a run may be of only some tests, so it stands for no other.
fn failing_key(job: &Job, tree: &Sha) -> Digest {
    history_key(job, tree, "the new test fails")
}

fn failed_suite_key(job: &Job, tree: &Sha) -> Digest {
    history_key(job, tree, "the whole suite fails")
}

/// The run in which the task's new tests were first seen to fail.
pub fn failing(job: &Job, tree: &Sha) -> Option<TestRun> {
    let (entries, mut run): (Vec<String>, TestRun) = job.project.store.recall(&failing_key(job, tree))?;
    // A test that was listed then is not the builder's, and the base may have removed it with its entry.
    if entries != left_out(job, tree) {
        let was_listed = |id: &str| entries.iter().any(|entry| is_known_failure(entry, id));
        run.reports.values_mut().for_each(|report| report.tests.retain(|id, _| !was_listed(id)));
    }
    Some(run)
}

pub fn remember_failing(job: &Job, tree: &Sha, run: &TestRun) -> Result<()> {
    job.project.store.keep(&failing_key(job, tree), &(left_out(job, tree), run))
}

pub fn record_flaky(job: &mut Job, tests: Vec<String>) -> Result<()> {
    if tests.is_empty() { Ok(()) } else { job.record(Event::Flaky { tests }) }
}

/// For a pass, and for a failure. A failure may be chance, so no other task gets it.
fn keys(job: &Job, tree: &Sha) -> [Digest; 2] {
    let passed = cache_key(job, &job.project.config.checks[Check::TEST], tree);
    let failed = Digest::of([passed.as_str(), &job.reference()]);
    [passed, failed]
}

pub fn remember(job: &Job, tree: &Sha, run: &TestRun) -> Result<()> {
    let store = &job.project.store;
    let [passed, failed] = keys(job, tree);
    if run.exit == Exit::SUCCESS {
        return store.keep(&passed, run);
    }
    store.keep(&failed_suite_key(job, tree), run)?;
    store.keep(&failed, run)
}

pub fn known(job: &Job, tree: &Sha) -> Option<TestRun> {
    keys(job, tree).iter().find_map(|key| job.project.store.recall(key))
}

/// Like `known`, with the tests of the other checks that have run on this tree.
pub fn of_all_checks(job: &Job, tree: &Sha) -> Option<TestRun> {
    Some(with_other_checks(job, tree, known(job, tree)?))
}

/// Like `of_all_checks`, for an earlier head of the task. A failure counts even if the settings have changed since.
pub fn of_earlier_head(job: &Job, tree: &Sha) -> Option<TestRun> {
    let run = known(job, tree).or_else(|| job.project.store.recall(&failed_suite_key(job, tree)))?;
    Some(with_other_checks(job, tree, run))
}

fn with_other_checks(job: &Job, tree: &Sha, mut run: TestRun) -> TestRun {
    let names = job.project.config.checks.keys().filter(|name| *name != Check::TEST);
    let base = &job.task().history.base;
    names.filter_map(|name| other_checks::known(job.project, name, base, tree)).for_each(|other| run.join(other));
    run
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

    let run = set_up_and_run(job, commit, Some(base), log)?;
    remember(job, &commit.tree, &run)?;
    Ok(run)
}

/// The whole suite, in a clean checkout. This is no check, so only its flaky tests are recorded.
pub fn set_up_and_run(job: &mut Job, commit: &Commit, base: Option<&TestRun>, log: &str) -> Result<TestRun> {
    let log = job.log_name(log) + ".log";
    let result = suite::set_up_and_run(&Checkout::prepared(job, commit.clone())?, &job.project.config, base, &log);
    let (run, flaky) = audit::record_alarm(job, result)?;
    record_flaky(job, flaky)?;
    Ok(run)
}
