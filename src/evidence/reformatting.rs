//! Tells a formatter's edit of a test from a real one.

use super::effect::{self, Side};
use super::source::Source;
use crate::model::{Change, Hunk, Lines};

/// What formatters add, remove or swap, besides spaces.
const PUNCTUATION: &str = "'\",;()\\";

/// Removes the hunks that only lay the same code out anew. `old` and `new` are the file's two texts.
pub fn remove_from(change: &mut Change, old: &str, new: &str) {
    let old = Source::of(&change.path, old);
    let new = Source::of(&change.path, new);
    let only_reformats = |hunk: &Hunk| {
        let before = side(&old, hunk.old_line, &hunk.removed);
        let after = side(&new, hunk.new_line, &hunk.added);
        // The tokens lack comments, and a test may be one: a doctest, or the output of a Go example.
        effect::kind(&before, &after).is_none() && letters(&hunk.removed).eq(letters(&hunk.added))
    };
    change.hunks.retain(|hunk| !only_reformats(hunk));
}

fn side<'s, 'a>(source: &'s Source<'a>, first: u32, lines: &Lines) -> Side<'s, 'a> {
    Side { source, lines: (first..).take(lines.len()).collect() }
}

fn letters(lines: &Lines) -> impl Iterator<Item = char> {
    lines.text().chars().filter(|letter| !letter.is_whitespace() && !PUNCTUATION.contains(*letter))
}
