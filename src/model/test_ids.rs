//! The parts of a test's id.

/// A test's name as its source has it: without its file, its parents or its parameters.
pub fn test_name(id: &str) -> &str {
    let id = test_function(id);
    match id.rsplit_once("::") {
        Some((_, rest)) if is_go_test(rest) => rest.split('/').next(),
        Some((_, rest)) => rest.rsplit(" > ").next(),
        None => id.rsplit('.').next(),
    }
    .unwrap_or(id)
}

/// Its subtests follow its name, and have no spaces.
fn is_go_test(name: &str) -> bool {
    (name.starts_with("Test") || name.starts_with("Fuzz")) && !name.contains(' ')
}

/// The ids of the tests that a Go subtest is part of.
pub fn test_parents(id: &str) -> impl Iterator<Item = &str> {
    let name = id.rsplit_once("::").map(|(_, name)| name).filter(|name| is_go_test(name)).unwrap_or_default();
    name.match_indices('/').map(move |(end, _)| &id[..id.len() - name.len() + end])
}

/// A test's id without its parameters.
pub fn test_function(id: &str) -> &str {
    let name_start = id.find("::").unwrap_or(0);
    let Some((name, _)) = id[name_start..].split_once('[') else { return id };
    // A title in words may end in brackets too.
    if id.ends_with(']') && !name.contains(' ') { &id[..name_start + name.len()] } else { id }
}

/// All that comes before a test's name.
pub fn test_group(id: &str) -> &str {
    test_function(id).rfind(test_name(id)).map_or("", |start| &id[..start])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_go_test_has_subtests() {
        assert_eq!(
            ["a::TestA/b", "a::FuzzA/seed#0", "a.js::Test suite > a/b"].map(test_name),
            ["TestA", "FuzzA", "a/b"]
        );
    }

    #[test]
    fn only_a_name_without_spaces_has_parameters() {
        let rows = [
            ("a.py::t[x y]", "a.py::t"),
            ("[id]/a b.py::t[x::y]", "[id]/a b.py::t"),
            ("a.js::returns []", "a.js::returns []"),
        ];
        for (id, function) in rows {
            assert_eq!(test_function(id), function);
        }
    }
}
