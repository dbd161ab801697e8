//! One hunk of a change's code, and how to undo it or apply it by itself.

use std::collections::BTreeSet;

use super::layout::words;

#[derive(Debug, PartialEq)]
pub struct CodeHunk {
    pub path: String,
    pub line: u32,
    /// Takes it out of the head's file. None if the hunk is the whole file.
    pub undo: Option<Splice>,
    /// Puts it into the base's file.
    pub redo: Option<Splice>,
    pub kind: HunkKind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HunkKind {
    Logic,
    /// It only takes code away.
    Removal,
    /// It imports something from another place.
    OtherImports,
    /// It only adds imports or exports, or only removes some.
    Imports,
}

#[derive(Debug, PartialEq)]
pub struct Splice {
    /// The line before which `text` goes.
    pub at: u32,
    dropped: Vec<u32>,
    text: String,
}

impl CodeHunk {
    /// Whether its old code has a word that the `other` hunk removes. That only decides whether a run is worth trying.
    pub fn may_use(&self, other: &Self) -> bool {
        let Some(own) = &self.undo else { return false };
        let Some((old, new)) = other.undo.as_ref().zip(other.redo.as_ref()) else { return !own.text.is_empty() };
        let [own, kept] = [own, new].map(|splice| BTreeSet::from_iter(words(&splice.text)));
        words(&old.text).any(|word| own.contains(word) && !kept.contains(word))
    }
}

impl Splice {
    /// Replaces the numbered lines `from` with those of `to`. If `from` is empty, they go before `start`.
    pub fn new(from: &[(u32, &str)], to: &[(u32, &str)], start: u32) -> Self {
        let dropped: Vec<u32> = from.iter().map(|(number, _)| *number).collect();
        let text = to.iter().flat_map(|(_, line)| [line, "\n"]).collect();
        Self { at: dropped.first().copied().unwrap_or(start), dropped, text }
    }

    pub fn apply(&self, file: &[u8]) -> Vec<u8> {
        let mut result = Vec::new();
        for (line, number) in file.split_inclusive(|byte| *byte == b'\n').chain([&b""[..]]).zip(1..) {
            if number == self.at {
                result.extend(self.text.as_bytes());
            }
            if self.dropped.binary_search(&number).is_err() {
                result.extend(line);
            }
        }
        result
    }
}
