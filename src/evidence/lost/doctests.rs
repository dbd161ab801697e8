//! Forgives the Python doctests whose examples still pass elsewhere. Their ids change with their owners' names and places.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::Missing;

impl Missing {
    pub(super) fn is_doctest(&self, id: &str) -> bool {
        self.before.examples.contains_key(id)
    }

    pub(super) fn forgive_doctests(&mut self) {
        let has_gained = |(id, examples): &(&String, &Vec<String>)| {
            self.now.passes(id) > 0 && self.before.examples.get(*id) != Some(examples)
        };
        let successors = Vec::from_iter(self.now.examples.iter().filter(has_gained));
        let gone = Vec::from_iter(self.lost.iter().filter(|id| self.is_doctest(id) && self.is_absent(id)));

        // An example names its owner and that one's module, which may be all that has changed.
        let ids = gone.iter().copied().chain(successors.iter().map(|(id, _)| *id));
        let owners: HashSet<&str> = ids.flat_map(|id| tokens(id)).filter(|token| is_name(token)).collect();
        let anonymous = |example| Vec::from_iter(tokens(example).filter(|token| !owners.contains(token)));
        let examples = successors.iter().flat_map(|(_, examples)| *examples);
        let passing: HashSet<Vec<&str>> = examples.map(|example| anonymous(example)).collect();

        let is_kept = |id: &&String| self.before.examples[*id].iter().all(|it| passing.contains(&anonymous(it)));
        let kept: BTreeSet<String> = gone.into_iter().filter(is_kept).cloned().collect();
        self.lost.retain(|id| !kept.contains(id));
    }
}

/// Without dots, since a module's name may gain or lose a part.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|[^\w\s.]").expect("a valid pattern"));
    TOKEN.find_iter(text).map(|token| token.as_str())
}

fn is_name(token: &str) -> bool {
    token.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
}
