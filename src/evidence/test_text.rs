//! Finds the text of tests by their names, to tell whether it has moved or is gone.

use std::collections::{BTreeSet, HashMap};
use std::iter::{from_fn, once};
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::source::{Source, words};
use crate::model::test_name;

/// A path and its text.
pub type File<'a> = (&'a str, String);

/// Those of these names that a line has, first as a string and then as a word. This works in any language.
pub fn names_in<'n>(line: &str, names: &BTreeSet<&'n str>) -> impl Iterator<Item = &'n str> {
    static STRING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`"#).expect("a valid pattern"));
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\\(["'\\])"#).expect("a valid pattern"));
    let title = |quoted: &str| names.get(&*ESCAPE.replace_all(&quoted[1..quoted.len() - 1], "$1")).copied();
    let titles = STRING.find_iter(line).filter_map(move |found| title(found.as_str()));
    titles.chain(words(line).filter_map(|word| names.get(word).copied()))
}

/// A name, and then each part of it that ends before an underscore, the longest first. The first word, which is
/// `test` in most names and occurs in most files, is left out.
fn stems(name: &str) -> impl Iterator<Item = &str> {
    let shorter = name.rmatch_indices('_').map(|(end, _)| &name[..end]);
    once(name).chain(shorter.filter(|stem| stem.contains('_')))
}

/// The code of some tests, in the order of their files.
#[derive(Default)]
pub struct TestTexts {
    spelled: BTreeSet<String>,
    /// A name may be used more than once.
    by_name: HashMap<String, Vec<Rc<Code>>>,
    /// Where each line stands among all of them.
    positions: HashMap<String, Vec<usize>>,
}

impl TestTexts {
    /// Of those tests that these files spell out.
    pub fn of(ids: &[String], files: &[File]) -> Self {
        let names = names_of(ids);
        let stems = names.iter().flat_map(|name| stems(name)).collect();
        let lines = files.iter().flat_map(|(_, text)| text.lines());
        let spelled = lines.flat_map(|line| names_in(line, &stems)).map(String::from).collect();

        let mut texts = Self { spelled, ..Self::default() };
        let names = names.into_iter().map(|name| texts.written(name)).collect();
        let mut next_position = 0..;
        for Body { name, code, .. } in files.iter().flat_map(|file| bodies_in(file, &names, &BTreeSet::new())) {
            for (line, position) in code.lines.iter().zip(&mut next_position) {
                texts.positions.entry(line.clone()).or_default().push(position);
            }
            texts.by_name.entry(name.into()).or_default().push(Rc::new(code));
        }
        texts
    }

    pub fn spells(&self, name: &str) -> bool {
        self.spelled.contains(name)
    }

    /// Libraries for unittest append a case's values to the name that is written.
    pub fn written<'a>(&self, name: &'a str) -> &'a str {
        stems(name).find(|stem| self.spells(stem)).unwrap_or(name)
    }

    /// Each use of the name.
    pub fn code_of(&self, name: &str) -> Vec<Rc<Code>> {
        without_mentions(self.by_name.get(name).cloned().unwrap_or_default())
    }

    /// Whether these tests have every line of that code, in its order, under other names than its own.
    pub fn keep(&self, name: &str, code: &[Rc<Code>]) -> bool {
        !code.is_empty() && !self.by_name.contains_key(name) && code.iter().all(|code| self.has_in_order(&code.lines))
    }

    fn has_in_order(&self, lines: &[String]) -> bool {
        let after_next = |from: usize, line: &String| {
            let positions = self.positions.get(line)?;
            Some(positions.get(positions.partition_point(|position| *position < from))? + 1)
        };
        lines.iter().try_fold(0, after_next).is_some()
    }
}

/// Beside a longer use of a name, a single line only mentions it, as an import does.
pub fn without_mentions(mut uses: Vec<Rc<Code>>) -> Vec<Rc<Code>> {
    let is_one_line = uses.iter().all(|code| code.is_one_line);
    uses.retain(|code| code.is_one_line == is_one_line);
    uses
}

pub struct Body<'a> {
    pub name: &'a str,
    /// The classes, modules or suites around it, from the outside in.
    pub groups: Vec<&'a str>,
    pub code: Code,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Code {
    /// The statements inside the one with the name. That one gains `self` or a fixture while the test stays the same, so
    /// the rest of it counts only if it holds no others.
    lines: Vec<String>,
    is_one_line: bool,
}

pub fn names_of(ids: &[String]) -> BTreeSet<&str> {
    ids.iter().map(|id| test_name(id)).collect()
}

/// The statements that have one of the `names`, each with those of the `groups` that it is in.
pub fn bodies_in<'n>((path, text): &File, names: &BTreeSet<&'n str>, groups: &BTreeSet<&'n str>) -> Vec<Body<'n>> {
    let name_in = |line| names_in(line, names).next();
    let mut bodies = Vec::new();
    if text.lines().find_map(name_in).is_none() {
        return bodies;
    }

    let source = Source::of(path, text);
    let mut statements = source.statements().peekable();
    let mut around: Vec<(usize, &str)> = Vec::new();
    while let Some((first, code)) = statements.next() {
        around.retain(|(depth, _)| *depth < first.depth);
        let Some(name) = name_in(first.text) else {
            around.extend(names_in(first.text, groups).next().map(|group| (first.depth, group)));
            continue;
        };
        let inner = from_fn(|| statements.next_if(|(next, _)| next.depth > first.depth));
        let below: Vec<String> = inner.map(|(_, code)| code).collect();
        let is_one_line = below.is_empty();
        let lines = if is_one_line { vec![code.trim_end_matches(" ;").replacen(name, "", 1)] } else { below };
        let groups = around.iter().map(|(_, group)| *group).collect();
        bodies.push(Body { name, groups, code: Code { lines, is_one_line } });
    }
    bodies
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_may_hold_quotes() {
        let names = BTreeSet::from(["isn't \"a\""]);
        for line in [r#"test("isn't \"a\"", f)"#, r#"test('isn\'t "a"', f)"#, r#"test(`isn't "a"`, f)"#] {
            assert_eq!(names_in(line, &names).next(), Some("isn't \"a\""), "{line}");
        }
    }
}
