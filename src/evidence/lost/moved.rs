//! Forgives the tests that have moved, by their code where that is known.

use std::collections::BTreeSet;
use std::iter::repeat_n;

use super::{Missing, Places, Remains, Trace, name_and_case};
use crate::model::test_group;

impl Missing {
    /// Once for each further test that has taken an old id.
    fn joined(&self) -> impl Iterator<Item = &String> {
        let more = |id| self.now.passes(id).saturating_sub(self.before.passes(id));
        self.before.passed().flat_map(move |id| repeat_n(id, more(id)))
    }

    /// The lost tests, and all that could stand for one. Empty if none could.
    pub fn ids(&self) -> Vec<String> {
        let successors: Vec<&String> = self.new.iter().chain(self.joined()).collect();
        if successors.is_empty() { Vec::new() } else { self.lost.iter().chain(successors).cloned().collect() }
    }

    /// The files that the ids of the lost tests name.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.lost.iter().filter_map(|id| self.parts[id].file.as_deref())
    }

    /// Learns the code of the `ids`, before and after the change.
    pub fn note_code(&mut self, before: Places, after: &Places) {
        // With no code of its own, it is the same test, and has only run more often.
        let joined = Vec::from_iter(self.joined().filter(|id| !after.beyond(&before, id).is_empty()).cloned());
        self.new.extend(joined);
        for id in &self.new {
            let trace = Trace { code: after.beyond(&before, id), path: after.path_of(id).cloned(), ..Trace::default() };
            self.traces.insert(id.clone(), trace);
        }

        let before = before.narrowed_by(after);
        for id in &self.lost {
            let gone = before.beyond(after, id);
            let path = before.path_of(id);
            let mut remains = Remains { has_file: path.is_some_and(|path| after.has_file(path)), ..Remains::default() };
            if let [code] = &gone[..] {
                let [had, has] = [&before, after].map(|places| places.copies(id, code));
                let in_its_file = |copies: &[String]| copies.iter().filter(|copy| Some(*copy) == path).count();
                remains.has_code = has.len() >= had.len();
                remains.has_code_in_file = path.is_some() && in_its_file(has) >= in_its_file(had);
            }
            self.traces.insert(id.clone(), Trace { code: gone, path: path.cloned(), remains });
        }
    }

    /// A new test with the same name and code stands for a lost one, wherever it is. The name is enough in another file
    /// or in another group of the file, if the code is not known or the test is among those whose file was `renamed`.
    /// Nothing moves within or out of a file that is not among the `changed`.
    pub fn forgive_moved(&mut self, renamed: &BTreeSet<&str>, changed: &BTreeSet<&str>) {
        for id in &self.lost {
            let is_unchanged = self.parts[id].file.as_deref().is_some_and(|file| !changed.contains(file));
            self.traces.entry(id.clone()).or_default().remains.is_file_unchanged = is_unchanged;
        }
        let may_move = |missing: &Self, id: &str| !missing.remains(id).is_file_unchanged;
        self.pair_if(may_move, |_, id| name_and_case(id).into(), Self::share_code);

        let goes_by_name = |missing: &Self, id: &str| {
            let is_unknown = missing.code(id).is_empty() && !missing.is_doctest(id);
            may_move(missing, id) && (is_unknown || renamed.contains(id))
        };
        self.pair(goes_by_name, |missing, id| missing.parts[id].name.clone());
        self.pair(goes_by_name, |_, id| without_groups(id));
        self.pair(|_, id| renamed.contains(id), |missing, id| missing.parts[id].name_in_any_file.clone());
    }
}

fn without_groups(id: &str) -> String {
    // unittest's ids are `module.Class.name`.
    let module = || test_group(id).strip_suffix('.')?.rsplit_once('.');
    id.split_once("::").or_else(module).map_or(id.into(), |(file, _)| format!("{file}::{}", name_and_case(id)))
}
