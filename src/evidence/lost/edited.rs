//! Forgives the tests that an edit has given another id.

use std::collections::{BTreeSet, HashMap};
use std::iter::repeat;

use super::{Missing, name_and_case};
use crate::evidence::as_written::Observed;
use crate::evidence::test_text::TestTexts;
use crate::model::{TestReport, test_group, test_name};

impl Missing {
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
        let is_kept = |missing: &Self, id: &str| {
            let name = missing.written_name(id, texts);
            let code = missing.code(id);
            if code.is_empty() { after.keep(name, &before.code_of(name)) } else { after.keep(name, code) }
        };
        let values = |missing: &Self, id: &str| name_and_case(id)[missing.written_name(id, texts).len()..].into();
        self.pair(is_kept, values);
    }

    /// A test that keeps its name was only edited, if its whole group or file is gone and its old text has run.
    pub fn forgive_regrouped(&mut self, ran_as_written: &BTreeSet<String>) {
        let groups: BTreeSet<String> = self.now.tests.keys().map(|id| test_group(id).into()).collect();
        // Without that sign, the end of an id may be a file's extension.
        let is_regrouped =
            |_: &Self, id: &str| ran_as_written.contains(id) && id.contains("::") && !groups.contains(test_group(id));
        self.pair_if(is_regrouped, |_, id| name_and_case(id).into(), Self::may_be_edit);
    }

    /// A test whose file stays is not known by its name alone in another file, and a doctest never is.
    fn may_be_edit(&self, lost: &str, new: &str) -> bool {
        let stays_elsewhere = self.remains(lost).has_file && self.are_in_two_files(lost, new);
        !self.is_doctest(lost) && (!stays_elsewhere || self.share_code(lost, new))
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
        self.pair_if(is_edited, |_, id| tables[id].clone(), Self::may_be_edit);
    }

    /// The test that each id is a case of. A group that only one side has is left out, since it may have moved.
    fn tables(&self, texts: &[TestTexts; 2]) -> HashMap<String, String> {
        let groups =
            [&self.before, &self.now].map(|report| BTreeSet::from_iter(report.tests.keys().map(|id| test_group(id))));
        let table = |id: &String| {
            let name = self.written_name(id, texts);
            // Otherwise the end of an id may be a file's extension.
            let is_name = id.contains("::") || name != test_name(id);
            let has_moved = is_name && groups.iter().any(|groups| !groups.contains(test_group(id)));
            let group = if has_moved { "" } else { test_group(id) };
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
            String::from(if is_computed { test_group(id) } else { id })
        };
        self.pair(|_, id| failed.binary_search_by(|it| it.as_str().cmp(id)).is_ok(), key);
    }
}

/// The ids that check nothing themselves: the skipped ones, and Go's tests that hold subtests.
fn no_cases(report: &TestReport) -> impl Iterator<Item = &String> {
    let subtests = report.tests.keys().filter(|id| after_name(id).starts_with('/'));
    let parents = subtests.filter_map(|id| Some(report.tests.get_key_value(id.rsplit_once('/')?.0)?.0));
    report.skipped().chain(parents).collect::<BTreeSet<_>>().into_iter()
}

/// A test's parameters, or its subtests.
fn after_name(id: &str) -> &str {
    &name_and_case(id)[test_name(id).len()..]
}
