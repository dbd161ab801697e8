//! Runs the base's tests, as they are written on the base, against the new code. That shows what an edit of a test, a
//! mock or a snapshot would otherwise hide.

use super::change::WrittenTests;
use super::judge;
use super::trials::{Trial, Trials};
use crate::model::{AsWritten, Commit, Exit, Result, Selection};

const WHAT: &str = "as they are written on the base";

/// `old` and `new` are the tests of the changed files on the base and on the head. None if nothing has changed that the
/// base's tests could use.
pub fn observe(trials: &mut Trials, old: &WrittenTests, new: &WrittenTests) -> Result<Option<AsWritten>> {
    let change = trials.change;
    let has_names = !judge::runners(trials.base_run, trials.base_run).is_empty();
    // Without names, a new fixture cannot be told from a new test.
    let only_adds_tests = |path: &&str| change.is_new(path) && (!has_names || new.paths.iter().any(|own| own == path));
    let mut touched = change.test_paths();
    touched.retain(|path| !only_adds_tests(path));
    if touched.is_empty() || !has_names && trials.base_run.exit != Exit::SUCCESS {
        return Ok(None);
    }

    let is_own = |path: &&str| old.paths.iter().chain(&new.paths).any(|own| own == path);
    let is_selected = trials.can_select && touched.iter().all(is_own);
    if is_selected && old.paths.is_empty() {
        return Ok(None);
    }
    let found = run(trials, if is_selected { Some(old) } else { None })?;
    Ok(Some(AsWritten { paths: touched.into_iter().map(String::from).collect(), ..found }))
}

/// The whole suite, unless the `wanted` tests can be run alone.
fn run(trials: &mut Trials, wanted: Option<&WrittenTests>) -> Result<AsWritten> {
    let commit = trials.change.with_old_tests()?;
    if commit.tree == trials.change.base.tree {
        return Ok(AsWritten::default());
    }
    if let Some(WrittenTests { paths, ids }) = wanted {
        let found = run_twice(trials, &commit, &Selection::Files(paths.clone()), Some(ids))?;
        if found.not_run == 0 || found.error.is_some() {
            return Ok(found);
        }
    }
    run_twice(trials, &commit, &Selection::All, None)
}

/// Only what fails twice is reported.
fn run_twice(trials: &mut Trials, commit: &Commit, only: &Selection, wanted: Option<&[String]>) -> Result<AsWritten> {
    let base = trials.base_run;
    // Tests that can be selected by their files are read from those files, and not from something that setup builds.
    let set_up_for = if *only == Selection::All { commit } else { trials.change.head };
    let trial = Trial { set_up_for, ..Trial::new(WHAT, commit, only) };
    let mut found = judge::as_written(base, &trials.run(trial)?, wanted);
    if found.failed.is_empty() {
        return Ok(found);
    }

    let failed = Selection::Tests(found.failed.clone());
    let only = if trials.can_select && *only != Selection::All { &failed } else { only };
    let again = judge::results(base, &trials.run(Trial { only, ..trial })?);
    found.failed.retain(|id| again.passes(id) == 0);
    Ok(found)
}
