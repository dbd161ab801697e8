//! Finds the text of tests by their names, to tell whether it has moved or is gone.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::source::{Source, Token, words};
use crate::model::test_name;

/// A path and its text.
pub type File<'a> = (&'a str, String);

pub fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The one of these names that a line has as a string or as a word.
pub fn name_in<'n>(line: &str, names: &BTreeSet<&'n str>) -> Option<&'n str> {
    static STRING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`"#).expect("a valid pattern"));
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\\(["'\\])"#).expect("a valid pattern"));
    let title = |quoted: &str| names.get(&*ESCAPE.replace_all(&quoted[1..quoted.len() - 1], "$1")).copied();
    let titles = STRING.find_iter(line).filter_map(|found| title(found.as_str()));
    titles.chain(words(line).filter_map(|word| names.get(word).copied())).next()
}

/// The names of these tests whose text is in a file `before`, and in none `after`.
pub fn rewritten(ids: &[String], before: &[File], after: &[File]) -> BTreeSet<String> {
    let [before, after] = [before, after].map(|files| BTreeSet::from_iter(bodies(ids, files).map(Body::content)));
    before.difference(&after).map(|(name, _)| name.to_string()).collect()
}

/// The lines below the names of some tests, in the order of their files.
#[derive(Default)]
pub struct TestTexts {
    /// A name may be used more than once.
    by_name: HashMap<String, Vec<Vec<String>>>,
    /// Where each line stands among all of them.
    positions: HashMap<String, Vec<usize>>,
}

impl TestTexts {
    /// Of those tests that these files spell out.
    pub fn of(ids: &[String], files: &[File]) -> Self {
        let mut texts = Self::default();
        let mut next_position = 0..;
        for Body { name, below: lines, .. } in bodies(ids, files) {
            for (line, position) in lines.iter().zip(&mut next_position) {
                texts.positions.entry(line.clone()).or_default().push(position);
            }
            let uses = texts.by_name.entry(name.into()).or_default();
            // A name with no lines below it may be a table's entry, and so the input.
            if !lines.is_empty() {
                uses.push(lines);
            }
        }
        texts
    }

    pub fn spells(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Whether the `other` tests have every line of this one, in its order.
    pub fn is_kept_in(&self, name: &str, other: &Self) -> bool {
        let is_kept = |uses: &Vec<Vec<String>>| !uses.is_empty() && uses.iter().all(|lines| other.has_in_order(lines));
        other.by_name.get(name).is_none_or(Vec::is_empty) && self.by_name.get(name).is_some_and(is_kept)
    }

    fn has_in_order(&self, lines: &[String]) -> bool {
        let after_next = |from: usize, line: &String| {
            let positions = self.positions.get(line)?;
            Some(positions.get(positions.partition_point(|position| *position < from))? + 1)
        };
        lines.iter().try_fold(0, after_next).is_some()
    }
}

struct Body<'a> {
    name: &'a str,
    /// The line with the name. It gains `self` or a fixture while the test stays the same.
    first: String,
    /// The code of the lines that are indented below it, or that close a bracket at its own level.
    below: Vec<String>,
}

impl<'a> Body<'a> {
    fn content(self) -> (&'a str, Vec<String>) {
        (self.name, if self.below.is_empty() { vec![self.first] } else { self.below })
    }
}

fn bodies<'a>(ids: &'a [String], files: &'a [File]) -> impl Iterator<Item = Body<'a>> {
    let names: BTreeSet<&str> = ids.iter().map(|id| test_name(id)).collect();
    files.iter().flat_map(move |(path, text)| bodies_in(path, text, &names))
}

fn bodies_in<'a>(path: &str, text: &'a str, names: &BTreeSet<&'a str>) -> Vec<Body<'a>> {
    let mut bodies = Vec::new();
    if !text.lines().any(|line| name_in(line, names).is_some()) {
        return bodies;
    }

    let source = Source::of(path, text);
    let code_on = |number| Vec::from_iter(source.on(&[number]).iter().filter_map(Token::text).map(str::trim)).join(" ");
    let mut lines = text.lines().zip(1..).filter(|(_, number)| source.has_code_on(*number)).peekable();
    while let Some((first, number)) = lines.next() {
        if let Some(name) = name_in(first, names) {
            let is_below = |(line, number): &(&str, u32)| {
                let closes = indent_of(line) == indent_of(first) && line.trim_start().starts_with([')', ']', '}']);
                indent_of(line) > indent_of(first) || closes || source.starts_inside_string(*number)
            };
            let below = std::iter::from_fn(|| lines.next_if(is_below)).map(|(_, number)| code_on(number)).collect();
            bodies.push(Body { name, first: code_on(number), below });
        }
    }
    bodies
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_has_moved_only_if_its_text_has() {
        let ids = ["a.py::kept", "a.py::other", "a.py::untouched"].map(String::from);
        let before = [("a.py", "def kept():\n    f(1)\n\ndef other():\n    f(2)\n".to_owned())];
        let after = [
            ("a.py", "class A:\n  def kept(self):\n      f(1)\n".to_owned()),
            ("b.py", "def other():\n    g(2)\n".to_owned()),
        ];
        assert_eq!(Vec::from_iter(rewritten(&ids, &before, &after)), ["other"]);
    }

    #[test]
    fn a_title_may_hold_quotes() {
        let names = BTreeSet::from(["isn't \"a\""]);
        for line in [r#"test("isn't \"a\"", f)"#, r#"test('isn\'t "a"', f)"#, r#"test(`isn't "a"`, f)"#] {
            assert_eq!(name_in(line, &names), Some("isn't \"a\""), "{line}");
        }
    }
}
