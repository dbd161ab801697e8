//! Runs the checks on what merging a pull request would give. Nothing is committed.

use std::collections::BTreeSet;
use std::iter::once;

use super::entries::with_new_ids;
use super::test_run::{TestSpec, run_tests};
use super::{judge, other_checks, suite};
use crate::checks::{CheckOutput, CheckSpec, Checkout, Open};
use crate::context::Project;
use crate::model::{Check, CheckRun, Commit, MergedResult, Place, Result, Selection, TestRun};

pub struct Request<'a, 'project> {
    pub head: &'a Commit,
    /// The head's own test results, if they are known. They show which reports to expect.
    pub head_run: Option<&'a TestRun>,
    /// The known failures that the head fixes.
    pub fixed: &'a [String],
    pub base: &'a Commit,
    /// The base branch's name.
    pub branch: &'a str,
    /// What the names of the logs start with.
    pub log: &'a str,
    pub open: Open<'a, 'project>,
}

/// None if the two conflict. Tests that fail and then pass are added to `flaky`.
pub fn check(project: &Project, request: &Request, flaky: &mut Vec<String>) -> Result<Option<MergedResult>> {
    let Request { head, head_run, fixed, base, branch, log, open } = *request;
    let mut checkout = open(head.clone())?;
    let merged = checkout.worktree.merge(&head.sha, &base.sha)?;
    if !merged.conflicts.is_empty() {
        return Ok(None);
    }
    checkout.commit.tree = merged.tree;
    checkout.worktree.present(&head.sha)?;

    let mut checks = Checks { project, head_run, flaky, tests: None };
    let Some(failed) = checks.first_failure(&checkout, log)? else {
        return checks.fixed_known_failures(&checkout, fixed, log).map(Some);
    };
    let of_merge = checks.tests.take();
    drop(checkout);

    let on_base = checks.failure_of(&failed.check.name, &open(base.clone())?, &format!("{log}-base"))?;
    let adds_failure = failed.check.name == Check::TEST
        && checks.tests.zip(of_merge).is_some_and(|(base, merge)| !judge::fails_alike(&base, &base, &merge));
    Ok(Some(match on_base {
        Some(run) if !adds_failure => MergedResult::Unknown(format!("{} on `{branch}` itself", run.describe())),
        _ => MergedResult::Failed(failed),
    }))
}

struct Checks<'a> {
    project: &'a Project,
    head_run: Option<&'a TestRun>,
    flaky: &'a mut Vec<String>,
    /// The results of the last `test` check.
    tests: Option<TestRun>,
}

impl<'a> Checks<'a> {
    /// Setup, and then the checks.
    fn commands(&self) -> Vec<(&'a str, &'a str)> {
        let config = &self.project.config;
        let setup = config.workspace.setup.as_deref().map(|command| (Check::SETUP, command));
        setup.into_iter().chain(config.checks()).collect()
    }

    fn first_failure(&mut self, checkout: &Checkout, log: &str) -> Result<Option<CheckRun>> {
        for (name, command) in self.commands() {
            let run = self.run(checkout, name, command, log)?;
            if !run.is_green() {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    /// The failure of this check, or of setup. One check may use what another has built, so those before it run too.
    fn failure_of(&mut self, wanted: &str, checkout: &Checkout, log: &str) -> Result<Option<CheckRun>> {
        for (name, command) in self.commands() {
            let run = self.run(checkout, name, command, log)?;
            if !run.is_green() && [wanted, Check::SETUP].contains(&name) {
                return Ok(Some(run));
            }
            if name == wanted {
                break;
            }
        }
        Ok(None)
    }

    fn run(&mut self, checkout: &Checkout, name: &str, command: &str, log: &str) -> Result<CheckRun> {
        let mut spec = CheckSpec::new(name, command);
        spec.log = Some(format!("{log}-{}", spec.log_name()));
        let mut fault = None;
        let output = if name == Check::TEST {
            let run = suite::run(checkout, &self.project.config, self.head_run, &spec.log_name())?;
            fault = self.head_run.and_then(|head| judge::hidden_fault(head, &run.tests));
            self.flaky.extend(run.flaky);
            self.tests = Some(run.tests);
            run.output
        } else if other_checks::is_one(self.project, &spec) {
            let run = other_checks::run(self.project, checkout, &spec)?;
            self.flaky.extend(run.flaky);
            run.output
        } else {
            checkout.run(&spec)?
        };
        Ok(CheckRun { fault, ..record(checkout, name, command, &output) })
    }

    /// The suite leaves these out although the head has `fixed` them. One has to fail twice.
    fn fixed_known_failures(&self, checkout: &Checkout, fixed: &[String], log: &str) -> Result<MergedResult> {
        if fixed.is_empty() {
            return Ok(MergedResult::Passed);
        }
        let Some(suite) = &self.tests else { return Ok(MergedResult::Passed) };
        let Project { git, config, .. } = self.project;
        let ids = with_new_ids(git, fixed, &checkout.commit.sha, &checkout.commit.tree)?;
        let only = &Selection::Tests(ids.clone());

        // A runner may run more than it was asked for, as go does with a test's other subtests.
        let has_failed = |usual: &TestRun, run: &TestRun| {
            let failed = judge::failed_tests(usual, run);
            failed.iter().any(|id| ids.binary_search(id).is_ok()) || judge::load_error(run).is_some()
        };

        let mut found = BTreeSet::new();
        for (check, usual) in once((Check::TEST, suite.clone())).chain(other_checks::selectable(self.project)) {
            let command = &config.checks[check];
            let log = format!("{log}-fixed-{}", CheckSpec::new(check, command).log_name());
            let spec = TestSpec { check, only, ..TestSpec::new(usual.reporters, &log) };
            let (run, _) = run_tests(checkout, config, &spec)?;
            found.extend(ids.iter().filter(|id| run.has_test(id)));
            if !has_failed(&usual, &run) {
                continue;
            }
            let (again, output) = run_tests(checkout, config, &spec)?;
            if has_failed(&usual, &again) && !output.passed() {
                return Ok(MergedResult::Failed(record(checkout, check, command, &output)));
            }
        }
        if found.len() < fixed.len() {
            return Ok(MergedResult::Unknown(
                "a known failure that this change fixes has another id there, or is gone".into(),
            ));
        }
        Ok(MergedResult::Passed)
    }
}

fn record(checkout: &Checkout, name: &str, command: &str, output: &CheckOutput) -> CheckRun {
    let commit = checkout.commit.clone();
    let check = Check { name: name.into(), command: command.into(), place: Place::CleanCheckout, commit };
    CheckRun::new(check, Some(output.exit), output.millis, output.log_name())
}
