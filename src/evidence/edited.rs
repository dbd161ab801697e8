//! Finds the tests that a change has edited: those whose name is the nearest above a changed line.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::source::indent_of;
use super::split::quote;
use super::test_text::names_in;
use crate::model::{ChangedTest, test_name};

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

    let known = by_name.keys().copied().collect();
    let mut found = BTreeSet::new();
    for edit in edits {
        for name in BTreeSet::from_iter(edited_lines(edit, &known).into_values()) {
            let (here, elsewhere): (Vec<&String>, Vec<&String>) =
                by_name[name].iter().partition(|id| id.starts_with(&edit.path));
            // Not every runner's ids name their file.
            found.extend(if here.is_empty() { elsewhere } else { here }.into_iter().cloned());
        }
    }
    found
}

/// The lines that were added inside these tests, with none taken away. One may be an early `return`.
pub fn added_inside<'a>(ids: impl Iterator<Item = &'a String>, edits: &[Edit]) -> Vec<ChangedTest> {
    let known = ids.map(|id| test_name(id)).collect();
    let mut found = Vec::new();
    for edit in edits {
        let inside = edited_lines(edit, &known);
        let added = BTreeSet::from_iter(edit.added.iter().filter(|number| inside.contains_key(number)));
        for (number, line) in (1..).zip(edit.text.lines()).filter(|(number, _)| added.contains(number)) {
            found.push(ChangedTest {
                path: edit.path.clone(),
                line: Some(number),
                before: None,
                after: Some(quote(line)),
            });
        }
    }
    found
}

/// The name of the test to which each edited line belongs, by its number.
fn edited_lines<'a>(edit: &Edit, known: &BTreeSet<&'a str>) -> BTreeMap<u32, &'a str> {
    let changed = BTreeSet::from_iter(&edit.changed);
    let added = BTreeSet::from_iter(&edit.added);
    let mut names = BTreeMap::new();
    let mut nearest = None;
    let mut is_inside = false;
    for (number, line) in (1..).zip(edit.text.lines()) {
        let indent = indent_of(line);
        is_inside &= line.trim().is_empty() || nearest.is_some_and(|(_, level)| indent > level);
        // Inside a test, a name is only used, as it is if tests are named after what they call.
        if !is_inside && let Some(name) = names_in(line, known).next() {
            nearest = Some((name, indent));
            is_inside = true;
        }
        // A line that is added at the test's own level comes after it.
        if let Some((name, level)) = nearest
            && (changed.contains(&number) || added.contains(&number) && indent > level)
        {
            names.insert(number, name);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_belongs_to_the_test_above_it() {
        let ids = ["a.py::old", "b.py::old", "a.py::cart > has spaces"].map(String::from);
        // The text, whether its last line was only added, and the edited tests.
        let rows = [
            ("def old():\n    f(1, 2)", false, "a.py::old"),
            ("def old():\n    f(1)\n    g(2)", true, "a.py::old"),
            ("def old():\n    f(1)\nfrom shop import g", true, ""),
            ("def old():\n    a.old()\n\n    a.old()", true, "a.py::old"),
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
