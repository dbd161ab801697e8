//! Compares the tests that only a check other than `test` runs.

use std::collections::BTreeSet;

use super::trials::{Trial, Trials};
use super::{judge, other_checks};
use crate::model::{Exit, Result, Selection, TestRun};

/// The runs of one such check.
pub struct OtherSuite {
    /// It has only the tests that `checks.test` lacks.
    pub base: TestRun,
    /// The base's tests with the head's code.
    pub as_written: TestRun,
    pub head: TestRun,
}

impl OtherSuite {
    /// The tests that fail as they are written on the base, and not on the head.
    pub fn broken(&self, main_suite: &TestRun) -> BTreeSet<String> {
        let failed = judge::newly_failed(&self.base, &self.head, &self.as_written);
        failed.into_iter().filter(|id| !main_suite.has_test(id)).collect()
    }
}

/// `as_written` is the trial of the base's tests with the head's code.
pub fn observe(trials: &mut Trials, as_written: Trial) -> Result<Vec<OtherSuite>> {
    let project = trials.change.project;
    if !other_checks::have_tests(project) {
        return Ok(Vec::new());
    }
    let as_written = trials.run_other_tests(as_written)?;
    let mut on_head = trials.run_other_tests(Trial::new("with the change", trials.change.head, &Selection::All))?;
    // The stored run may be of another base, or have generated names, so a test has to pass in a second run too.
    let second_runs = if as_written.values().all(|run| run.exit == Exit::SUCCESS) {
        as_written.clone()
    } else {
        trials.run_other_tests(Trial::new("on the base", trials.change.base, &Selection::All))?
    };

    let mut suites = Vec::new();
    for (name, as_written) in as_written {
        let Some(mut base) = other_checks::usual_run(project, &project.config.checks[&name]) else { continue };
        let Some(head) = on_head.remove(&name) else { continue };
        let Some(second_run) = second_runs.get(&name) else { continue };
        let is_current = |id: &String| second_run.reports.values().any(|report| report.passes(id) > 0);
        for report in base.reports.values_mut() {
            report.tests.retain(|id, _| is_current(id) && !trials.base_run.has_test(id));
        }
        suites.push(OtherSuite { base, as_written, head });
    }
    Ok(suites)
}
