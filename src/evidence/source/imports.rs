//! What a file imports, and whether its code depends on that.

use std::collections::BTreeSet;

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
    imported: BTreeSet<&'a str>,
    /// Those of the imported ones that exist when it runs.
    available: BTreeSet<&'a str>,
}

impl<'a> Source<'a> {
    /// An import that is only for types does not count.
    pub fn imports_on(&self, lines: &[u32]) -> BTreeSet<&Import<'a>> {
        let runs = |line: &&u32| self.tokens_on(**line).iter().any(|token| token.role == Role::Import);
        let found = lines.iter().filter(runs).flat_map(|line| on_line(&self.imports, *line, |it| it.0));
        found.map(|(_, import)| import).collect()
    }

    /// Whether the code uses this name without importing it, as it does a builtin.
    pub fn has_other_meaning_for(&self, name: &str) -> bool {
        self.names().used.contains(name) && !self.names().available.contains(name)
    }

    /// Also if that is only for types.
    pub fn imports(&self, name: &str) -> bool {
        self.names().imported.contains(name)
    }

    fn names(&self) -> &Names<'a> {
        self.names.get_or_init(|| self.find_names())
    }

    fn find_names(&self) -> Names<'a> {
        let texts = self.tokens.iter().filter(|token| token.role == Role::Code).filter_map(Token::text);
        let with_previous = texts.clone().zip([""].into_iter().chain(texts));
        let used = with_previous.filter(|(_, previous)| !matches!(*previous, "." | "?." | "::"));
        let mut lines = Vec::from_iter(self.imports.iter().map(|(line, _)| *line));
        lines.dedup();
        Names {
            used: used.map(|(text, _)| text).collect(),
            imported: self.imports.iter().filter_map(|(_, import)| import.name).collect(),
            available: self.imports_on(&lines).iter().filter_map(|import| import.name).collect(),
        }
    }
}
