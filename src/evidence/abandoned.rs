//! Finds the tests that have failed in any run for this work, and that the head skips or lacks.

use std::collections::BTreeSet;

use super::change::Change;
use super::other_suites::joined;
use super::proof::Proof;
use super::trials::Trials;
use super::{other_checks, runners, silenced};
use crate::model::{Check, Result, Sha, TestRun};

/// An earlier head on which tests failed.
pub struct FailedHead {
    pub tree: Sha,
    pub run: TestRun,
    /// Those of them that the builder wrote.
    pub own_failures: Vec<String>,
}

pub fn find(
    trials: &Trials,
    head_run: &TestRun,
    proof: &Proof,
    failing_run: Option<&(Sha, TestRun)>,
    failed_heads: &[FailedHead],
) -> Result<Vec<String>> {
    let base_run = trials.base_run;
    let change = trials.change;
    let first = failing_run.map(|(tree, run)| with_tests_left_out(change, head_run, tree, run)).transpose()?;
    let mut abandoned = silenced::abandoned(base_run, head_run, [&proof.run, &proof.again], first.as_ref());
    for FailedHead { tree, run, own_failures } in failed_heads {
        let earlier = with_tests_left_out(change, head_run, tree, &without_other_checks(trials, tree, run))?;
        let own_failures = Vec::from_iter(own_failures.iter().filter(|id| earlier.has_test(id)).cloned());
        abandoned.extend(silenced::given_up(base_run, head_run, &earlier, &own_failures));
    }
    Ok(abandoned)
}

/// A `run` of an earlier `tree`, less the tests of the checks that are no part of the head's run, and so seem missing there.
fn without_other_checks(trials: &Trials, tree: &Sha, run: &TestRun) -> TestRun {
    let project = trials.change.project;
    let mut run = run.clone();
    let apart = project.config.checks.keys().filter(|name| *name != Check::TEST && !trials.includes(name));
    for other in apart.filter_map(|name| other_checks::known(project, name, &trials.change.base.sha, tree)) {
        run.reports.values_mut().for_each(|report| report.tests.retain(|id, _| !other.has_test(id)));
    }
    run
}

/// A `run` of an earlier `tree`, with the head's tests from the files that were there already and that it did not reach.
/// None of those is the new name of a test that failed in it.
fn with_tests_left_out(change: &Change, head_run: &TestRun, tree: &Sha, run: &TestRun) -> Result<TestRun> {
    let mut paths = change.test_paths();
    let mut left_out = BTreeSet::new();
    // No ref holds a tree that dispatch has put together, so git may have pruned it.
    if !run.reports.is_empty() && change.project.git.resolve(&format!("{tree}^{{tree}}"))?.is_some() {
        let since = change.project.git.differences(tree, &change.head.tree)?;
        let since = BTreeSet::from_iter(since.iter().map(|file| file.path.as_str()));
        paths.retain(|path| !since.contains(path));
        for (path, text) in change.files(change.head, &paths)? {
            if runners::tests_in(run, path, &text).is_empty() {
                left_out.extend(runners::tests_in(head_run, path, &text));
            }
        }
    }

    let mut others = head_run.clone();
    others.reports.values_mut().for_each(|report| report.tests.retain(|id, _| left_out.contains(id)));
    Ok(joined(run, [&others].into_iter()))
}
