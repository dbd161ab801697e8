//! What dispatch knows about each test runner, with one module for each.

mod cargo;
mod folders;
mod go;
mod javascript;
pub mod junit;
mod nextest;
mod pytest;
mod python;
mod request;
mod selection;
#[cfg(test)]
mod tests;
mod unittest;

use std::collections::{BTreeMap, BTreeSet};

use folders::folders;
pub use request::{Finished, Request, read_report};
use strum::IntoEnumIterator;

use crate::host::mirror::{Entry, fill};
use crate::model::{Result, TestReport, TestRun, TestRunner};

macro_rules! pattern {
    ($pattern:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*PATTERN
    }};
}
use pattern;

trait Runner {
    /// Writes what it needs to `request.folder`, and returns its variables as `NAME=value`.
    fn prepare(&self, _request: &Request) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Its results, unless it took no part in the run or dispatch's own reporter recorded them.
    fn read(&self, _run: &Finished) -> Option<TestReport> {
        None
    }

    /// Whether it obeys `request.only` and `request.known_failures`.
    fn can_select(&self) -> bool {
        false
    }

    /// Whether a test's name is a string, which its file may compute.
    fn has_titles(&self) -> bool {
        false
    }

    /// Whether an id starts with the path of the test's file.
    fn has_paths(&self) -> bool {
        false
    }

    /// Those of its tests that are written in the file at `path`, which holds `text`.
    fn tests_in<'a>(&self, report: &'a TestReport, path: &str, _text: &str) -> Vec<&'a String> {
        named_after(report, path).collect()
    }

    /// What the ids of a file's tests may start with, before and after its move from `old` to `new`.
    fn id_starts(&self, old: &str, new: &str) -> Vec<[String; 2]> {
        if self.has_paths() { vec![[old, new].map(|path| format!("{path}::"))] } else { Vec::new() }
    }

    /// The entry of `evidence.known_failures` that keeps the file of this load error from loading.
    fn entry_for(&self, error: &str) -> Option<String> {
        Some(format!("{}::*", &pattern!(r"^([^:\n]+\.(py|[cm]?[jt]sx?)): ").captures(error)?[1]))
    }

    /// The part of an id that stays the same when the test's file is moved or renamed.
    fn local_name<'a>(&self, id: &'a str) -> &'a str {
        id.split_once("::").map_or(id, |(_, name)| name)
    }

    /// The local name, less any part of it that comes from the name of the file.
    fn name_in_any_file<'a>(&self, id: &'a str) -> &'a str {
        self.local_name(id)
    }
}

fn named_after<'a>(report: &'a TestReport, path: &str) -> impl Iterator<Item = &'a String> + use<'a> {
    report.starting_with(&format!("{path}::"))
}

fn of(runner: TestRunner) -> &'static dyn Runner {
    match runner {
        TestRunner::Pytest => &pytest::Pytest,
        TestRunner::Unittest => &unittest::Unittest,
        TestRunner::Node | TestRunner::Vitest | TestRunner::Jest | TestRunner::Mocha => &javascript::JavaScript,
        TestRunner::Cargo => &cargo::Cargo,
        TestRunner::Nextest => &nextest::Nextest,
        TestRunner::Go => &go::Go,
        TestRunner::Junit => &junit::Junit,
    }
}

/// Leaves the reporters in the folder, and nothing that an earlier run put there.
pub fn reset_folder(request: &Request) -> Result<()> {
    let file = |(name, text): (&'static str, &str)| (name, Entry::File(text.into()));
    let mut entries = Vec::from(python::FILES.map(file));
    entries.push(file(javascript::VITEST_SETUP));
    entries.push((javascript::FOLDER, Entry::Folder(javascript::FILES.map(file).into())));
    fill(request.folder, &Entry::Folder(entries))
}

/// Every runner's variables, since the command may start any of them through a script.
pub fn prepare(request: &Request) -> Result<Vec<String>> {
    selection::write(request)?;
    // These get all that they need with node:test.
    let is_served = |runner: &TestRunner| matches!(runner, TestRunner::Vitest | TestRunner::Jest | TestRunner::Mocha);
    let variables = TestRunner::iter().filter(|runner| !is_served(runner)).map(|runner| of(runner).prepare(request));
    Ok(variables.collect::<Result<Vec<_>>>()?.concat())
}

/// The results of those `runners` that took part in the run.
pub fn read(run: &Finished, runners: impl Iterator<Item = TestRunner>) -> BTreeMap<TestRunner, TestReport> {
    runners.filter_map(|runner| Some((runner, of(runner).read(run)?))).collect()
}

/// Whether a selection makes a run of this project shorter. `base` is a run of the whole suite.
pub fn can_select(base: &TestRun) -> bool {
    base.reports.keys().any(|runner| of(*runner).can_select())
}

/// What `evidence.known_failures` has to list for this run to pass: the failed tests, and the files that do not load.
pub fn to_leave_out(run: &TestRun) -> BTreeSet<String> {
    let failed = run.reports.values().flat_map(TestReport::failed);
    failed.cloned().chain(unloaded_files(run)).collect()
}

/// The entry of `evidence.known_failures` for each file that does not load, where its error names that.
pub fn unloaded_files(run: &TestRun) -> Vec<String> {
    let mut entries = Vec::new();
    for (runner, report) in &run.reports {
        entries.extend(report.load_errors.iter().filter_map(|error| of(*runner).entry_for(error)));
    }
    entries
}

/// What the ids of a file's tests may start with under any runner, before and after its move from `old` to `new`.
pub fn id_starts(old: &str, new: &str) -> BTreeSet<[String; 2]> {
    TestRunner::iter().flat_map(|runner| of(runner).id_starts(old, new)).collect()
}

/// The tests of `run` that are written in the file at `path`, which holds `text`.
pub fn tests_in<'a>(run: &'a TestRun, path: &str, text: &str) -> Vec<&'a String> {
    run.reports.iter().flat_map(|(runner, report)| of(*runner).tests_in(report, path, text)).collect()
}

/// Whether the id of a test starts with this path.
pub fn names_file(run: &TestRun, path: &str) -> bool {
    run.reports.values().any(|report| named_after(report, path).next().is_some())
}

/// The part of an id that stays the same when the test's file is moved or renamed.
pub fn local_name(runner: TestRunner, id: &str) -> &str {
    of(runner).local_name(id)
}

/// The local name, less any part of it that comes from the name of the file.
pub fn name_in_any_file(runner: TestRunner, id: &str) -> &str {
    of(runner).name_in_any_file(id)
}

/// The path of a test's file, if its id has that.
pub fn file_of(runner: TestRunner, id: &str) -> Option<&str> {
    if of(runner).has_paths() { id.split_once("::").map(|(path, _)| path) } else { None }
}

/// Whether a test's name is a string, which its file may compute.
pub fn has_titles(runner: TestRunner) -> bool {
    of(runner).has_titles()
}
