//! Finds the tests that a change has edited: those whose name is the nearest above a changed line.

use std::collections::{BTreeSet, HashMap};

use crate::model::test_name;

/// A changed file with tests, as the head has it.
#[derive(Default)]
pub struct Edit {
    pub path: String,
    pub text: String,
    /// Where lines were changed or removed, counted from 1.
    pub changed: Vec<u32>,
    /// Where lines were only added.
    pub added: Vec<u32>,
}

pub fn edited<'a>(ids: impl Iterator<Item = &'a String>, edits: &[Edit]) -> BTreeSet<String> {
    let mut by_name: HashMap<&str, Vec<&String>> = HashMap::new();
    ids.for_each(|id| by_name.entry(test_name(id)).or_default().push(id));

    let mut found = BTreeSet::new();
    for edit in edits {
        for name in edited_names(edit, |word| by_name.contains_key(word)) {
            let (here, elsewhere): (Vec<&String>, Vec<&String>) =
                by_name[name].iter().partition(|id| id.starts_with(&edit.path));
            // Not every runner's ids name their file.
            found.extend(if here.is_empty() { elsewhere } else { here }.into_iter().cloned());
        }
    }
    found
}

fn edited_names(edit: &Edit, is_name: impl Fn(&str) -> bool) -> BTreeSet<&str> {
    let changed = BTreeSet::from_iter(&edit.changed);
    let added = BTreeSet::from_iter(&edit.added);
    let mut names = BTreeSet::new();
    let mut nearest = None;
    for (number, line) in (1..).zip(edit.text.lines()) {
        let indent = indent_of(line);
        if let Some(name) = name_in(line, &is_name) {
            nearest = Some((name, indent));
        }
        // A line that is added at the test's own level comes after it.
        if let Some((name, level)) = nearest
            && (changed.contains(&number) || added.contains(&number) && indent > level)
        {
            names.insert(name);
        }
    }
    names
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn name_in(line: &str, is_name: impl Fn(&str) -> bool) -> Option<&str> {
    let words = line.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    line.split(['"', '\'', '`']).chain(words).find(|word| is_name(word))
}

/// The names of these tests whose text is in a file `before`, and in none `after`.
pub fn rewritten(ids: &[String], before: &[String], after: &[String]) -> BTreeSet<String> {
    let names: BTreeSet<&str> = ids.iter().map(|id| test_name(id)).collect();
    let [before, after] = [before, after]
        .map(|texts| BTreeSet::from_iter(texts.iter().flat_map(|it| bodies(it, &names)).map(without_first_line)));
    before.difference(&after).map(|(name, _)| name.to_string()).collect()
}

/// That line gains or loses `self` when a test moves into a class or out of one. A test of one line keeps it.
fn without_first_line<'a>((name, mut lines): (&'a str, Vec<&'a str>)) -> (&'a str, Vec<&'a str>) {
    if lines.len() > 1 {
        lines.remove(0);
    }
    (name, lines)
}

/// The lines of some tests, without their names, in the order of their files.
#[derive(Default)]
pub struct TestTexts {
    /// A name may be used more than once.
    by_name: HashMap<String, Vec<Vec<String>>>,
    /// Also those with no lines below them.
    names: BTreeSet<String>,
    /// Where each line stands among all of them.
    positions: HashMap<String, Vec<usize>>,
}

impl TestTexts {
    /// Of those tests that these files spell out. A name with no lines below it may be a table's entry, and so the input.
    pub fn of(ids: &[String], files: &[String]) -> Self {
        let names: BTreeSet<&str> = ids.iter().map(|id| test_name(id)).collect();
        let mut texts = Self::default();
        let mut next_position = 0..;
        for (name, lines) in files.iter().flat_map(|text| bodies(text, &names)) {
            texts.names.insert(name.into());
            if lines.len() == 1 {
                continue;
            }
            let mut lines: Vec<String> = lines.into_iter().map(String::from).collect();
            lines[0] = lines[0].replacen(name, "", 1);
            for (line, position) in lines.iter().zip(&mut next_position) {
                texts.positions.entry(line.clone()).or_default().push(position);
            }
            texts.by_name.entry(name.into()).or_default().push(lines);
        }
        texts
    }

    pub fn spells(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Whether the `other` tests have every line of this one, in its order, under other names.
    pub fn is_kept_in(&self, name: &str, other: &Self) -> bool {
        let is_kept = |texts: &Vec<Vec<String>>| texts.iter().all(|lines| other.has_in_order(lines));
        !other.by_name.contains_key(name) && self.by_name.get(name).is_some_and(is_kept)
    }

    fn has_in_order(&self, lines: &[String]) -> bool {
        let after_next = |from: usize, line: &String| {
            let positions = self.positions.get(line)?;
            Some(positions.get(positions.partition_point(|position| *position < from))? + 1)
        };
        lines.iter().try_fold(0, after_next).is_some()
    }
}

/// Each of the names, with its line and the lines that are indented below that.
fn bodies<'a>(text: &'a str, names: &BTreeSet<&str>) -> Vec<(&'a str, Vec<&'a str>)> {
    let mut bodies = Vec::new();
    let mut lines = text.lines().filter(|line| !line.trim().is_empty()).peekable();
    while let Some(first) = lines.next() {
        if let Some(name) = name_in(first, |word| names.contains(word)) {
            let inner = std::iter::from_fn(|| lines.next_if(|line| indent_of(line) > indent_of(first)));
            bodies.push((name, [first].into_iter().chain(inner).map(str::trim).collect()));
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
        let before = ["def kept():\n    f(1)\n\ndef other():\n    f(2)\n".to_owned()];
        let after = ["class A:\n  def kept(self):\n      f(1)\n".to_owned(), "def other():\n    g(2)\n".to_owned()];
        assert_eq!(Vec::from_iter(rewritten(&ids, &before, &after)), ["other"]);
    }

    #[test]
    fn an_edit_belongs_to_the_test_above_it() {
        let ids = ["a.py::old", "b.py::old", "a.py::cart > has spaces"].map(String::from);
        // The text, whether its last line was only added, and the edited tests.
        let rows = [
            ("def old():\n    f(1, 2)", false, "a.py::old"),
            ("def old():\n    f(1)\n    g(2)", true, "a.py::old"),
            ("def old():\n    f(1)\nfrom shop import g", true, ""),
            ("def older():\n    f(1)", false, ""),
            ("def old(): pass\ntest('has spaces', () => {\n  f()", false, "a.py::cart > has spaces"),
        ];
        for (text, is_added, expected) in rows {
            let mut edit = Edit { path: "a.py".into(), text: text.into(), ..Edit::default() };
            let lines = if is_added { &mut edit.added } else { &mut edit.changed };
            lines.push(text.lines().count() as u32);
            assert_eq!(Vec::from_iter(edited(ids.iter(), &[edit])).join(" "), expected, "{text}");
        }
    }
}
