//! Finds the tests that a failing run of the base never reached. Many commands stop at their first failure, and a change
//! could then delete or skip any later test unseen.

use std::collections::BTreeSet;

use super::run_logs::RunLogs;
use super::{judge, runners, suite};
use crate::checks::Open;
use crate::config::Config;
use crate::model::{Commit, Exit, Result, TestOutcome, TestReport, TestRun, test_function};

/// Each may get past only one more failure.
const MOST_RUNS: usize = 10;

pub struct WholeBase {
    /// The first run, with the results that only later ones gave.
    pub run: TestRun,
    /// Whether that holds every test of the base.
    pub is_complete: bool,
}

/// `first` is the failing run of the `base`, and `head` a passing one.
pub fn complete(
    config: &Config,
    base: &Commit,
    [first, head]: [&TestRun; 2],
    open: Open,
    logs: &mut RunLogs,
) -> Result<WholeBase> {
    let mut whole = WholeBase { run: first.clone(), is_complete: false };
    if !runners::can_select(first) {
        return Ok(whole);
    }

    let mut config = config.clone();
    let mut previous = first.clone();
    let mut generated = BTreeSet::new();
    for _ in 0..MOST_RUNS {
        // Each run has other ids for tests with generated names, so an id counts only once a second run has it.
        let unconfirmed = BTreeSet::from_iter(ids(&previous).filter(|id| !whole.run.has_test(id)));
        let mut obstacles = obstacles(&previous);
        obstacles.extend(generated.iter().cloned());
        obstacles.retain(|entry| !config.evidence.known_failures.contains(entry) && !unconfirmed.contains(entry));
        let is_repeat = obstacles.is_empty();
        if is_repeat && unconfirmed.is_empty() {
            break;
        }
        config.evidence.known_failures.extend(obstacles);

        let log = logs.announce("the tests on the base, without those that fail".into());
        let (run, _) = suite::set_up_and_run(&open(base.clone())?, &config, Some(first), &log)?;
        whole.is_complete = run.exit == Exit::SUCCESS && generated.is_empty();

        let known = ids(&whole.run).count();
        add_unseen(&mut whole.run, &run, |id| head.has_test(id) || previous.has_test(id));
        if is_repeat && ids(&whole.run).count() == known {
            // A case that fails under another id each time can only be left out with its whole test.
            let more = tests_with_new_failures(&previous, &run);
            if more.is_subset(&generated) {
                break;
            }
            generated.extend(more);
        }
        previous = run;
    }
    whole.is_complete &= judge::load_error(&whole.run).is_none();
    Ok(whole)
}

fn ids(run: &TestRun) -> impl Iterator<Item = &String> {
    run.reports.values().flat_map(|report| report.tests.keys())
}

fn tests_with_new_failures(previous: &TestRun, run: &TestRun) -> BTreeSet<String> {
    let failed = run.reports.values().flat_map(TestReport::failed);
    let cases = failed.filter(|id| !previous.has_test(id) && test_function(id) != *id);
    cases.map(|id| test_function(id).into()).collect()
}

/// What to leave out. A test that fails along with its subtest stays, so that its other subtests run.
fn obstacles(run: &TestRun) -> BTreeSet<String> {
    let all = runners::to_leave_out(run);
    let has_subtest = |id: &String| {
        let starts = [format!("{id}/"), format!("{id} > ")];
        starts.iter().any(|start| all.range(start.clone()..).next().is_some_and(|other| other.starts_with(start)))
    };
    all.iter().filter(|id| !has_subtest(id)).cloned().collect()
}

fn add_unseen(whole: &mut TestRun, later: &TestRun, is_stable: impl Fn(&str) -> bool) {
    for (runner, report) in &later.reports {
        let known = whole.reports.entry(*runner).or_default();
        known.load_errors.extend(report.load_errors.iter().cloned());
        known.marked_skip.extend(report.marked_skip.iter().cloned());
        known.examples.extend(report.examples.clone());
        for (id, outcomes) in report.tests.iter().filter(|(id, _)| is_stable(id)) {
            known.tests.entry(id.clone()).or_insert_with(|| outcomes.clone());
        }
    }
}

/// The run as it should have been. The head has to keep a test that fails on the base, like one that passes.
pub fn as_if_fixed(base: &TestRun) -> TestRun {
    let mut fixed = base.clone();
    if base.exit != Exit::SUCCESS {
        for TestReport { tests, marked_skip, .. } in fixed.reports.values_mut() {
            // One test may report a pass, and then a failure of its teardown.
            for (id, outcomes) in tests.iter_mut().filter(|(_, outcomes)| outcomes.contains(&TestOutcome::Failed)) {
                *outcomes = vec![if marked_skip.contains(id) { TestOutcome::Skipped } else { TestOutcome::Passed }];
            }
        }
    }
    fixed
}
