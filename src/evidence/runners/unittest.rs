//! unittest and Django's runner, through `reporters/dispatch_unittest.py`. An id is `module.Class.name`.

use super::{Request, Runner, named_after, pattern, python};
use crate::model::{Result, TestReport};

pub struct Unittest;

impl Runner for Unittest {
    fn prepare(&self, request: &Request) -> Result<Vec<String>> {
        Ok(vec![python::variable(request)])
    }

    fn can_select(&self) -> bool {
        true
    }

    fn tests_in<'a>(&self, report: &'a TestReport, path: &str, text: &str) -> Vec<&'a String> {
        let Some(parts) = module_path(path) else { return named_after(report, path).collect() };
        let tests_of = |module: String| -> Vec<&'a String> {
            let start = format!("{module}.");
            let ids = report.starting_with(&start);
            ids.filter(|id| id[start.len()..].split('.').next().is_some_and(|class| has_word(text, class))).collect()
        };
        // Any folder above the file may be the one that Python imports from.
        let mut found = (0..parts.len()).map(|first| tests_of(parts[first..].join(".")));
        found.find(|tests| !tests.is_empty()).unwrap_or_default()
    }

    fn id_starts(&self, old: &str, new: &str) -> Vec<[String; 2]> {
        let (Some(old), Some(new)) = (module_path(old), module_path(new)) else { return Vec::new() };
        // Python imports both from one folder.
        let shared = old.iter().zip(&new).take_while(|(one, other)| one == other).count();
        let last = shared.min(old.len() - 1).min(new.len() - 1);
        (0..=last).map(|first| [&old, &new].map(|parts| parts[first..].join(".") + ".")).collect()
    }

    fn entry_for(&self, error: &str) -> Option<String> {
        Some(format!("{}.*", &pattern!(r"^([\w.]+): ").captures(error)?[1]))
    }

    fn local_name<'a>(&self, id: &'a str) -> &'a str {
        match id.split_once("::") {
            Some((_, document)) => document,
            None => id.rmatch_indices('.').nth(1).map_or(id, |(dot, _)| &id[dot + 1..]),
        }
    }
}

/// The folders above a module, and its name.
fn module_path(path: &str) -> Option<Vec<&str>> {
    Some(path.strip_suffix(".py")?.trim_end_matches("/__init__").split('/').collect())
}

fn has_word(text: &str, word: &str) -> bool {
    let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(is_name) && !text[at + word.len()..].starts_with(is_name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::TestOutcome;

    #[test]
    fn a_moved_module_is_named_from_each_folder_that_holds_both_paths() {
        let rows = [
            ("src/t/test_a.py", "src/t/test_b.py", "src.t.test_a.>src.t.test_b. t.test_a.>t.test_b. test_a.>test_b."),
            ("t/test_a.py", "u/test_a.py", "t.test_a.>u.test_a."),
            ("tests.py", "tests/test_a.py", "tests.>tests.test_a."),
            ("a.txt", "b.txt", ""),
        ];
        for (old, new, expected) in rows {
            let starts: Vec<String> = Unittest.id_starts(old, new).iter().map(|pair| pair.join(">")).collect();
            assert_eq!(starts.join(" "), expected);
        }
    }

    #[test]
    fn a_test_is_found_by_its_module_and_class() {
        let mut report = TestReport::default();
        for id in ["shop.tests.Cart.test_a", "shop.tests.test_tax.Tax.test_b", "test_tax.Other.test_c"] {
            report.add(id, TestOutcome::Passed);
        }
        let rows = [
            ("src/shop/tests/__init__.py", "class Cart(Base):", "Cart.test_a"),
            ("shop/tests/test_tax.py", "class Tax(Base):", "Tax.test_b"),
            ("tests/test_tax.py", "class Other(Base):", "Other.test_c"),
            ("more/test_tax.py", "class Others(Base):", ""),
            ("test_tax.txt", "Other", ""),
        ];
        for (path, text, expected) in rows {
            let names = Unittest.tests_in(&report, path, text).into_iter().map(|id| Unittest.local_name(id));
            assert_eq!(names.collect::<String>(), expected, "{path}");
        }
    }
}
