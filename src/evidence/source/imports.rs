//! What a file imports, and whether its code depends on that.

use std::collections::{BTreeMap, BTreeSet};

use super::{Role, Source, Token, on_line};

/// One name that a file imports.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Import<'a> {
    /// What the file's own code calls it.
    pub name: Option<&'a str>,
    /// The same for the same name from the same place.
    pub(super) words: Vec<&'a str>,
}

/// With their lines.
pub type Imports<'a> = Vec<(u32, Import<'a>)>;

pub struct Names<'a> {
    /// Those that the code uses, other than as a member of something.
    used: BTreeSet<&'a str>,
    /// How many imports that exist when it runs, and private functions, have each name.
    meanings: BTreeMap<&'a str, usize>,
}

impl<'a> Source<'a> {
    /// An import that is only for types does not count.
    pub fn imports_on(&self, lines: &[u32]) -> BTreeSet<&Import<'a>> {
        let runs = |line: &&u32| self.tokens_on(**line).iter().any(|token| token.role == Role::Import);
        let found = lines.iter().filter(runs).flat_map(|line| on_line(&self.imports, *line, |it| it.0));
        found.map(|(_, import)| import).collect()
    }

    /// Whether the code uses this name, and neither imports it nor has a private function for it. It may be a builtin.
    pub fn lacks(&self, name: &str) -> bool {
        self.names().used.contains(name) && !self.names().meanings.contains_key(name)
    }

    /// Whether the order of its imports decides what this name means.
    pub fn has_several_meanings_for(&self, name: &str) -> bool {
        self.names().meanings.get(name).is_some_and(|count| *count > 1)
    }

    fn names(&self) -> &Names<'a> {
        self.names.get_or_init(|| self.find_names())
    }

    fn find_names(&self) -> Names<'a> {
        let code = self.tokens.iter().filter(|token| token.role == Role::Code && token.text().is_some());
        let with_previous = code.clone().zip([None].into_iter().chain(code.map(Token::text)));
        let used =
            with_previous.filter(|(token, previous)| !token.is_label && !matches!(previous, Some("." | "?." | "::")));

        let mut lines = Vec::from_iter(self.imports.iter().map(|(line, _)| *line));
        lines.dedup();
        let imported = self.imports_on(&lines).into_iter().filter_map(|import| import.name);
        let private = self.functions.iter().filter(|function| function.is_private).map(|function| function.name);
        let mut meanings = BTreeMap::new();
        for name in imported.chain(private) {
            *meanings.entry(name).or_default() += 1;
        }
        Names { used: used.filter_map(|(token, _)| token.text()).collect(), meanings }
    }
}
