//! Looks for the failure that the builder's test should cause, the cheapest run first.

use std::iter::once;

use crate::context::Job;
use crate::evidence::edited::edited;
use crate::evidence::trials::{Trial, Trials};
use crate::evidence::{judge, known_failures, other_checks, proof, runners};
use crate::model::{Check, CheckRun, Commit, Exit, Place, Result, Selection, Sha, TestRun};
use crate::steps::{base, check, clean, commit, test_runs, trials};

pub enum Failure {
    /// On the head. It may be setup that failed.
    Check(CheckRun),
    /// The head has a fix too, and its tests fail on this tree, which lacks that.
    WithoutFix(Sha),
}

pub fn find(job: &mut Job) -> Result<Option<Failure>> {
    let base = base::test_run(job)?;
    if runners::can_select(&base) {
        let paths = trials::with(job, &base, "test", |trials| {
            Ok(trials.change.test_paths().into_iter().map(String::from).collect())
        })?;
        let only = Selection::Files(paths);
        if let Some(failure) = of_test_check(job, &base, &only)? {
            return Ok(Some(failure));
        }
        if let Some(failure) = of_other_suites(job, &base, &only)? {
            return Ok(Some(failure));
        }
    }

    if let Some(failure) = of_test_check(job, &base, &Selection::All)? {
        return Ok(Some(failure));
    }
    match of_other_checks(job, &base)? {
        None => of_known_failures(job),
        failure => Ok(failure),
    }
}

fn of_test_check(job: &mut Job, base: &TestRun, only: &Selection) -> Result<Option<Failure>> {
    let (check, run) = run_on_head(job, Check::TEST, only)?;
    let Some(run) = run else { return Ok(Some(Failure::Check(check))) };
    let has_failed = !check.is_green() && (*only == Selection::All || judge::names_a_failure(base, &run));
    if has_failed && !fails_only_old_tests(base, &run) {
        return Ok(Some(Failure::Check(check)));
    }
    let failed = if has_failed { failing_again(job, base, &run, only)? } else { Vec::new() };

    let look = |trials: &mut Trials| before_fix(trials, only, &failed);
    if let Some((tree, run)) = trials::with(job, base, "without-fix", look)? {
        test_runs::remember_failing(job, &tree, &run)?;
        return Ok(Some(Failure::WithoutFix(tree)));
    }
    Ok((!failed.is_empty()).then_some(Failure::Check(check)))
}

/// A new test that another check runs needs no whole run either. An old one may be flaky, which a whole run sorts out.
fn of_other_suites(job: &mut Job, base: &TestRun, only: &Selection) -> Result<Option<Failure>> {
    let suites = other_checks::selectable(job.project);
    let has_code = |trials: &mut Trials| Ok(trials.change.without_code()?.tree != trials.change.head.tree);
    // A build cache would replay a pass of only these tests as the verdict on that code.
    if suites.is_empty() || trials::with(job, base, "test", has_code)? {
        return Ok(None);
    }
    for (name, usual) in suites {
        let (check, run) = run_on_head(job, name, only)?;
        let fails_new_test = |run: TestRun| judge::names_a_failure(&usual, &run) && !fails_only_old_tests(&usual, &run);
        if !check.is_green() && run.is_none_or(fails_new_test) {
            return Ok(Some(Failure::Check(check)));
        }
    }
    Ok(None)
}

/// The issue may be to fix one of these. If it is not, the evidence will show that no test fails without the change.
pub fn of_known_failures(job: &mut Job) -> Result<Option<Failure>> {
    if job.project.config.evidence.known_failures.is_empty() {
        return Ok(None);
    }
    for name in once(Check::TEST).chain(other_checks::selectable(job.project).into_keys()) {
        if let Some(failure) = of_known_failures_in(job, name)? {
            return Ok(Some(failure));
        }
    }
    Ok(None)
}

fn of_known_failures_in(job: &mut Job, name: &str) -> Result<Option<Failure>> {
    let base = base::test_run(job)?;
    let (check, run) = run_on_head(job, name, &Selection::KnownFailures)?;
    let Some(run) = run else { return Ok(Some(Failure::Check(check))) };

    if let Some((tree, run)) = trials::with(job, &base, "without-fix", |trials| known_failures::fixed_by(trials, &run))?
    {
        test_runs::remember_failing(job, &tree, &run)?;
        return Ok(Some(Failure::WithoutFix(tree)));
    }
    let is_its_test = trials::with(job, &base, "test", |trials| known_failures::may_be_its_test(trials, &run))?;
    Ok((is_its_test && judge::names_a_failure(&base, &run)).then_some(Failure::Check(check)))
}

/// The tests have no results if it is setup that failed.
fn run_on_head(job: &mut Job, name: &str, only: &Selection) -> Result<(CheckRun, Option<TestRun>)> {
    let check = check::at_head(job, name, &job.project.config.checks[name], Place::TestCommit);
    let check = clean::run(job, check, only)?;
    let run = if check.check.name == Check::SETUP { None } else { test_runs::failing(job, &check.check.commit.tree) };
    Ok((check, run))
}

fn fails_only_old_tests(base: &TestRun, run: &TestRun) -> bool {
    let failed = judge::failed_tests(base, run);
    !failed.is_empty() && failed.iter().all(|id| base.has_test(id)) && judge::load_error(run).is_none()
}

/// The failed tests of this `run` that do not pass in a second one. The others are flaky.
fn failing_again(job: &mut Job, base: &TestRun, run: &TestRun, only: &Selection) -> Result<Vec<String>> {
    let failed = judge::failed_tests(base, run);
    let (_, Some(again)) = run_on_head(job, Check::TEST, only)? else { return Ok(failed) };
    let again = judge::results(base, &again);
    let (flaky, failed) = failed.into_iter().partition(|id| again.passes(id) > 0);
    test_runs::record_flaky(job, flaky)?;
    Ok(failed)
}

/// The tree, and the run that failed on it.
fn without_fix(trials: &mut Trials, only: &Selection) -> Result<Option<(Sha, TestRun)>> {
    let change = trials.change;
    let without = change.without_code()?;
    // The tests of a new module or item cannot exist without its code.
    if !change.split.with_new_items.is_empty() {
        return Ok(Some((without.tree, trials.base_run.clone())));
    }
    if without.tree == change.head.tree || without.tree == change.base.tree {
        return Ok(None);
    }

    if let Some(run) = failing_run(trials, &without, only)? {
        return Ok(Some((without.tree, run)));
    }
    let Some(without) = change.with_new_settings(&without)? else { return Ok(None) };
    Ok(failing_run(trials, &without, only)?.map(|run| (without.tree, run)))
}

fn failing_run(trials: &mut Trials, without: &Commit, only: &Selection) -> Result<Option<TestRun>> {
    if *only == Selection::All {
        let run = proof::whole_run(trials, without)?;
        return Ok((run.exit != Exit::SUCCESS).then_some(run));
    }
    let run = trials.run(Trial::new("without the fix", without, only))?;
    Ok(judge::names_a_failure(trials.base_run, &run).then_some(run))
}

/// Like `without_fix`, unless the old tests that have `failed` on the head are the builder's test. They are not if it
/// has left them alone, and only its fix breaks them.
fn before_fix(trials: &mut Trials, only: &Selection, failed: &[String]) -> Result<Option<(Sha, TestRun)>> {
    let base = trials.base_run;
    if !failed.is_empty() && !edited(failed.iter(), &trials.change.edits()?).is_empty() {
        return Ok(None);
    }
    Ok(without_fix(trials, only)?.filter(|(_, run)| !judge::fails_again(base, failed, run)))
}

/// A test may be one for the type checker, for example.
fn of_other_checks(job: &mut Job, base: &TestRun) -> Result<Option<Failure>> {
    let checks = job.project.config.checks();
    if checks.len() == 1 {
        return Ok(None);
    }
    for (name, command) in checks.into_iter().filter(|(name, _)| *name != Check::TEST) {
        // What is remembered of it may be a run of only some tests.
        let run = clean::run(job, check::at_head(job, name, command, Place::TestCommit), &Selection::All)?;
        // A formatter fails when it has changed a file, which says nothing about the test.
        let has_fixed_it = clean::is_for_checks(job)? && commit::tree_after_checks(job)?.is_some();
        if !run.is_green() && !has_fixed_it {
            return Ok(Some(Failure::Check(run)));
        }
    }

    trials::with(job, base, "without-fix", |trials| {
        let without = trials.change.without_code()?;
        Ok(proof::by_other_check(trials, &without)?.map(|_| Failure::WithoutFix(without.tree)))
    })
}
