//! What dispatch knows about each test runner.

use crate::model::{TestRun, TestRunner};

/// Whether a selection makes a run of this project shorter. `base` is a run of the whole suite.
pub fn can_select(base: &TestRun) -> bool {
    use TestRunner::{Go, Jest, Pytest, Vitest};
    base.reports.keys().any(|runner| matches!(runner, Pytest | Jest | Vitest | Go))
}

/// The tests of `run` that are written in the file at `path`, which holds `text`.
pub fn tests_in<'a>(run: &'a TestRun, path: &str, _text: &str) -> Vec<&'a String> {
    let ids = run.reports.values().flat_map(|report| report.tests.keys());
    ids.filter(|id| id.split("::").next() == Some(path)).collect()
}

/// The part of an id that stays the same when the test's file is moved or renamed.
pub fn local_name(_runner: TestRunner, id: &str) -> &str {
    id.split_once("::").map_or(id, |(_, name)| name)
}
