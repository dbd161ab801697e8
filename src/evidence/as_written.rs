//! Runs the base's tests, as they are written on the base, against the new code. That shows what an edit of a test, a
//! mock or a snapshot would otherwise hide.

use std::collections::BTreeSet;

use super::change::{Change, WrittenTests};
use super::code_diff::{self, Code};
use super::code_hunk::CodeHunk;
use super::packages::translate;
use super::trials::{Trial, Trials};
use super::{judge, proof, split};
use crate::model::{AsWritten, Commit, Exit, Result, Selection, TestReport, TestRun, test_name};
use crate::render::excerpt;

const WHAT: &str = "as they are written on the base";

#[derive(Default)]
pub struct Observed {
    pub result: AsWritten,
    /// The tests that passed or failed.
    pub ran: BTreeSet<String>,
}

impl Observed {
    fn new(result: AsWritten, report: &TestReport) -> Self {
        Self { result, ran: report.passed().chain(report.failed()).cloned().collect() }
    }
}

/// `old` and `new` are the tests of the changed files on the base and on the head. None if nothing has changed that the
/// base's tests could use.
pub fn observe(trials: &mut Trials, old: &WrittenTests, new: &WrittenTests) -> Result<Option<Observed>> {
    let change = trials.change;
    let has_names = change.named_run.is_some();
    // Without names, a new fixture cannot be told from a new test.
    let only_adds_tests = |path: &&str| change.is_new(path) && (!has_names || new.paths.iter().any(|own| own == path));
    let mut touched = change.test_paths();
    touched.retain(|path| !only_adds_tests(path));
    if touched.is_empty() || trials.base_run.reports.is_empty() && trials.base_run.exit != Exit::SUCCESS {
        return Ok(None);
    }

    let is_own = |path: &&str| old.paths.iter().chain(&new.paths).any(|own| own == path);
    // A failing base may have tests that it never named, and only a whole run's exit code speaks for those.
    let is_selected = trials.can_select && trials.base_run.exit == Exit::SUCCESS && touched.iter().all(is_own);
    if is_selected && old.paths.is_empty() {
        return Ok(None);
    }
    let commit = change.with_old_tests()?;
    let is_selected = is_selected && !edits_what_others_use(change, &commit, old)?;
    let mut found = run(trials, &commit, if is_selected { Some(old) } else { None })?;
    let failed_on_base = judge::failed_tests(trials.base_run, trials.base_run);
    found.result.failed_on_base =
        found.result.failed.iter().filter(|id| failed_on_base.binary_search(id).is_ok()).count();
    let others = Vec::from_iter(touched.iter().copied().filter(|path| !is_own(path)));
    let has_check_without_names = change.project.config.checks.len() > 1 + trials.other_suites.len();
    if has_check_without_names && !others.is_empty() {
        found.result.unnamed = split::files_of_tests(&others)?.into_iter().map(String::from).collect();
        if found.result.error.is_none() {
            found.result.error = failure_of_unnamed_tests(trials, &commit)?;
        }
    }
    found.result.paths = touched.into_iter().map(String::from).collect();
    Ok(Some(found))
}

/// A file in which no test has a name may belong to a check that gives only its exit code.
fn failure_of_unnamed_tests(trials: &mut Trials, commit: &Commit) -> Result<Option<String>> {
    let named = trials.other_suites.iter().map(|suite| suite.check.clone()).collect();
    let failed = proof::check_that_fails_only(trials, Trial::new(WHAT, commit, &Selection::All), named)?;
    Ok(failed.map(|(name, output)| format!("check `{name}` fails: {}", excerpt::headline(&output))))
}

/// A file with tests may also hold a helper or a base class. `commit` has the `old` tests.
fn edits_what_others_use(change: &Change, commit: &Commit, old: &WrittenTests) -> Result<bool> {
    let names = old.ids.iter().map(|id| test_name(id)).collect();
    let paths = Vec::from_iter(old.paths.iter().map(String::as_str));
    let mut versions = change.files(commit, &paths)?.into_iter().zip(change.files(change.head, &paths)?);
    Ok(versions.any(|((path, old), (_, new))| may_affect_others(path, &old, &new, &names)))
}

/// Whether tests in other files could run differently with the `new` version of a test file. They cannot if it only has
/// more imports, more tests and helpers, or more lines in its `tests`.
pub fn may_affect_others(path: &str, old: &str, new: &str, tests: &BTreeSet<&str>) -> bool {
    let new = Code::new(path, new, &[]);
    let is_in_helper = |line| new.source.function_around(line).is_some_and(|name| !tests.contains(name));
    let is_local = |hunk: &CodeHunk| hunk.is_inert || hunk.only_adds() && !is_in_helper(hunk.line);
    !code_diff::between(path, &Code::new(path, old, &[]), &new).iter().all(is_local)
}

/// The whole suite, unless the `wanted` tests can be run alone.
fn run(trials: &mut Trials, commit: &Commit, wanted: Option<&WrittenTests>) -> Result<Observed> {
    if commit.tree == trials.change.base.tree {
        let base = trials.base_run;
        return Ok(Observed::new(judge::as_written(base, base, None), &judge::results(base, base)));
    }
    if let Some(WrittenTests { paths, ids }) = wanted {
        let found = run_twice(trials, commit, &Selection::Files(paths.clone()), Some(ids))?;
        if found.result.not_run == 0 || found.result.error.is_some() {
            return Ok(found);
        }
    }
    run_twice(trials, commit, &Selection::All, None)
}

/// Only what fails twice is reported.
fn run_twice(trials: &mut Trials, commit: &Commit, only: &Selection, wanted: Option<&[String]>) -> Result<Observed> {
    let base = trials.base_run;
    // Tests that can be selected by their files are read from those files, and not from something that setup builds.
    let set_up_for = if *only == Selection::All { commit } else { trials.change.head };
    let trial = Trial { set_up_for, ..Trial::new(WHAT, commit, only) };
    let run = run_past_failures(trials, trial, wanted)?;
    let mut result = judge::as_written(base, &run, wanted);
    if !result.failed.is_empty() {
        let failed = Selection::Tests(result.failed.clone());
        let only = if trials.can_select && *only != Selection::All { &failed } else { only };
        let again = judge::results(base, &run_past_failures(trials, Trial { only, ..trial }, Some(&result.failed))?);
        result.failed.retain(|id| again.passes(id) == 0);
    }

    let results = judge::results(base, &run);
    let results = translate(results.clone(), &results, &judge::results(base, base));
    Ok(Observed::new(result, &results))
}

/// A command may stop at its first failure, as cargo does. The `wanted` tests that it did not reach then get a run of
/// their own.
fn run_past_failures(trials: &mut Trials, trial: Trial, wanted: Option<&[String]>) -> Result<TestRun> {
    let base = trials.base_run;
    let mut run = trials.run(trial)?;
    if !trials.can_select || judge::failed_tests(base, &run).is_empty() {
        return Ok(run);
    }
    let rest = judge::not_reached(&judge::results(base, base), &judge::results(base, &run), wanted);
    if !rest.is_empty() {
        for (runner, mut report) in trials.run(Trial { only: &Selection::Tests(rest.clone()), ..trial })?.reports {
            // A runner may run more, and a test with a generated name would then count twice.
            report.tests.retain(|id, _| rest.binary_search(id).is_ok());
            run.reports.entry(runner).or_default().merge(report);
        }
    }
    Ok(run)
}
