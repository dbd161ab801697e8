//! Tells the tests that a change has lost from those that only have another id now, or that a build cache kept from running.

use std::collections::{BTreeSet, HashMap};
use std::iter::repeat;
use std::sync::LazyLock;

use regex::Regex;

use super::as_written::Observed;
use super::judge::results;
use super::runners;
use super::test_text::TestTexts;
use crate::model::{TestOutcome, TestReport, TestRun, TestRunner, test_function, test_name};

/// The tests that passed on the base, and that do not pass under the same id on the head.
pub struct Missing {
    pub lost: Vec<String>,
    /// Those that did not run on the head, nor on the base when that ran again.
    pub replayed: Vec<String>,
    before: TestReport,
    now: TestReport,
    /// The head's passing tests that the base lacks, and that do not yet stand for a missing one.
    new: Vec<String>,
    /// By id.
    parts: HashMap<String, Parts>,
}

struct Parts {
    /// Where the test is kept.
    place: String,
    /// Its name there.
    name: String,
    is_title: bool,
    file: Option<String>,
}

impl Missing {
    /// The head must have passed: a failing run may have stopped early.
    pub fn between(base: &TestRun, head: &TestRun) -> Self {
        let before = results(base, base);
        let now = results(base, head);
        let is_missing = |id: &&String| now.passes(id) < before.passes(id) && !now.has(id, TestOutcome::Failed);
        let lost: Vec<String> = before.passed().filter(is_missing).cloned().collect();
        let new = now.passed().filter(|id| !before.tests.contains_key(*id)).cloned().collect();
        let parts = if lost.is_empty() { HashMap::new() } else { parts(base).chain(parts(head)).collect() };

        let mut missing = Self { lost, replayed: Vec::new(), before, now, new, parts };
        missing.pair(|_, _| true, |_, id| case(id));
        missing
    }

    pub fn new_tests(&self) -> &[String] {
        &self.new
    }

    /// New tests stand for no others if the change has written as many `namesakes` beside the old text.
    pub fn set_aside(&mut self, namesakes: &HashMap<String, usize>) {
        let mut numbers: HashMap<&str, usize> = HashMap::new();
        let new = self.now.tests.keys().filter(|id| !self.before.tests.contains_key(*id));
        for test in BTreeSet::from_iter(new.map(|id| without_case(id))) {
            *numbers.entry(test_name(test)).or_default() += 1;
        }
        self.new.retain(|id| namesakes.get(test_name(id)).is_none_or(|written| *written < numbers[test_name(id)]));
    }

    /// Where there are too few new tests, the first of the lost ones are forgiven. A new test that fails `without` the
    /// change stands for one of the same name that `failed` on the base, and any other for one that passed.
    pub fn rank(&mut self, failed: &[String], without: &TestReport) {
        let new_failures = without.failed().filter(|id| !self.before.tests.contains_key(*id));
        let still_failing: BTreeSet<&str> = new_failures.map(|id| test_name(id)).collect();
        self.lost.sort_by_cached_key(|id| failed.binary_search(id).is_ok() != still_failing.contains(test_name(id)));
    }

    /// A new test of the same name stands for a lost one, in another file or in another group of its file, unless that
    /// name is among the `rewritten`. Nothing moves within or out of a file that is not among the `changed`.
    pub fn forgive_moved(&mut self, rewritten: &BTreeSet<String>, changed: &BTreeSet<&str>) {
        let may_move = |missing: &Self, id: &str| {
            let file = missing.parts[id].file.as_deref();
            !rewritten.contains(test_name(id)) && file.is_none_or(|file| changed.contains(file))
        };
        self.pair(may_move, |missing, id| missing.parts[id].name.clone());
        self.pair(may_move, |_, id| without_groups(id));
    }

    /// `texts` are those of the lost tests and of the new ones.
    pub fn forgive_edited(&mut self, texts: &[TestTexts; 2], as_written: &Observed) {
        self.forgive_regrouped(&as_written.ran);
        self.forgive_edited_cases(&as_written.ran, texts);
        self.forgive_computed_titles(&as_written.result.failed, texts);
        // This takes any new test, so those that are known by their names must have been taken first.
        self.forgive_renamed(texts);
    }

    /// A new test stands for a lost one if no line of that is gone: it was only renamed, extended or split up.
    pub fn forgive_renamed(&mut self, texts: &[TestTexts; 2]) {
        let [before, after] = texts;
        let is_kept = |missing: &Self, id: &str| before.is_kept_in(missing.written_name(id, texts), after);
        let values = |missing: &Self, id: &str| id[group(id).len() + missing.written_name(id, texts).len()..].into();
        self.pair(is_kept, values);
    }

    /// A test that keeps its name was only edited, if its whole group or file is gone and its old text has run.
    pub fn forgive_regrouped(&mut self, ran_as_written: &BTreeSet<String>) {
        let groups: BTreeSet<String> = self.now.tests.keys().map(|id| group(id).into()).collect();
        // Without that sign, the end of an id may be a file's extension.
        let is_regrouped =
            |_: &Self, id: &str| ran_as_written.contains(id) && id.contains("::") && !groups.contains(group(id));
        self.pair(is_regrouped, |_, id| id[group(id).len()..].into());
    }

    /// A case's values are part of its id, so an edited case has another id. A new case of the same test stands for one
    /// whose old text has run, like that of any edited test. A test that had no table counts as its only case.
    pub fn forgive_edited_cases(&mut self, ran_as_written: &BTreeSet<String>, texts: &[TestTexts; 2]) {
        let tables = self.tables(texts);
        // With too few new cases, nothing tells which of the old ones is gone. A newly skipped one may be an old one.
        let gained = self.new.iter().chain(no_cases(&self.before)).zip(repeat(1));
        let gone = self.lost.iter().chain(no_cases(&self.now)).zip(repeat(-1));
        let mut surplus: HashMap<&str, isize> = HashMap::new();
        for (id, change) in gained.chain(gone) {
            *surplus.entry(&tables[id]).or_default() += change;
        }
        let is_edited = |_: &Self, id: &str| ran_as_written.contains(id) && surplus[tables[id].as_str()] >= 0;
        self.pair(is_edited, |_, id| tables[id].clone());
    }

    /// The test that each id is a case of. A group that only one side has is left out, since it may have moved.
    fn tables(&self, texts: &[TestTexts; 2]) -> HashMap<String, String> {
        let groups =
            [&self.before, &self.now].map(|report| BTreeSet::from_iter(report.tests.keys().map(|id| group(id))));
        let table = |id: &String| {
            let name = self.written_name(id, texts);
            // Otherwise the end of an id may be a file's extension.
            let is_name = id.contains("::") || name != test_name(id);
            let has_moved = is_name && groups.iter().any(|groups| !groups.contains(group(id)));
            let group = if has_moved { "" } else { group(id) };
            (id.clone(), format!("{group}{name}"))
        };
        let others = no_cases(&self.before).chain(no_cases(&self.now));
        self.new.iter().chain(&self.lost).chain(others).map(table).collect()
    }

    fn written_name<'a>(&self, id: &'a str, [before, after]: &[TestTexts; 2]) -> &'a str {
        let name = test_name(id);
        if !after_name(id).is_empty() || self.parts.get(id).is_some_and(|parts| parts.is_title) {
            return name;
        }
        if self.before.tests.contains_key(id) { before.written(name) } else { after.written(name) }
    }

    /// A title that no file spells out is made from a case's values. Nothing tells which table it is from, so a new one
    /// in its group stands for it only if it is named anyway, among those that `failed` as they were written.
    pub fn forgive_computed_titles(&mut self, failed: &[String], texts: &[TestTexts; 2]) {
        let key = |missing: &Self, id: &str| {
            let is_computed = missing.parts[id].is_title && texts.iter().all(|texts| !texts.spells(test_name(id)));
            String::from(if is_computed { group(id) } else { id })
        };
        self.pair(|_, id| failed.binary_search_by(|it| it.as_str().cmp(id)).is_ok(), key);
    }

    /// Forgives one lost test that `may_go` for each new test with the same key.
    fn pair(&mut self, may_go: impl Fn(&Self, &str) -> bool, key: impl Fn(&Self, &str) -> String) {
        if self.lost.is_empty() {
            return;
        }
        let mut spare: HashMap<String, Vec<String>> = HashMap::new();
        for id in std::mem::take(&mut self.new) {
            spare.entry(key(self, &id)).or_default().push(id);
        }
        for id in std::mem::take(&mut self.lost) {
            // Several tests can share an id.
            let is_enough = |new: &mut String| self.now.passes(new) + self.now.passes(&id) >= self.before.passes(&id);
            let successors = spare.get_mut(&key(self, &id));
            let is_paired =
                self.is_absent(&id) && may_go(self, &id) && successors.and_then(|it| it.pop_if(is_enough)).is_some();
            if !is_paired {
                self.lost.push(id);
            }
        }
        self.new = spare.into_values().flatten().collect();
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
        (id.clone(), Parts { place: place.into(), name: name.into(), is_title: runners::has_titles(runner), file })
    };
    run.reports.iter().flat_map(move |(runner, report)| report.tests.keys().map(move |id| of(*runner, id)))
}

/// The ids that check nothing themselves: the skipped ones, and Go's tests that hold subtests.
fn no_cases(report: &TestReport) -> impl Iterator<Item = &String> {
    let subtests = report.tests.keys().filter(|id| after_name(id).starts_with('/'));
    let parents = subtests.filter_map(|id| Some(report.tests.get_key_value(id.rsplit_once('/')?.0)?.0));
    report.skipped().chain(parents).collect::<BTreeSet<_>>().into_iter()
}

fn without_groups(id: &str) -> String {
    // unittest's ids are `module.Class.name`.
    let module = || group(id).strip_suffix('.')?.rsplit_once('.');
    id.split_once("::").or_else(module).map_or(id.into(), |(file, _)| format!("{file}::{}", &id[group(id).len()..]))
}

/// All that comes before a test's name.
fn group(id: &str) -> &str {
    test_function(id).rfind(test_name(id)).map_or("", |start| &id[..start])
}

/// A test's parameters, or its subtests.
fn after_name(id: &str) -> &str {
    &id[without_case(id).len()..]
}

fn without_case(id: &str) -> &str {
    &id[..group(id).len() + test_name(id).len()]
}

/// pytest names a parameter that has no short text by its position, as in `test[prices3-6]`. Adding a case renumbers
/// those after it, so this leaves the positions out.
fn case(id: &str) -> String {
    static POSITION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([a-z_])\d+\b").expect("a valid pattern"));
    let (test, values) = id.split_at(test_function(id).len());
    format!("{test}{}", POSITION.replace_all(values, "$1"))
}
