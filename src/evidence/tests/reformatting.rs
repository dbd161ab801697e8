use super::changed;
use crate::evidence::reformatting;

#[test]
fn only_another_layout_of_the_same_code_and_comments_is_reformatting() {
    let rows = [
        ("a.py", "assert f('a',1)==2", "assert (\n    f(\"a\", 1) == 2\n)", true),
        ("a.js", "equal(f('a'), 2)", "equal(\n  f(\"a\"),\n  2,\n);", true),
        ("a.py", "a()\nb()", "a()\n\nb()", true),
        ("a.py", "assert f(1) == 2", "assert f(1) != 2", false),
        ("a.py", "assert f() == 'a b'", "assert f() == 'ab'", false),
        ("a.py", "assert f(), 2", "assert (f(), 2)", false),
        ("a.py", "if a:\n  b()\nassert c", "if a:\n  b()\n  assert c", false),
        ("a.py", "if a:\n  b()\n  assert c\nd()", "if a:\n  b()\nassert c\nd()", false),
        ("a.go", "func Example() {\n\t// Output: 1\n}", "func Example() {\n\t// Output: 2\n}", false),
        ("a.rs", "/// assert!(f());\nfn f() {}", "/// assert!(!f());\nfn f() {}", false),
    ];
    for (path, old, new, expected) in rows {
        let old = format!("{old}\n");
        let new = format!("{new}\n");
        let mut change = changed(path, &old, &new).change;
        reformatting::remove_from(&mut change, &old, &new);
        assert_eq!(change.hunks.is_empty(), expected, "{new}");
    }
}
