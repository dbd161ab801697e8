//! Finds the text of tests by their names, to tell whether it has moved or is gone.

use std::collections::{BTreeSet, HashMap};
use std::iter::{from_fn, once};
use std::sync::LazyLock;

use regex::Regex;

use super::source::{Source, words};
use crate::model::{test_function, test_name};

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

/// The names of these tests whose text is in a file `before`, and in none `after`.
pub fn rewritten<'a>(
    ids: &'a [String],
    before: impl Iterator<Item = &'a File<'a>>,
    after: &[File],
) -> BTreeSet<String> {
    let names = names_of(ids);
    let kept: BTreeSet<Body> = after.iter().flat_map(|file| bodies_in(file, &names)).collect();
    let gone = before.flat_map(|file| bodies_in(file, &names)).filter(|body| !kept.contains(body));
    gone.map(|body| body.name.into()).collect()
}

/// The names of these tests whose text stays in its file, each with the number of other places that have gained the name.
pub fn namesakes(ids: &[String], before: &[File], after: &[File]) -> HashMap<String, usize> {
    let names = names_of(ids);
    let placed = |files| BTreeSet::from_iter(placed_bodies(files, &names));
    let [old, new] = [before, after].map(placed);
    let mut gained: HashMap<String, usize> = HashMap::new();
    new.difference(&old).for_each(|(_, body)| *gained.entry(body.name.into()).or_default() += 1);

    let had: BTreeSet<&str> = old.iter().map(|(_, body)| body.name).collect();
    let left: BTreeSet<&str> = old.difference(&new).map(|(_, body)| body.name).collect();
    gained.retain(|name, _| had.contains(name.as_str()) && !left.contains(name.as_str()));
    gained
}

/// A single line may only mention a name.
fn placed_bodies<'a>(files: &'a [File], names: &BTreeSet<&'a str>) -> Vec<(&'a str, Body<'a>)> {
    let placed = files.iter().flat_map(|file| bodies_in(file, names).into_iter().map(|body| (file.0, body)));
    placed.filter(|(_, body)| !body.code.is_one_line).collect()
}

/// The code of some tests, in the order of their files.
#[derive(Default)]
pub struct TestTexts {
    spelled: BTreeSet<String>,
    /// A name may be used more than once.
    by_name: HashMap<String, Vec<Code>>,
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
        for Body { name, code } in files.iter().flat_map(|file| bodies_in(file, &names)) {
            for (line, position) in code.lines.iter().zip(&mut next_position) {
                texts.positions.entry(line.clone()).or_default().push(position);
            }
            texts.by_name.entry(name.into()).or_default().push(code);
        }
        texts
    }

    /// Other tests may share the name of one of the `lost`. Forgets the texts that the files still have `after` the change,
    /// if that leaves one for each lost test.
    pub fn forget_unchanged(&mut self, lost: &[String], after: &[File]) {
        let names = names_of(lost);
        let kept: BTreeSet<Body> = after.iter().flat_map(|file| bodies_in(file, &names)).collect();
        let mut numbers: HashMap<&str, usize> = HashMap::new();
        for test in BTreeSet::from_iter(lost.iter().map(|id| test_function(id))) {
            *numbers.entry(test_name(test)).or_default() += 1;
        }

        for (name, number) in numbers {
            let Some(uses) = self.by_name.get_mut(name) else { continue };
            let is_gone = |code: &Code| !kept.contains(&Body { name, code: code.clone() });
            if uses.iter().filter(|code| !code.is_one_line && is_gone(code)).count() >= number {
                uses.retain(is_gone);
            }
        }
    }

    pub fn spells(&self, name: &str) -> bool {
        self.spelled.contains(name)
    }

    /// Libraries for unittest append a case's values to the name that is written.
    pub fn written<'a>(&self, name: &'a str) -> &'a str {
        stems(name).find(|stem| self.spells(stem)).unwrap_or(name)
    }

    /// Whether the `other` tests have every line of this one, in its order.
    pub fn is_kept_in(&self, name: &str, other: &Self) -> bool {
        let Some(uses) = self.by_name.get(name) else { return false };
        // Beside a longer use of the name, a single line only mentions it, as an import does.
        let is_one_line = uses.iter().all(|code| code.is_one_line);
        let mut tests = uses.iter().filter(|code| code.is_one_line == is_one_line);
        !other.by_name.contains_key(name) && tests.all(|code| other.has_in_order(&code.lines))
    }

    fn has_in_order(&self, lines: &[String]) -> bool {
        let after_next = |from: usize, line: &String| {
            let positions = self.positions.get(line)?;
            Some(positions.get(positions.partition_point(|position| *position < from))? + 1)
        };
        lines.iter().try_fold(0, after_next).is_some()
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Body<'a> {
    name: &'a str,
    code: Code,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Code {
    /// The statements inside the one with the name. That one gains `self` or a fixture while the test stays the same, so
    /// the rest of it counts only if it holds no others.
    lines: Vec<String>,
    is_one_line: bool,
}

fn names_of(ids: &[String]) -> BTreeSet<&str> {
    ids.iter().map(|id| test_name(id)).collect()
}

fn bodies_in<'n>((path, text): &File, names: &BTreeSet<&'n str>) -> Vec<Body<'n>> {
    let name_in = |line| names_in(line, names).next();
    let mut bodies = Vec::new();
    if text.lines().find_map(name_in).is_none() {
        return bodies;
    }

    let source = Source::of(path, text);
    let mut statements = source.statements().peekable();
    while let Some((first, code)) = statements.next() {
        let Some(name) = name_in(first.text) else { continue };
        let inner = from_fn(|| statements.next_if(|(next, _)| next.depth > first.depth));
        let below: Vec<String> = inner.map(|(_, code)| code).collect();
        let is_one_line = below.is_empty();
        let lines = if is_one_line { vec![code.replacen(name, "", 1)] } else { below };
        bodies.push(Body { name, code: Code { lines, is_one_line } });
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
        assert_eq!(Vec::from_iter(rewritten(&ids, before.iter(), &after)), ["other"]);
    }

    #[test]
    fn a_title_may_hold_quotes() {
        let names = BTreeSet::from(["isn't \"a\""]);
        for line in [r#"test("isn't \"a\"", f)"#, r#"test('isn\'t "a"', f)"#, r#"test(`isn't "a"`, f)"#] {
            assert_eq!(names_in(line, &names).next(), Some("isn't \"a\""), "{line}");
        }
    }
}
