//! `evidence.known_failures`: test ids, in which `*` stands for any text. No other character is special.

use super::{test_function, test_parents};

/// Whether the entry covers this test. An entry for a test also covers its parameters and its Go subtests.
pub fn is_known_failure(entry: &str, id: &str) -> bool {
    let entry = entry.trim();
    [id, test_function(id)].into_iter().chain(test_parents(id)).any(|test| matches(entry, test))
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(text) = text.strip_prefix(first).and_then(|text| text.strip_suffix(last)) else { return false };
    middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_star_is_special() {
        let rows = [
            ("a.py::test_a", "a.py::test_a", true),
            (" a.py::test_a ", "a.py::test_a[1-2]", true),
            ("a.py::test_a", "a.py::test_ab", false),
            ("a.py::test_a[1]", "a.py::test_a[1]", true),
            ("a.py::test_a[12]", "a.py::test_a[1]", false),
            ("a.py::test_?", "a.py::test_a", false),
            ("*::snap*shot*", "x/a.js::snap > shots", true),
            ("a/b::TestA", "a/b::TestA/one/two", true),
            ("a/b::TestA/one", "a/b::TestA/one/two", true),
            ("a/b::TestA/one", "a/b::TestA", false),
            ("a", "a/b::TestA/one", false),
            ("a.js::read", "a.js::read/write", false),
            ("a*a", "a", false),
            ("", "a", false),
        ];
        for (entry, id, expected) in rows {
            assert_eq!(is_known_failure(entry, id), expected, "{entry} / {id}");
        }
    }
}
