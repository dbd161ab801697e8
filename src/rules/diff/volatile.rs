//! Tells what a command writes differently on every run, such as a timestamp, from an edit to the same file.

use std::collections::HashMap;

use crate::model::Hunk;

/// Another version of what a command's first run wrote, and the diff that leads to it.
pub struct Rewrite {
    pub content: Vec<u8>,
    pub hunks: Vec<Hunk>,
}

/// `edited`, with `first`'s line wherever the two differ only in words that a `second` run also wrote differently.
pub fn undo(first: &[u8], second: &Rewrite, edited: &Rewrite) -> Vec<u8> {
    let first = lines(first);
    let second_lines = lines(&second.content);
    let in_second: HashMap<usize, usize> = replaced_lines(&second.hunks).collect();

    let mut result = lines(&edited.content);
    for (old, new) in replaced_lines(&edited.hunks) {
        let other = in_second.get(&old).and_then(|line| second_lines.get(*line));
        if let (Some(first), Some(second), Some(line)) = (first.get(old), other, result.get_mut(new))
            && varies_alike(first, second, line)
        {
            *line = first;
        }
    }
    result.concat()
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

fn varies_alike(first: &[u8], second: &[u8], edited: &[u8]) -> bool {
    let [first, second, edited] = [first, second, edited].map(words);
    first.len() == second.len()
        && first.len() == edited.len()
        && (0..first.len()).all(|at| first[at] == edited[at] || first[at] != second[at])
}

/// The words, and what lies between them. A time or a number is one word.
fn words(line: &[u8]) -> Vec<&[u8]> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b":.-+".contains(byte);
    line.chunk_by(|one, next| is_in_word(one) == is_in_word(next)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let rewrite = |text: &str| {
            let line = || ["line"].into_iter().collect();
            Rewrite {
                content: text.into(),
                hunks: vec![Hunk { old_line: 1, new_line: 1, removed: line(), added: line() }],
            }
        };

        for (edited, is_undone) in rows {
            let expected = if is_undone { first } else { &edited };
            assert_eq!(undo(first.as_bytes(), &rewrite(&second), &rewrite(&edited)), expected.as_bytes(), "{edited}");
        }
    }
}
