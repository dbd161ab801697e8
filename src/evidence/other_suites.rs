//! A test counts whichever check runs it. So the evidence joins the results of the other checks to those of `test`.

use std::collections::BTreeMap;
use std::iter::once;

use super::change::Change;
use super::run_logs::RunLogs;
use super::test_run::{TestSpec, run_tests, set_up};
use super::{judge, other_checks, runners};
use crate::checks::{CheckSpec, Open};
use crate::context::Project;
use crate::model::{Commit, Exit, Result, Selection, TestReport, TestRun};

/// A check other than `test` that names tests on the base and on the head, where it exits 0.
pub struct OtherSuite {
    pub check: String,
    pub base: TestRun,
    pub head: TestRun,
    /// The changed files that hold its tests.
    paths: Vec<String>,
}

impl OtherSuite {
    pub fn note_files(&mut self, change: &Change) -> Result<()> {
        self.paths = change.written_tests(&self.base, change.base)?.paths;
        self.paths.extend(change.written_tests(&self.head, change.head)?.paths);
        Ok(())
    }

    pub fn has_any(&self, only: &Selection) -> bool {
        match only {
            Selection::All | Selection::KnownFailures => true,
            Selection::Files(paths) => paths.iter().any(|path| self.paths.contains(path)),
            Selection::Tests(ids) => ids.iter().any(|id| self.base.has_test(id) || self.head.has_test(id)),
        }
    }
}

/// Finds the other suites, and runs them where no result is known.
pub struct Finder<'a, 'l, 'p> {
    pub project: &'a Project,
    pub base: &'a Commit,
    /// The `test` check on the base.
    pub base_run: &'a TestRun,
    pub open: Open<'a, 'p>,
    pub logs: &'a mut RunLogs<'l>,
}

impl Finder<'_, '_, '_> {
    pub fn find(mut self, head: &Commit) -> Result<Vec<OtherSuite>> {
        // Their names would make it look as if the tests of `checks.test` had been compared too.
        if judge::runners(self.base_run, self.base_run).is_empty() {
            return Ok(Vec::new());
        }
        let checks = Vec::from_iter(other_checks::selectable(self.project).into_keys());
        let on_base = self.runs(&checks, self.base, "on the base")?;
        let on_head = self.runs(&checks, head, "with the change")?;

        let mut suites = Vec::new();
        for (check, runs) in checks.into_iter().zip(on_base.into_iter().zip(on_head)) {
            if let (Some(base), Some(head)) = runs
                && head.exit == Exit::SUCCESS
                && names_tests(&base)
                && names_tests(&head)
            {
                suites.push(OtherSuite { check: check.into(), base, head, paths: Vec::new() });
            }
        }
        Ok(suites)
    }

    /// A stored failure may be chance, so only a pass saves a run.
    fn runs(&mut self, checks: &[&str], commit: &Commit, what: &str) -> Result<Vec<Option<TestRun>>> {
        let Self { project, base, .. } = *self;
        let known = |check: &&str| other_checks::known(project, check, &base.sha, &commit.tree);
        if let Some(last) = checks.iter().rfind(|check| known(check).is_none_or(|run| run.exit != Exit::SUCCESS)) {
            self.run_up_to(last, commit, what)?;
        }
        Ok(checks.iter().map(known).collect())
    }

    /// One check may use what another has built, so those before it run too.
    fn run_up_to(&mut self, last: &str, commit: &Commit, what: &str) -> Result<()> {
        let config = &self.project.config;
        let checkout = (self.open)(commit.clone())?;
        let log = self.logs.announce(format!("setup {what}"));
        let only = &Selection::Files(Vec::new());
        let spec = TestSpec { only, ..TestSpec::new(self.base_run.reporters, &log) };
        if set_up(&checkout, config, &spec)?.is_some() {
            return Ok(());
        }
        if runners::can_select(self.base_run) {
            run_tests(&checkout, config, &spec)?;
        }

        for (name, command) in config.other_checks() {
            let log = Some(self.logs.announce(format!("`{name}` {what}")));
            other_checks::run(self.project, &checkout, &CheckSpec { log, ..CheckSpec::new(name, command) })?;
            if name == last {
                break;
            }
        }
        Ok(())
    }
}

/// It names none if a build cache has replayed it, or if it runs only the tests of changed files.
fn names_tests(run: &TestRun) -> bool {
    run.reports.values().any(|report| !report.tests.is_empty() || !report.load_errors.is_empty())
}

/// The `run` of the `test` check, with the tests of these `others`. It fails if any of them does.
pub fn joined<'a>(run: &TestRun, others: impl Iterator<Item = &'a TestRun>) -> TestRun {
    let mut all = run.clone();
    for other in others {
        if all.exit == Exit::SUCCESS {
            all.exit = other.exit;
        }
        all.join(other.clone());
    }
    all
}

/// Why one of them does not count as passed on the head, although it exited 0.
pub fn fault(suites: &[OtherSuite]) -> Option<String> {
    let fault = |suite: &OtherSuite| judge::fault(&suite.base, &suite.head);
    suites.iter().find_map(|suite| Some(format!("check `{}` exited 0, but {}", suite.check, fault(suite)?)))
}

/// The tests that still pass, but in fewer checks than on the base. They may be two tests that share an id.
/// `main` is the `test` check on the base and on the head.
pub fn lost_in_one(main: [&TestRun; 2], suites: &[OtherSuite]) -> Vec<String> {
    if suites.is_empty() {
        return Vec::new();
    }
    let [base, head] = main;
    let before = checks_passing(once(base).chain(suites.iter().map(|suite| &suite.base)));
    let now = checks_passing(once(head).chain(suites.iter().map(|suite| &suite.head)));
    let has_fewer = |(id, count): &(&String, usize)| now.get(id).is_some_and(|now| now < count);
    before.into_iter().filter(has_fewer).map(|(id, _)| id.clone()).collect()
}

/// How many of these runs pass each test.
fn checks_passing<'a>(runs: impl Iterator<Item = &'a TestRun>) -> BTreeMap<&'a String, usize> {
    let mut counts = BTreeMap::new();
    for id in runs.flat_map(|run| run.reports.values()).flat_map(TestReport::passed) {
        *counts.entry(id).or_default() += 1;
    }
    counts
}
