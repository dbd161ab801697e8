//! A check other than `test` may run tests too, as `e2e` does. Its known failures are then left out, and its flaky tests
//! get their second chance. Its last run on a base shows whether it is such a check.

use indexmap::IndexMap;

use super::entries::Entries;
use super::runners;
use super::suite::{self, SuiteRun};
use super::test_run::TestSpec;
use crate::checks::{CheckSpec, Checkout};
use crate::context::Project;
use crate::model::{Check, Digest, Exit, Reporters, Result, Sha, TestRun};

/// Setup, and the command of a `step check`, are not.
pub fn is_one(project: &Project, check: &CheckSpec) -> bool {
    check.name != Check::TEST && project.config.checks.get(check.name).is_some_and(|command| command == check.command)
}

pub fn run(project: &Project, checkout: &Checkout, check: &CheckSpec) -> Result<SuiteRun> {
    let Some(usual) = usual_run(project, check.command) else { return run_on_base(project, checkout, check) };
    let reporters = if usual.reports.is_empty() { Reporters::Off } else { usual.reporters };
    run_with(project, checkout, check, Some(&usual), reporters)
}

pub fn run_on_base(project: &Project, checkout: &Checkout, check: &CheckSpec) -> Result<SuiteRun> {
    let run = run_with(project, checkout, check, None, Reporters::All)?;
    // Otherwise it may have stopped before its tests.
    if run.tests.exit == Exit::SUCCESS || !run.tests.reports.is_empty() {
        project.store.keep(&key(check.command), &run.tests)?;
    }
    Ok(run)
}

/// Those that name their tests, and can run some of them alone, in order. Each comes with its usual run.
pub fn selectable(project: &Project) -> IndexMap<&str, TestRun> {
    let others = project.config.other_checks();
    let runs = others.filter_map(|(name, command)| Some((name, usual_run(project, command)?)));
    runs.filter(|(_, run)| runners::can_select(run)).collect()
}

/// The last run of this command on a base.
pub fn usual_run(project: &Project, command: &str) -> Option<TestRun> {
    project.store.recall(&key(command))
}

/// The last run of this check on a `tree` that started from `base`, if the check has tests.
pub fn known(project: &Project, name: &str, base: &Sha, tree: &Sha) -> Option<TestRun> {
    project.store.recall(&tree_key(project, name, base, tree))
}

fn tree_key(project: &Project, name: &str, base: &Sha, tree: &Sha) -> Digest {
    let config = &project.config;
    let files = project.config_files.digest();
    let left_out = Entries::for_key(&project.git, config, base, tree);
    let settings = config.checks.get(name).into_iter().chain(&left_out).map(String::as_str);
    Digest::of(settings.chain([files.as_str(), tree.as_str()]))
}

fn key(command: &str) -> Digest {
    Digest::of([command, "on a base"])
}

fn run_with(
    project: &Project,
    checkout: &Checkout,
    check: &CheckSpec,
    usual: Option<&TestRun>,
    reporters: Reporters,
) -> Result<SuiteRun> {
    let log = check.log_name();
    let spec = TestSpec { check: check.name, limit: check.limit, ..TestSpec::new(reporters, &log) };
    let run = suite::run_check(checkout, &project.config, usual, spec)?;
    if !usual.unwrap_or(&run.tests).reports.is_empty() {
        project.store.keep(&tree_key(project, check.name, &checkout.base, &checkout.commit.tree), &run.tests)?;
    }
    Ok(run)
}
