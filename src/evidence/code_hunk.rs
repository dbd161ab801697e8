//! One hunk of a change's code, and how to undo it or apply it by itself.

use std::collections::BTreeSet;

use super::source::words;

#[derive(Debug, Clone, PartialEq)]
pub struct CodeHunk {
    pub path: String,
    /// Another one only in a renamed file.
    pub path_on_base: String,
    pub line: u32,
    /// Takes it out of the head's file. None if the hunk is the whole file.
    pub undo: Option<Splice>,
    /// Puts it into the base's file.
    pub redo: Option<Splice>,
    pub kind: HunkKind,
    /// The program runs the same without it, so no test is expected to notice.
    pub is_inert: bool,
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

#[derive(Debug, Clone, PartialEq)]
pub struct Splice {
    /// The line before which `text` goes.
    pub at: u32,
    dropped: Vec<u32>,
    text: String,
}

impl HunkKind {
    pub fn is_import(self) -> bool {
        matches!(self, Self::Imports | Self::OtherImports)
    }
}

impl CodeHunk {
    pub fn whole_file(path: &str, kind: HunkKind) -> Self {
        Self { path: path.into(), path_on_base: path.into(), line: 1, undo: None, redo: None, kind, is_inert: false }
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.line)
    }

    /// Whether its old code has a word that the `other` hunk removes. That only decides whether a run is worth trying.
    pub fn may_have_used(&self, other: &Self) -> bool {
        let is_deleted_file = other.undo.is_none() && other.kind == HunkKind::Removal;
        let had_code = self.undo.as_ref().is_some_and(|old| !old.text.is_empty());
        self != other && (is_deleted_file && had_code || shares_word(&self.undo, &other.undo, &other.redo))
    }

    /// The same for its new code, and a word that the `other` hunk adds.
    pub fn may_use(&self, other: &Self) -> bool {
        self != other && shares_word(&self.redo, &other.redo, &other.undo)
    }

    pub fn only_adds(&self) -> bool {
        self.undo.as_ref().is_some_and(|old| old.text.trim().is_empty())
    }

    /// Whether it changes imports, or adds lines that start at the margin, as a constant or a helper does.
    pub fn only_declares(&self) -> bool {
        let is_at_margin = |new: &Splice| !new.text.trim_start_matches('\n').starts_with([' ', '\t']);
        self.kind == HunkKind::Imports || self.only_adds() && self.redo.as_ref().is_some_and(is_at_margin)
    }

    /// Undoing the result brings its old lines back, and leaves the new ones too.
    pub fn keeping_new_lines(&self) -> Self {
        Self { undo: self.undo.clone().map(|undo| Splice { dropped: Vec::new(), ..undo }), ..self.clone() }
    }
}

/// Whether `code` has a word that is in `one_side` of another hunk, and not in its `other_side`.
fn shares_word(code: &Option<Splice>, one_side: &Option<Splice>, other_side: &Option<Splice>) -> bool {
    let [code, one_side, other_side] = [code, one_side, other_side]
        .map(|side| BTreeSet::from_iter(side.iter().flat_map(|splice| words(&splice.text))));
    one_side.difference(&other_side).any(|word| code.contains(word))
}

impl Splice {
    /// Replaces the numbered lines `from` with those of `to`.
    pub fn new(at: u32, from: &[(u32, &str)], to: &[(u32, &str)]) -> Self {
        let dropped: Vec<u32> = from.iter().map(|(number, _)| *number).collect();
        let text = to.iter().flat_map(|(_, line)| [line, "\n"]).collect();
        Self { at, dropped, text }
    }

    pub fn apply(&self, file: &[u8]) -> Vec<u8> {
        let mut result = Vec::new();
        for (line, number) in file.split_inclusive(|byte| *byte == b'\n').chain([&b""[..]]).zip(1..) {
            if number == self.at {
                if result.last().is_some_and(|last| *last != b'\n') {
                    result.push(b'\n');
                }
                result.extend(self.text.as_bytes());
            }
            if self.dropped.binary_search(&number).is_err() {
                result.extend(line);
            }
        }
        result
    }
}
