//! What a run of the test command reported.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use super::Exit;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TestRunner {
    Pytest,
    Unittest,
    #[strum(to_string = "node:test")]
    Node,
    Vitest,
    Jest,
    Mocha,
    #[strum(to_string = "cargo test")]
    Cargo,
    Nextest,
    #[strum(to_string = "go test")]
    Go,
    #[strum(to_string = "`evidence.report`")]
    Junit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestOutcome {
    Passed,
    Failed,
    /// Also todo and expected failures.
    Skipped,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TestReport {
    /// By id. Several tests can share one.
    pub tests: BTreeMap<String, Vec<TestOutcome>>,
    /// Why some tests could not be imported or compiled.
    pub load_errors: Vec<String>,
    /// The runner started, but never reported its end.
    pub unfinished: bool,
    /// Tests that failed in their own code and not by an assertion, as with a name or a fixture that does not exist.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub mistaken: BTreeSet<String>,
    /// Tests that are skipped themselves, and that count as failed only because a fixture did.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub marked_skip: BTreeSet<String>,
    /// The examples of each Python doctest, with the output that they expect.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub examples: BTreeMap<String, Vec<String>>,
}

impl TestReport {
    pub fn add(&mut self, id: impl Into<String>, outcome: TestOutcome) {
        self.tests.entry(id.into()).or_default().push(outcome);
    }

    pub fn merge(&mut self, other: TestReport) {
        other.tests.into_iter().for_each(|(id, outcomes)| self.tests.entry(id).or_default().extend(outcomes));
        self.load_errors.extend(other.load_errors);
        self.unfinished |= other.unfinished;
        self.mistaken.extend(other.mistaken);
        self.marked_skip.extend(other.marked_skip);
        self.examples.extend(other.examples);
    }

    /// Like `merge`, but a test that both have counts once: as failed if it fails in either, or else where it has run.
    fn join(&mut self, mut other: TestReport) {
        let weight = |report: &Self, id: &str| (report.has(id, TestOutcome::Failed), report.passes(id));
        let shared = Vec::from_iter(other.tests.keys().filter(|id| self.tests.contains_key(*id)).cloned());
        for id in shared {
            let lighter = if weight(&other, &id) > weight(self, &id) { &mut *self } else { &mut other };
            lighter.tests.remove(&id);
        }
        self.merge(other);
    }

    pub fn has(&self, id: &str, outcome: TestOutcome) -> bool {
        self.tests.get(id).is_some_and(|outcomes| outcomes.contains(&outcome))
    }

    /// How many tests with this id passed. None counts if another one failed.
    pub fn passes(&self, id: &str) -> usize {
        if self.has(id, TestOutcome::Failed) {
            return 0;
        }
        self.count(id, TestOutcome::Passed)
    }

    pub fn skips(&self, id: &str) -> usize {
        self.count(id, TestOutcome::Skipped)
    }

    fn count(&self, id: &str, wanted: TestOutcome) -> usize {
        self.tests.get(id).into_iter().flatten().filter(|outcome| **outcome == wanted).count()
    }

    pub fn starting_with<'a>(&'a self, start: &str) -> impl Iterator<Item = &'a String> + use<'a> {
        let start = start.to_owned();
        self.tests.range(start.clone()..).map(|(id, _)| id).take_while(move |id| id.starts_with(&start))
    }

    pub fn passed(&self) -> impl Iterator<Item = &String> {
        self.tests.keys().filter(|id| self.passes(id) > 0)
    }

    pub fn skipped(&self) -> impl Iterator<Item = &String> {
        self.tests.keys().filter(|id| self.has(id, TestOutcome::Skipped))
    }

    pub fn failed(&self) -> impl Iterator<Item = &String> {
        self.tests.keys().filter(|id| self.has(id, TestOutcome::Failed))
    }
}

/// The reporters that dispatch adds to the test command. They are chosen on the base, and every later run gets the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reporters {
    All,
    /// The command names a node:test reporter of its own, which takes the place of the readable one.
    BesideOwn,
    /// They break the command, or `evidence.report` makes them unnecessary.
    Off,
}

/// The tests that a run is for. A runner may run more, so a run with a selection says nothing by its exit code, or by
/// the tests that it lacks or skips.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Selection {
    /// The whole suite, less `evidence.known_failures`.
    #[default]
    All,
    /// The tests that are written in these files, less the known failures.
    Files(Vec<String>),
    /// By id.
    Tests(Vec<String>),
    KnownFailures,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    pub exit: Exit,
    pub millis: u64,
    /// The part of the output that says why it failed. Empty if it passed.
    pub excerpt: String,
    pub reporters: Reporters,
    pub reports: BTreeMap<TestRunner, TestReport>,
    /// The tests never started, and `exit` is that of `workspace.setup`.
    pub setup_failed: bool,
}

impl TestRun {
    /// Whether any runner reported this id, whatever its outcome.
    pub fn has_test(&self, id: &str) -> bool {
        self.reports.values().any(|report| report.tests.contains_key(id))
    }

    /// Adds the tests that another check has run on the same tree. The exit code stays.
    pub fn join(&mut self, other: Self) {
        self.millis += other.millis;
        for (runner, report) in other.reports {
            self.reports.entry(runner).or_default().join(report);
        }
    }
}
