//! Tells what a command writes differently on every run, such as a timestamp, from an edit to the same file.

use std::collections::{HashMap, HashSet};

use crate::model::Hunk;

/// How many characters longer or shorter than the two that were seen a counter or a duration may get.
const SLACK: usize = 2;

/// One piece of text as the first run, the second run and an edited file have it.
type Versions<'a> = [&'a [u8]; 3];

/// Another version of what a command's first run wrote, and the diff that leads to it.
pub struct Rewrite {
    pub content: Vec<u8>,
    pub hunks: Vec<Hunk>,
}

/// What two runs of the same commands made of one file.
pub struct Runs {
    pub first: Vec<u8>,
    pub second: Rewrite,
}

/// A line that a third run may have written.
struct Stamp<'a> {
    /// Its index in the first run's file, and in the edited one.
    old: usize,
    new: usize,
    first: &'a [u8],
    second: &'a [u8],
}

impl Runs {
    /// `edited`, with the first run's line in place of each stamp.
    pub fn undo(&self, edited: &Rewrite) -> Vec<u8> {
        let mut result = lines(&edited.content);
        for stamp in self.stamps(edited) {
            result[stamp.new] = stamp.first;
        }
        result.concat()
    }

    /// `edited`, with `head`'s line in place of each stamp that has overwritten a value which the task committed.
    pub fn keep_committed(&self, base: &[u8], head: &Rewrite, edited: &Rewrite) -> Vec<u8> {
        let on_base: HashSet<&[u8]> = lines(base).into_iter().collect();
        let in_head = replacements(head);

        let mut result = lines(&edited.content);
        for stamp in self.stamps(edited) {
            let Some(committed) = in_head.get(&stamp.old).filter(|line| !on_base.contains(**line)) else { continue };
            if differs_where_runs_do([stamp.first, stamp.second, committed], |_| true) {
                result[stamp.new] = committed;
            }
        }
        result.concat()
    }

    fn stamps(&self, edited: &Rewrite) -> Vec<Stamp<'_>> {
        let first = lines(&self.first);
        let in_second = replacements(&self.second);
        let own = lines(&edited.content);
        let stamp = |(old, new): (usize, usize)| {
            let stamp = Stamp { old, new, first: first.get(old).copied()?, second: in_second.get(&old).copied()? };
            differs_where_runs_do([stamp.first, stamp.second, own.get(new)?], has_their_form).then_some(stamp)
        };
        replaced_lines(&edited.hunks).filter_map(stamp).collect()
    }
}

/// By the index of a line of the first run, the one that stands in its place.
fn replacements(rewrite: &Rewrite) -> HashMap<usize, &[u8]> {
    let lines = lines(&rewrite.content);
    replaced_lines(&rewrite.hunks).filter_map(|(old, new)| Some((old, *lines.get(new)?))).collect()
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// The old and the new index of each line that was replaced one for one.
fn replaced_lines(hunks: &[Hunk]) -> impl Iterator<Item = (usize, usize)> {
    let index = |line: u32| (line as usize).saturating_sub(1);
    let even = hunks.iter().filter(|hunk| hunk.removed.len() == hunk.added.len());
    even.flat_map(move |hunk| (index(hunk.old_line)..).zip(index(hunk.new_line)..).take(hunk.added.len()))
}

/// Whether the edited line differs only in words that the runs wrote differently, and each of those `fits`.
fn differs_where_runs_do(line: Versions, fits: impl Fn(Versions) -> bool) -> bool {
    each_change(line.map(words), |word @ [first, second, _]| first != second && fits(word))
}

/// Whether a run could have written the edited word. Its place does not tell: a builder may set a version there.
fn has_their_form(word: Versions) -> bool {
    let fits = |[first, second, edited]: Versions| {
        let slack = if first == second { 0 } else { SLACK };
        let has_length = [first, second].iter().any(|seen| seen.len().abs_diff(edited.len()) <= slack);
        // Two runs share their hour and their date. A clock pads those, and a version does not.
        let may_vary = first != second || first.len() > 1;
        may_vary && has_length && alphabet(edited) <= alphabet(first).max(alphabet(second))
    };

    let [first, second, edited] = word.map(fields);
    if first.len() != second.len() {
        // Its punctuation is random too, as in Base64.
        return fits(word);
    }
    each_change([first, second, edited], fits)
}

/// Whether the three have as many pieces, and every piece that was edited `fits`.
fn each_change([first, second, edited]: [Vec<&[u8]>; 3], fits: impl Fn(Versions) -> bool) -> bool {
    first.len() == second.len()
        && first.len() == edited.len()
        && (0..first.len()).all(|at| first[at] == edited[at] || fits([first[at], second[at], edited[at]]))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Alphabet {
    Decimal,
    Hexadecimal,
    Any,
}

fn alphabet(field: &[u8]) -> Alphabet {
    if field.iter().all(u8::is_ascii_digit) {
        Alphabet::Decimal
    } else if field.iter().all(u8::is_ascii_hexdigit) {
        Alphabet::Hexadecimal
    } else {
        Alphabet::Any
    }
}

fn fields(word: &[u8]) -> Vec<&[u8]> {
    word.chunk_by(|one, next| one.is_ascii_alphanumeric() == next.is_ascii_alphanumeric()).collect()
}

/// The words, and what lies between them. A time or a number is one word.
fn words(line: &[u8]) -> Vec<&[u8]> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b":.-+".contains(byte);
    line.chunk_by(|one, next| is_in_word(one) == is_in_word(next)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewrite(text: &str) -> Rewrite {
        let line = || ["line"].into_iter().collect();
        Rewrite { content: text.into(), hunks: vec![Hunk { old_line: 1, new_line: 1, removed: line(), added: line() }] }
    }

    #[test]
    fn a_word_of_another_form_than_the_runs_wrote_is_an_edit() {
        let rows = [
            (["1767225600", "1767225601", "1767229999"], true),
            (["9ms", "12ms", "140ms"], true),
            (["09:59:58.1", "09:59:58.93", "10:00:00.512"], true),
            (["3fa9c01", "1234567", "beef042"], true),
            (["1.0.123", "1.0.124", "1.0.130"], true),
            (["1.0.123", "1.0.124", "2.0.0"], false),
            (["dev1767225600", "dev1767225601", "2.0.0"], false),
            (["1767225600", "1767225601", "1"], false),
            (["265210", "265450", "unknown"], false),
            (["3fa9c01", "77b0e4d", "unknown"], false),
        ];
        for ([first, second, edited], is_stamp) in rows {
            let runs = Runs { first: first.into(), second: rewrite(second) };
            let expected = if is_stamp { first } else { edited };
            assert_eq!(runs.undo(&rewrite(edited)), expected.as_bytes(), "{edited}");
        }
    }

    #[test]
    fn a_stamp_does_not_replace_a_value_that_the_task_committed() {
        let runs = Runs { first: "a=1001".into(), second: rewrite("a=1002") };
        let rows = [
            ("a=two", "a=1003", "a=two"),
            ("a=two", "a=three", "a=three"),
            ("a=0", "a=1003", "a=1003"),
            ("b=1000", "a=1003", "a=1003"),
        ];
        for (head, edited, expected) in rows {
            assert_eq!(runs.keep_committed(b"a=0", &rewrite(head), &rewrite(edited)), expected.as_bytes(), "{head}");
        }
    }

    #[test]
    fn only_a_word_that_two_runs_wrote_differently_is_not_an_edit() {
        let first = "{\"at\": \"2026-01-01T10:00:01\", \"fields\": \"a\"}\r\n";
        let second = first.replace(":01", ":02");
        let later = first.replace("01T10", "02T11");
        let rows = [
            (later.clone(), true),
            (later.replace("\"a\"", "\"b\""), false),
            (later.replace("\"a\"", "\"a b\""), false),
            (later.replace('\r', ""), false),
            ("\n".into(), false),
        ];
        let runs = Runs { first: first.into(), second: rewrite(&second) };

        for (edited, is_undone) in rows {
            let expected = if is_undone { first } else { &edited };
            assert_eq!(runs.undo(&rewrite(&edited)), expected.as_bytes(), "{edited}");
        }
    }
}
