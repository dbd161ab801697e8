//! Tells the tests that a change has lost from those that only have another id now, or that a build cache kept from running.

mod doctests;
mod edited;
mod find;
mod moved;
mod places;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::iter::repeat_n;
use std::rc::Rc;
use std::sync::LazyLock;

pub use find::find;
use places::Bodies;
pub use places::Places;
use regex::Regex;

use super::judge::results;
use super::runners;
use super::test_text::Code;
use crate::model::{TestOutcome, TestReport, TestRun, TestRunner, test_function, test_group, test_name};

/// The tests that passed on the base, and that do not pass under the same id on the head.
#[derive(Default)]
pub struct Missing {
    /// An id that several tests share is here once for each, as it is in `new`.
    pub lost: Vec<String>,
    /// Those that did not run on the head, nor on the base when that ran again.
    pub replayed: Vec<String>,
    before: TestReport,
    now: TestReport,
    /// The head's passing tests that the base lacks, and that do not yet stand for a missing one.
    new: Vec<String>,
    /// By id.
    parts: HashMap<String, Parts>,
    /// By lost or new id.
    traces: HashMap<String, Trace>,
}

/// What the changed files show of a test.
#[derive(Default)]
struct Trace {
    /// What a lost id no longer has, or what a new one has gained, where that is known.
    code: Bodies,
    /// The file that has that code.
    path: Option<String>,
    remains: Remains,
}

/// What the head still has of a lost test.
#[derive(Clone, Copy, Default)]
struct Remains {
    has_file: bool,
    is_file_unchanged: bool,
    /// Under its name, anywhere.
    has_code: bool,
    has_code_in_file: bool,
}

struct Parts {
    /// Where the test is kept.
    place: String,
    /// Its name there.
    name: String,
    /// The same, less what it has of the file's name.
    name_in_any_file: String,
    is_title: bool,
    file: Option<String>,
}

impl Missing {
    /// The head must have passed: a failing run may have stopped early.
    pub fn between(base: &TestRun, head: &TestRun) -> Self {
        let before = results(base, base);
        let now = results(base, head);
        let compared = before.passed().filter(|id| !now.has(id, TestOutcome::Failed));
        let lost = compared.flat_map(|id| repeat_n(id.clone(), before.passes(id).saturating_sub(now.passes(id))));
        let lost: Vec<String> = lost.collect();
        let new = now.passed().filter(|id| !before.tests.contains_key(*id));
        let new = new.flat_map(|id| repeat_n(id.clone(), now.passes(id))).collect();
        let parts = if lost.is_empty() { HashMap::new() } else { parts(base).chain(parts(head)).collect() };

        let mut missing = Self { lost, before, now, new, parts, ..Self::default() };
        missing.pair(|_, _| true, |_, id| case(id));
        missing.forgive_doctests();
        missing
    }

    /// In order, and each only once.
    pub fn lost_ids(&self) -> Vec<String> {
        BTreeSet::from_iter(&self.lost).into_iter().cloned().collect()
    }

    pub fn new_tests(&self) -> &[String] {
        &self.new
    }

    fn code(&self, id: &str) -> &[Rc<Code>] {
        self.traces.get(id).map_or(&[], |trace| &trace.code)
    }

    fn share_code(&self, lost: &str, new: &str) -> bool {
        self.code(lost).iter().any(|code| self.code(new).contains(code))
    }

    /// Where there are too few new tests, the first of the lost ones are forgiven. A new test that fails `without` the
    /// change stands for one of the same name that `failed` on the base, and any other for one that passed.
    pub fn rank(&mut self, failed: &[String], without: &TestReport) {
        let new_failures = without.failed().filter(|id| !self.before.tests.contains_key(*id));
        let still_failing: BTreeSet<&str> = new_failures.map(|id| test_name(id)).collect();
        self.lost.sort_by_cached_key(|id| failed.binary_search(id).is_ok() != still_failing.contains(test_name(id)));
    }

    fn remains(&self, id: &str) -> Remains {
        self.traces.get(id).map(|trace| trace.remains).unwrap_or_default()
    }

    fn are_in_two_files(&self, lost: &str, new: &str) -> bool {
        let path = |id| self.traces.get(id)?.path.as_ref();
        path(lost).zip(path(new)).is_some_and(|(one, other)| one != other)
    }

    /// Whether what remains of the lost test shows that the new one is only a namesake or a copy.
    fn is_another(&self, lost: &str, new: &str) -> bool {
        let remains = self.remains(lost);
        remains.has_code && !self.code(new).is_empty() && !self.share_code(lost, new)
            || remains.has_code_in_file && self.are_in_two_files(lost, new)
            || remains.is_file_unchanged && self.parts[lost].file != self.parts[new].file
    }

    /// Forgives one lost test that `may_go` for each new test with the same key.
    fn pair(&mut self, may_go: impl Fn(&Self, &str) -> bool, key: impl Fn(&Self, &str) -> String) {
        self.pair_if(may_go, key, |_, _, _| true);
    }

    /// The same, where the new test `fits` the lost one.
    fn pair_if(
        &mut self,
        may_go: impl Fn(&Self, &str) -> bool,
        key: impl Fn(&Self, &str) -> String,
        fits: impl Fn(&Self, &str, &str) -> bool,
    ) {
        if self.lost.is_empty() {
            return;
        }
        let mut spare: HashMap<String, VecDeque<String>> = HashMap::new();
        for id in std::mem::take(&mut self.new) {
            spare.entry(key(self, &id)).or_default().push_back(id);
        }
        for id in std::mem::take(&mut self.lost) {
            if self.is_absent(&id)
                && may_go(self, &id)
                && let Some(successors) = spare.get_mut(&key(self, &id))
                && let Some(position) =
                    successors.iter().position(|new| fits(self, &id, new) && !self.is_another(&id, new))
            {
                successors.remove(position);
            } else {
                self.lost.push(id);
            }
        }
        self.new = spare.into_values().flatten().collect();
        self.new.sort();
    }

    fn is_absent(&self, id: &str) -> bool {
        !self.now.has(id, TestOutcome::Skipped)
    }

    /// A new test that has the same id in this other run has no generated name.
    pub fn note_stable(&mut self, run: &TestRun) {
        self.new.retain(|id| !run.has_test(id));
    }

    /// The lost tests that a new one in the same place could stand for, if their names are generated.
    pub fn may_be_generated(&self) -> Vec<String> {
        let places: BTreeSet<&str> = self.new.iter().filter_map(|id| self.place(id)).collect();
        let has_successor = |id: &&String| self.is_absent(id) && self.place(id).is_some_and(|it| places.contains(it));
        BTreeSet::from_iter(self.lost.iter().filter(has_successor)).into_iter().cloned().collect()
    }

    /// The lost tests whose whole file or package is absent, although the change has not `touched` them.
    pub fn may_be_replayed(&self, touched: &[String]) -> BTreeSet<String> {
        let places: BTreeSet<&str> = self.now.tests.keys().filter_map(|id| self.place(id)).collect();
        let is_silent = |id: &&String| self.place(id).is_some_and(|place| !places.contains(place));
        self.lost.iter().filter(is_silent).filter(|id| touched.binary_search(id).is_err()).cloned().collect()
    }

    /// What is also missing when the base runs `again` is not the change's doing.
    pub fn compare_with(&mut self, again: &TestRun, may_be_replayed: &BTreeSet<String>) {
        let is_stable = |id: &str| {
            let outcomes = again.reports.values().filter_map(|report| report.tests.get(id)).flatten();
            outcomes.into_iter().any(|outcome| *outcome != TestOutcome::Skipped)
        };
        self.pair(|_, id| !is_stable(id), |missing, id| missing.place(id).unwrap_or_default().into());

        let is_replayed = |id: &String| may_be_replayed.contains(id) && !is_stable(id);
        (self.replayed, self.lost) = std::mem::take(&mut self.lost).into_iter().partition(is_replayed);
    }

    fn place(&self, id: &str) -> Option<&str> {
        self.parts.get(id).map(|parts| parts.place.as_str())
    }
}

fn parts(run: &TestRun) -> impl Iterator<Item = (String, Parts)> {
    let of = |runner: TestRunner, id: &String| {
        let name = runners::local_name(runner, id);
        // A parameter stands only for another of the same test.
        let place = if test_function(id) != id { test_function(id) } else { id.strip_suffix(name).unwrap_or_default() };
        let file = runners::file_of(runner, id).map(String::from);
        let name_in_any_file = runners::name_in_any_file(runner, id).into();
        let is_title = runners::has_titles(runner);
        (id.clone(), Parts { place: place.into(), name: name.into(), name_in_any_file, is_title, file })
    };
    run.reports.iter().flat_map(move |(runner, report)| report.tests.keys().map(move |id| of(*runner, id)))
}

/// A test's name, with its parameters or its subtests.
fn name_and_case(id: &str) -> &str {
    &id[test_group(id).len()..]
}

/// pytest names a parameter that has no short text by its position, as in `test[prices3-6]`. Adding a case renumbers
/// those after it, so this leaves the positions out.
fn case(id: &str) -> String {
    static POSITION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([a-z_])\d+\b").expect("a valid pattern"));
    let (test, values) = id.split_at(test_function(id).len());
    format!("{test}{}", POSITION.replace_all(values, "$1"))
}
