use super::fixtures::{change, table};
use crate::model::FlagKind::{self, AssertionChanged, TestDeleted, TestSkipped};
use crate::model::{Change, Span};
use crate::rules::weakened_tests::{changed_proof, weakened};

const OLD: &str = "#[test]\nfn old() {\n    assert_eq!(total(), 1);\n}";
const NEW: &str = "#[test]\nfn new() {\n    assert_eq!(total(), 2);\n}";

fn kinds(changes: &[Change]) -> Vec<FlagKind> {
    weakened(changes).iter().map(|flag| flag.kind).collect()
}

#[test]
fn a_deleted_skipped_or_loosened_test_is_flagged() {
    let rows = [
        (("src/cart.rs", OLD, ""), vec![TestDeleted]),
        (("src/cart.rs", "#[test]", "// #[test]"), vec![TestDeleted]),
        (("cart.py", "def test_total():", "def old_total():"), vec![TestDeleted]),
        (("src/cart.rs", "", "    #[ignore = \"slow\"]"), vec![TestSkipped]),
        (("cart.py", "", "@pytest.mark.skipif(True)"), vec![TestSkipped]),
        (("cart.js", "it('adds', () => {", "xit('adds', () => {"), vec![TestSkipped]),
        (("cart.js", "", "describe.only('mine', () => {"), vec![TestSkipped]),
        (("cart_test.go", "", "\tt.Skip(\"later\")\r"), vec![TestSkipped]),
        (("cart.js", "expect(a).toBe(1)", "expect(a).toBeDefined()"), vec![AssertionChanged]),
        (("tests/cart_test.sh", "[ \"$(total)\" = 1 ]", "true"), vec![AssertionChanged]),
        (("src/cart.sh", "[ \"$(total)\" = 1 ]", "true"), vec![]),
        (("src/cart.rs", "", NEW), vec![]),
        (("src/cart.rs", "#[test]", "    #[test]"), vec![]),
        (("src/cart.rs", "", "let rest = split.skip(1);"), vec![]),
        (("Cart.cs", "", "var rest = list.Skip(1);"), vec![]),
        (("README.md", "", "Mark it #[ignore]."), vec![]),
    ];
    table(&rows, |(path, removed, added)| kinds(&[change(path, removed, added)]));
}

#[test]
fn a_moved_test_is_no_loss_but_a_new_one_does_not_make_up_for_an_old_one() {
    let deleted = |path, text| Change { deleted: true, ..change(path, text, "") };
    assert_eq!(kinds(&[deleted("tests/a.rs", OLD), change("tests/b.rs", "", OLD)]), []);
    assert_eq!(kinds(&[deleted("tests/a.sh", "total | grep 1")]), [TestDeleted]);
    assert_eq!(kinds(&[change("a.rs", OLD, ""), change("b.rs", "", NEW)]), [TestDeleted]);
    assert_eq!(kinds(&[change("a.rs", "#[test]", ""), change("b.rs", "", NEW)]), [TestDeleted]);
}

#[test]
fn only_an_edit_within_the_failing_tests_lines_changes_the_proof() {
    // The edit is at line 10. Without a removed line, it adds after line 10.
    let rows = [
        (("x", 5, 9), false),
        (("x", 5, 10), true),
        (("x", 11, 15), false),
        (("x\ny", 11, 15), true),
        (("", 5, 10), false),
        (("", 10, 11), true),
        (("", 11, 15), false),
    ];
    table(&rows, |(removed, first, last)| {
        let spans = [Span { path: "a".into(), first: *first, last: *last }];
        !changed_proof(&spans, &[change("b", "x", "z"), change("a", removed, "z")]).is_empty()
    });
}
