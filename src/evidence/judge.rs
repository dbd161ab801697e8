//! Compares runs of the test command. The run on the untouched base decides which reports can be relied on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::model::{
    Exit, Grade, HunkResult, Reporters, TestEvidence, TestOutcome, TestReport, TestRun, TestRunner, test_function,
    test_name,
};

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
pub(super) fn results(base: &TestRun, run: &TestRun) -> TestReport {
    let mut all = TestReport::default();
    readable(base, run).for_each(|(_, report)| all.merge(report.clone()));
    all.unfinished |= runners(base, base).iter().any(|runner| !run.reports.contains_key(runner));
    all
}

/// Why the tests do not count as passed on the head, whatever the exit code.
pub fn fault(base: &TestRun, head: &TestRun) -> Option<String> {
    let before = results(base, base);
    let now = results(base, head);
    let reporting = runners(base, head);
    // A test that always fails under a passing command belongs to a nested run, or is tolerated.
    let is_tolerated = |id: &str| base.exit == Exit::SUCCESS && before.has(id, TestOutcome::Failed);
    if let Some(id) = now.failed().find(|id| !is_tolerated(id)) {
        Some(format!("{id} failed"))
    } else if head.exit != Exit::SUCCESS {
        None
    } else if let Some((runner, _)) = readable(base, head).find(|(_, report)| report.unfinished) {
        Some(format!("{runner} ended before it had reported every test"))
    } else if let Some(runner) = runners(base, base).into_iter().find(|runner| !reporting.contains(runner)) {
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
    let had = passes_by_case(&before);
    let has = passes_by_case(&now);
    let is_lost = |id: &&String| {
        let is_missing = now.passes(id) < before.passes(id) && !now.has(id, TestOutcome::Failed);
        is_missing && (has.get(&case(id)) < had.get(&case(id)) || now.has(id, TestOutcome::Skipped))
    };
    TestEvidence {
        // A failing run may have stopped early, so a test that it lacks is not known to be lost.
        lost: if head.exit == Exit::SUCCESS { before.passed().filter(is_lost).cloned().collect() } else { Vec::new() },
        passed: now.passed().map(|id| now.passes(id)).sum(),
        passed_on_base: before.passed().map(|id| before.passes(id)).sum(),
        runners: runners(base, head),
        failure: failure(base, head),
        output: head.excerpt.clone(),
        ..TestEvidence::default()
    }
}

/// pytest names a parameter that has no short text by its position, as in `test[prices3-6]`. Adding a case renumbers
/// those after it, so this leaves the positions out.
fn case(id: &str) -> String {
    static POSITION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([a-z_])\d+\b").expect("a valid pattern"));
    id.split_once('[').map_or(id.into(), |(test, values)| format!("{test}[{}", POSITION.replace_all(values, "$1")))
}

fn passes_by_case(report: &TestReport) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    report.passed().for_each(|id| *counts.entry(case(id)).or_default() += report.passes(id));
    counts
}

fn by_function<'a>(ids: impl Iterator<Item = &'a String>) -> BTreeMap<&'a str, Vec<&'a String>> {
    let mut functions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    ids.for_each(|id| functions.entry(test_function(id)).or_default().push(id));
    functions
}

/// Parameters that differ between two runs of the same test files are random, so only their number can be compared.
pub fn forgive_generated_ids(lost: &mut Vec<String>, base: &TestRun, head: &TestRun, without: &TestRun) {
    let before = results(base, base);
    let now = results(base, head);
    let red = results(base, without);
    let [had, has, again] = [&before, &now, &red].map(|report| by_function(report.passed()));
    lost.retain(|id| match [&had, &has, &again].map(|functions| functions.get(test_function(id))) {
        [Some(had), Some(has), Some(again)] => has.len() < had.len() || has == again || again.contains(&id),
        _ => true,
    });
}

/// The tests that failed `without` the change, or in the `first` failing run, and that the head skips or lacks.
pub fn abandoned(base: &TestRun, head: &TestRun, without: &TestRun, first: Option<&TestRun>) -> Vec<String> {
    let now = results(base, head);
    let red = results(base, without);
    let has = by_function(now.passed());
    let mut abandoned = BTreeSet::new();
    for run in [without].into_iter().chain(first) {
        let earlier = results(base, run);
        let had = by_function(earlier.tests.keys().filter(|id| !earlier.has(id, TestOutcome::Skipped)));
        let cases = |functions: &BTreeMap<&str, Vec<_>>, id| functions.get(test_function(id)).map_or(0, Vec::len);
        let unmet = earlier.failed().filter(|id| now.passes(id) == 0 && !now.has(id, TestOutcome::Failed));
        let (skipped, mut missing): (Vec<_>, Vec<_>) = unmet.partition(|id| now.has(id, TestOutcome::Skipped));
        missing.retain(|id| cases(&has, id) < cases(&had, id));
        // A renamed test still fails without the change, under a name that the earlier run did not have.
        let renamed = red.failed().filter(|id| now.passes(id) > 0 && !had.contains_key(test_function(id))).count();
        let is_replaced = missing.len() <= renamed;
        abandoned.extend(skipped.into_iter().cloned());
        if !is_replaced {
            abandoned.extend(missing.into_iter().cloned());
        }
    }
    abandoned.into_iter().collect()
}

/// The base's code with the head's tests.
pub struct Without<'a> {
    pub run: &'a TestRun,
    /// Some tests sit in a module that the base lacks.
    pub has_new_modules: bool,
    /// The change edits a file that tells the test command what to run, and this run has the base's version of it.
    pub has_old_selection: bool,
    /// For each changed line of an existing test, the head's file up to that line.
    pub edits: &'a [String],
    /// The same for each place where lines were only added.
    pub additions: &'a [String],
    /// Any test may read a fixture, so each counts as edited.
    pub changes_only_fixtures: bool,
}

/// The grade, and the tests that fail without the change. The head must have passed.
pub fn grade(base: &TestRun, head: &TestRun, without: &Without) -> (Grade, Vec<String>) {
    let before = results(base, base);
    let now = results(base, head);
    let red = results(base, without.run);
    let named: Vec<String> = red.failed().filter(|id| now.passes(id) > 0).cloned().collect();
    if !named.is_empty() {
        return (Grade::Named, named);
    }
    // A load error or a crash counts only if it kept a new or edited test from running. Doctests stay with the code.
    // A runner with no report here was only cut off by `&&`. cargo reports the compile errors of nextest.
    let started = readable(base, head).filter(|(runner, _)| {
        without.run.reports.is_empty() || without.run.reports.contains_key(runner) || *runner == TestRunner::Nextest
    });
    let passed = started.flat_map(|(_, report)| report.passed());
    let absent: BTreeSet<&String> =
        passed.filter(|id| !red.tests.contains_key(*id) && !id.contains(".rs - ")).collect();
    let nearest = |text: &String| {
        let found = absent
            .iter()
            .filter_map(|id| Some((text.rfind(test_name(id))? + test_name(id).len(), test_name(id).len(), *id)));
        found.max().map(|(end, _, id)| (end, id))
    };
    let indent = |text: &str| text.lines().last().map_or(0, |line| line.len() - line.trim_start().len());
    let added_to = |text: &String| nearest(text).filter(|(end, _)| indent(text) > indent(&text[..*end]));
    let edited = without.edits.iter().filter_map(nearest).chain(without.additions.iter().filter_map(added_to));
    let edited: Vec<&String> = edited.map(|(_, id)| id).collect();
    let is_new_or_edited =
        |id: &&&String| before.passes(id) == 0 || without.changes_only_fixtures || edited.contains(id);
    let kept_out: Vec<String> = absent.iter().filter(is_new_or_edited).map(|id| id.to_string()).collect();

    // A setup that also fails on the untouched base says nothing about the tests.
    let has_failed = without.run.exit != Exit::SUCCESS && !(base.setup_failed && without.run.setup_failed);
    let cannot_load = has_failed && !red.load_errors.is_empty();
    let has_crashed = readable(base, without.run).any(|(runner, report)| {
        report.unfinished
            || report.tests.is_empty() && head.reports.get(&runner).is_some_and(|all| !all.tests.is_empty())
    });
    // With no name, nothing else shows that what failed here still runs on the head.
    let also_runs_on_head = if has_crashed { !kept_out.is_empty() } else { !without.has_old_selection };
    if (cannot_load || without.has_new_modules) && !kept_out.is_empty() {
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

/// `run` is the head with one hunk reverted.
pub fn hunk_result(base: &TestRun, run: &TestRun) -> HunkResult {
    let reverted = results(base, run);
    match run.exit {
        _ if reverted.failed().next().is_some() && failure(base, run).is_some() => HunkResult::Noticed,
        Exit::TimedOut => HunkResult::Timeout,
        _ if failure(base, run).is_none() => HunkResult::Unnoticed,
        _ if !reverted.load_errors.is_empty() || reverted.unfinished && run.reports.is_empty() => {
            HunkResult::DoesNotBuild
        }
        _ => HunkResult::Noticed,
    }
}
