//! Forgives the tests that have moved, by their code where that is known.

use std::collections::BTreeSet;
use std::iter::repeat_n;

use super::{Missing, Places};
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

    /// Learns the code of the `ids`, before and after the change.
    pub fn note_code(&mut self, before: Places, after: &Places) {
        // With no code of its own, it is the same test, and has only run more often.
        let joined = Vec::from_iter(self.joined().filter(|id| !after.beyond(&before, id).is_empty()).cloned());
        self.new.extend(joined);
        self.code.extend(self.new.iter().map(|id| (id.clone(), after.beyond(&before, id))));

        let before = before.narrowed_by(after);
        for id in &self.lost {
            let gone = before.beyond(after, id);
            if let [code] = &gone[..]
                && after.copies(id, code) >= before.copies(id, code)
            {
                self.intact.insert(id.clone());
            }
            self.code.insert(id.clone(), gone);
        }
    }

    /// A new test with the same name and code stands for a lost one, wherever it is. The name is enough in another file
    /// or in another group of the file, if the code is not known or the test is among those whose file was `renamed`.
    /// Nothing moves within or out of a file that is not among the `changed`.
    pub fn forgive_moved(&mut self, renamed: &BTreeSet<&str>, changed: &BTreeSet<&str>) {
        let is_unchanged = |id: &&String| self.parts[*id].file.as_deref().is_some_and(|file| !changed.contains(file));
        self.unmoved = self.lost.iter().filter(is_unchanged).cloned().collect();
        let may_move = |missing: &Self, id: &str| !missing.unmoved.contains(id);
        let name = |_: &Self, id: &str| id[test_group(id).len()..].into();
        self.pair_if(may_move, name, Self::share_code);

        let goes_by_name = |missing: &Self, id: &str| {
            let is_only_a_name = missing.code(id).is_empty() && !missing.parts[id].name.is_empty();
            may_move(missing, id) && (is_only_a_name || renamed.contains(id))
        };
        self.pair(goes_by_name, |missing, id| missing.parts[id].name.clone());
        self.pair(goes_by_name, |_, id| without_groups(id));
    }
}

fn without_groups(id: &str) -> String {
    // unittest's ids are `module.Class.name`.
    let module = || test_group(id).strip_suffix('.')?.rsplit_once('.');
    id.split_once("::")
        .or_else(module)
        .map_or(id.into(), |(file, _)| format!("{file}::{}", &id[test_group(id).len()..]))
}
