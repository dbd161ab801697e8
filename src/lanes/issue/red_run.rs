//! Looks for the failure that the builder's test should cause, the cheapest run first.

use crate::context::Job;
use crate::evidence::trials::{Trial, Trials};
use crate::evidence::{judge, proof, runners};
use crate::model::{Check, CheckRun, Exit, Place, Result, Selection, Sha, TestRun};
use crate::steps::{base, check, clean, test_runs, trials};

pub enum Failure {
    /// On the head. It may be setup that failed.
    Check(CheckRun),
    /// The head has a fix too, and its tests fail on this tree, which lacks that.
    WithoutFix(Sha),
}

pub fn find(job: &mut Job) -> Result<Option<Failure>> {
    let base = base::test_run(job)?;
    let mut selections = vec![Selection::All];
    if runners::can_select(&base) {
        let paths = trials::with(job, &base, "test", |trials| {
            Ok(trials.change.test_paths().into_iter().map(String::from).collect())
        })?;
        selections.insert(0, Selection::Files(paths));
    }

    for only in &selections {
        if let Some(failure) = on_head(job, &base, only)? {
            return Ok(Some(failure));
        }
        if let Some((tree, run)) = trials::with(job, &base, "without-fix", |trials| without_fix(trials, only))? {
            test_runs::remember_failing(job, &tree, &run)?;
            return Ok(Some(Failure::WithoutFix(tree)));
        }
    }
    match of_other_checks(job, &base)? {
        None => of_known_failures(job),
        failure => Ok(failure),
    }
}

/// The issue may be to fix one of these. If it is not, the evidence will show that no test fails without the change.
pub fn of_known_failures(job: &mut Job) -> Result<Option<Failure>> {
    if job.project.config.evidence.known_failures.is_empty() {
        return Ok(None);
    }
    let base = base::test_run(job)?;
    on_head(job, &base, &Selection::KnownFailures)
}

fn on_head(job: &mut Job, base: &TestRun, only: &Selection) -> Result<Option<Failure>> {
    let check = check::at_head(job, Check::TEST, &job.project.config.checks[Check::TEST], Place::TestCommit);
    let run = clean::run(job, check, only)?;
    let is_named =
        || test_runs::failing(job, &run.check.commit.tree).is_some_and(|it| judge::names_a_failure(base, &it));
    if !run.is_green() && (*only == Selection::All || run.check.name == Check::SETUP || is_named()) {
        return Ok(Some(Failure::Check(run)));
    }
    Ok(None)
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

    if *only == Selection::All {
        let run = proof::whole_run(trials, &without)?;
        return Ok((run.exit != Exit::SUCCESS).then_some((without.tree, run)));
    }
    let run = trials.run(Trial::new("without the fix", &without, only))?;
    Ok(judge::names_a_failure(trials.base_run, &run).then_some((without.tree, run)))
}

/// A test may be one for the type checker, for example.
fn of_other_checks(job: &mut Job, base: &TestRun) -> Result<Option<Failure>> {
    let checks = job.project.config.checks();
    if checks.len() == 1 {
        return Ok(None);
    }
    for (name, command) in checks.into_iter().filter(|(name, _)| *name != Check::TEST) {
        let run = clean::check(job, name, command, Place::TestCommit)?;
        if !run.is_green() {
            return Ok(Some(Failure::Check(run)));
        }
    }

    trials::with(job, base, "without-fix", |trials| {
        let without = trials.change.without_code()?;
        Ok(proof::by_other_check(trials, &without)?.map(|_| Failure::WithoutFix(without.tree)))
    })
}
