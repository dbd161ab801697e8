//! Compares runs of the test command. The run on the untouched base decides which reports can be relied on.

use std::collections::BTreeSet;

use super::packages::translate;
use super::tables::replaced_cases;
use crate::model::{
    AsWritten, Exit, Grade, HunkResult, Reporters, TestEvidence, TestOutcome, TestReport, TestRun, TestRunner,
    test_function,
};
use crate::render::excerpt;

/// What to try after this run on the base, in case dispatch's reporters are what made it fail.
pub fn other_reporters(run: &TestRun, output: &str) -> Option<Reporters> {
    let is_explained = run.reports.values().any(|report| report.failed().next().is_some());
    match run.reporters {
        _ if matches!(run.exit, Exit::SUCCESS | Exit::TimedOut | Exit::PAUSE | Exit::NOT_FOUND) || is_explained => None,
        Reporters::All if output.contains("--test-reporter-destination") => Some(Reporters::BesideOwn),
        Reporters::All | Reporters::BesideOwn => Some(Reporters::Off),
        Reporters::Off => None,
    }
}

/// A report that is unfinished even on the base is one that dispatch cannot read in this project.
fn readable<'a>(base: &'a TestRun, run: &'a TestRun) -> impl Iterator<Item = (TestRunner, &'a TestReport)> {
    let is_broken = |report: &TestReport| report.unfinished && (base.exit == Exit::SUCCESS || report.tests.is_empty());
    let reports = run.reports.iter().map(|(runner, report)| (*runner, report));
    reports.filter(move |(runner, _)| !base.reports.get(runner).is_some_and(is_broken))
}

/// The runners that named a passing test.
pub fn runners(base: &TestRun, run: &TestRun) -> Vec<TestRunner> {
    readable(base, run).filter(|(_, report)| report.passed().next().is_some()).map(|(runner, _)| runner).collect()
}

/// All readable results of `run`. They are unfinished if a runner of the base is missing.
pub fn results(base: &TestRun, run: &TestRun) -> TestReport {
    let mut all = TestReport::default();
    readable(base, run).for_each(|(_, report)| all.merge(report.clone()));
    all.unfinished |= runners(base, base).iter().any(|runner| !run.reports.contains_key(runner));
    all
}

/// In order. A test that always fails under a passing command belongs to a nested run, or is tolerated.
pub fn failed_tests(base: &TestRun, run: &TestRun) -> Vec<String> {
    let is_tolerated =
        |id: &str| base.exit == Exit::SUCCESS && base.reports.values().any(|it| it.has(id, TestOutcome::Failed));
    let failed = readable(base, run).flat_map(|(_, report)| report.failed()).filter(|id| !is_tolerated(id));
    BTreeSet::from_iter(failed).into_iter().cloned().collect()
}

/// Those that do not fail on the `head` too.
pub fn newly_failed(base: &TestRun, head: &TestRun, run: &TestRun) -> Vec<String> {
    let mut failed = failed_tests(base, run);
    failed.retain(|id| !head.reports.values().any(|report| report.has(id, TestOutcome::Failed)));
    failed
}

/// Whether a test failed or could not be loaded. That is all that a selected run can show.
pub fn names_a_failure(base: &TestRun, run: &TestRun) -> bool {
    !failed_tests(base, run).is_empty() || run.exit != Exit::SUCCESS && load_error(run).is_some()
}

pub fn has_finished(run: &TestRun) -> bool {
    let is_whole = |report: &TestReport| !report.unfinished && report.load_errors.is_empty();
    !run.setup_failed && matches!(run.exit, Exit::Code(_)) && run.reports.values().all(is_whole)
}

/// Whether the `wanted` tests did in a `selected` run of the head what they did in the `whole` one.
pub fn repeats(base: &TestRun, whole: &TestRun, selected: &TestRun, wanted: &[String]) -> bool {
    let all = results(base, whole);
    let some = results(base, selected);
    let passed: Vec<&String> = wanted.iter().filter(|id| all.passes(id) > 0).collect();
    let absent = passed.iter().filter(|id| some.passes(id) == 0).count();
    failed_tests(base, selected).is_empty() && absent <= unknown_to(&all, &some)
}

/// How many tests ran under an id that `known` lacks, as those with generated names do.
fn unknown_to(known: &TestReport, run: &TestReport) -> usize {
    run.passed().chain(run.failed()).filter(|id| !known.tests.contains_key(*id)).count()
}

/// Whether one of the tests that `failed`, which are in order, fails in `run` too.
pub fn fails_again(base: &TestRun, failed: &[String], run: &TestRun) -> bool {
    failed_tests(base, run).iter().any(|id| failed.binary_search(id).is_ok())
}

/// Whether all that failed in `run` had failed `earlier`.
pub fn fails_alike(base: &TestRun, earlier: &TestRun, run: &TestRun) -> bool {
    let before = failed_tests(base, earlier);
    let now = failed_tests(base, run);
    earlier.exit != Exit::SUCCESS
        && earlier.setup_failed == run.setup_failed
        && load_error(earlier).is_some() == load_error(run).is_some()
        && before.is_empty() == now.is_empty()
        && now.iter().all(|id| before.binary_search(id).is_ok())
}

/// What two results of [`grade`] agree on, and the tests that failed only once.
pub fn twice(first: (Grade, Vec<String>), second: (Grade, Vec<String>)) -> (Grade, Vec<String>, Vec<String>) {
    let (grade, ids) = first;
    let again = if second.0 == grade { BTreeSet::from_iter(second.1) } else { BTreeSet::new() };
    let (both, once): (Vec<String>, Vec<String>) = ids.into_iter().partition(|id| again.contains(id));
    let holds = second.0 == grade && (grade == Grade::ExitCode || !both.is_empty());
    (if holds { grade } else { Grade::None }, both, if grade == Grade::Named { once } else { Vec::new() })
}

/// `run` is of the base's tests on the new code, and was for the `wanted` ones or for all.
pub fn as_written(base: &TestRun, run: &TestRun, wanted: Option<&[String]>) -> AsWritten {
    let before = results(base, base);
    let now = results(base, run);
    let not_run = not_reached(&before, &now, wanted).len().saturating_sub(unknown_to(&before, &now));

    let failed = failed_tests(base, run);
    // Otherwise the names tell: a test that crashes or does not load has passed on the base, and has not run now.
    let exit_counts = run.exit != Exit::SUCCESS && (before.tests.is_empty() || base.exit != Exit::SUCCESS);
    let error = match load_error(run) {
        Some(error) if not_run > 0 || exit_counts => Some(error.clone()),
        _ if exit_counts && failed.is_empty() && readable(base, run).any(|(_, report)| report.unfinished) => {
            Some(format!("the test command {} before it had reported every test", run.exit))
        }
        _ if run.setup_failed || exit_counts && failed.is_empty() => Some(excerpt::headline(&run.excerpt)),
        _ => None,
    };
    AsWritten { failed, not_run, error, ..AsWritten::default() }
}

/// Those of the `wanted` tests, or of all, that passed `before` and neither pass nor fail `now`.
pub fn not_reached(before: &TestReport, now: &TestReport, wanted: Option<&[String]>) -> Vec<String> {
    let is_wanted = |id: &&String| wanted.is_none_or(|wanted| wanted.binary_search(id).is_ok());
    let has_run = |id: &&String| now.passes(id) > 0 || now.has(id, TestOutcome::Failed);
    before.passed().filter(is_wanted).filter(|id| !has_run(id)).cloned().collect()
}

/// Why the tests fail although their command exited 0.
pub fn hidden_fault(base: &TestRun, head: &TestRun) -> Option<String> {
    if head.exit == Exit::SUCCESS { fault(base, head) } else { None }
}

/// Why the tests do not count as passed on the head, whatever the exit code.
pub fn fault(base: &TestRun, head: &TestRun) -> Option<String> {
    let before = results(base, base);
    let now = results(base, head);
    let reporting = runners(base, head);
    if let Some(id) = failed_tests(base, head).first() {
        Some(format!("{id} failed"))
    } else if head.exit != Exit::SUCCESS {
        None
    } else if let Some((runner, _)) = readable(base, head).find(|(_, report)| report.unfinished) {
        Some(format!("{runner} ended before it had reported every test"))
    } else if reporting.is_empty()
        && let Some(runner) = runners(base, base).first()
    {
        Some(format!("{runner} reported no passing test, although it did on the base"))
    } else {
        if !before.load_errors.is_empty() {
            return None;
        }
        let error = now.load_errors.first()?;
        Some(format!("some tests could not be loaded: {error}"))
    }
}

/// Why the test check fails on the head, if it does.
pub fn failure(base: &TestRun, head: &TestRun) -> Option<String> {
    match (head.exit, fault(base, head)) {
        (Exit::SUCCESS, None) => None,
        (Exit::SUCCESS, Some(fault)) => Some(format!("the test command exited 0, but {fault}")),
        (exit, Some(fault)) => Some(format!("the test command {exit}, and {fault}")),
        (exit, None) => Some(format!("the test command {exit}")),
    }
}

/// All that the base and the head show. The grade needs a third run: see [`grade`].
pub fn compare(base: &TestRun, head: &TestRun) -> TestEvidence {
    let before = results(base, base);
    let now = results(base, head);
    TestEvidence {
        passed: now.passed().map(|id| now.passes(id)).sum(),
        passed_on_base: before.passed().map(|id| before.passes(id)).sum(),
        runners: runners(base, head),
        failure: failure(base, head),
        output: head.excerpt.clone(),
        ..TestEvidence::default()
    }
}

/// The base's code with the head's tests.
pub struct Without<'a> {
    pub run: &'a TestRun,
    /// Of the same files.
    pub other_run: &'a TestRun,
    /// Some tests sit in a module or on an item that the base lacks.
    pub has_tests_of_new_items: bool,
    /// The change edits a file that tells the test command what to run, and this run has the base's version of it.
    pub has_old_selection: bool,
    /// The existing tests whose lines have changed.
    pub edited: &'a BTreeSet<String>,
    /// Any test may read a fixture, so each counts as edited.
    pub changes_only_fixtures: bool,
}

/// The grade, and the tests that fail without the change. The head must have passed.
pub fn grade(base: &TestRun, head: &TestRun, without: &Without) -> (Grade, Vec<String>) {
    let before = results(base, base);
    let now = results(base, head);
    let red = translate(results(base, without.run), &before, &now);
    let mut named: Vec<String> = red.failed().filter(|id| now.passes(id) > 0).cloned().collect();
    if named.is_empty() {
        // A case with a generated id is gone in every other run. Any other has been dropped, not fixed.
        let other = results(base, without.other_run);
        let generated = replaced_cases(&red, &now).into_iter().filter(|id| !other.tests.contains_key(*id));
        named.extend(generated.map(|id| test_function(id).to_owned()));
        named.dedup();
    }
    if !named.is_empty() {
        return (Grade::Named, named);
    }
    // A load error or a crash counts only if it kept a new or edited test from running.
    // A runner with no report here was only cut off by `&&`. cargo reports the compile errors of nextest.
    let started = readable(base, head).filter(|(runner, _)| {
        without.run.reports.is_empty() || without.run.reports.contains_key(runner) || *runner == TestRunner::Nextest
    });
    let passed = started.flat_map(|(_, report)| report.passed());
    let absent: BTreeSet<&String> = passed.filter(|id| !red.tests.contains_key(*id)).collect();
    let is_new_or_edited =
        |id: &&String| before.passes(id) == 0 || without.changes_only_fixtures || without.edited.contains(*id);
    let kept_out: Vec<String> = absent.into_iter().filter(is_new_or_edited).cloned().collect();

    // A setup that also fails on the untouched base says nothing about the tests.
    let has_failed = without.run.exit != Exit::SUCCESS && !(base.setup_failed && without.run.setup_failed);
    let cannot_load = has_failed && !red.load_errors.is_empty();
    let has_crashed = readable(base, without.run).any(|(runner, report)| {
        report.unfinished
            || report.tests.is_empty() && head.reports.get(&runner).is_some_and(|all| !all.tests.is_empty())
    });
    // With no name, nothing else shows that what failed here still runs on the head.
    let also_runs_on_head = if has_crashed { !kept_out.is_empty() } else { !without.has_old_selection };
    if (cannot_load || without.has_tests_of_new_items) && !kept_out.is_empty() {
        (Grade::LoadError, kept_out)
    } else if has_failed && !cannot_load && red.failed().next().is_none() && also_runs_on_head {
        (Grade::ExitCode, Vec::new())
    } else {
        (Grade::None, Vec::new())
    }
}

pub fn load_error(run: &TestRun) -> Option<&String> {
    run.reports.values().find_map(|report| report.load_errors.first())
}

/// `run` is the `head` with one hunk reverted. Where tests have names, only one of them can notice that.
pub fn hunk_result(base: &TestRun, head: &TestRun, run: &TestRun) -> HunkResult {
    let reverted = results(base, run);
    if !newly_failed(base, head, run).is_empty() {
        HunkResult::Noticed
    } else if run.exit == Exit::TimedOut {
        HunkResult::Timeout
    } else if failure(base, run).is_none() {
        HunkResult::Unnoticed
    } else if run.setup_failed || reverted.unfinished || !reverted.load_errors.is_empty() {
        HunkResult::DoesNotBuild
    } else if runners(base, head).is_empty() {
        HunkResult::Noticed
    } else if reverted.passed().next().is_some() {
        HunkResult::Unnoticed
    } else {
        HunkResult::DoesNotBuild
    }
}

/// `run` is the `base` with some code removed. Whether that broke the build, or a test that passes on the `head`.
pub fn needs_removed_code(base: &TestRun, head: &TestRun, run: &TestRun) -> bool {
    let failed = newly_failed(base, base, run);
    if failed.is_empty() {
        let is_broken = load_error(run).is_some() || runners(base, base).is_empty();
        return is_broken && !run.setup_failed && matches!(run.exit, Exit::Code(1..));
    }
    let now = results(base, head);
    failed.iter().any(|id| now.passes(id) > 0)
}
