use super::fixtures::{change, table};
use crate::model::Span;
use crate::rules::diff::weakened_tests::{changed_proof, skipped, spans};

#[test]
fn a_new_skip_marker_is_flagged() {
    let rows = [
        (("src/cart.rs", "", "    #[ignore = \"slow\"]"), true),
        (("cart.py", "", "@pytest.mark.skipif(True)"), true),
        (("cart.js", "it('adds', () => {", "xit('adds', () => {"), true),
        (("cart.js", "", "describe.only('mine', () => {"), true),
        (("cart_test.go", "", "\tt.Skip(\"later\")\r"), true),
        (("src/cart.rs", "", "let rest = split.skip(1);"), false),
        (("Cart.cs", "", "var rest = list.Skip(1);"), false),
        (("README.md", "", "Mark it #[ignore]."), false),
    ];
    table(&rows, |(path, removed, added)| !skipped(&[change(path, removed, added)]).is_empty());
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

#[test]
fn the_blank_lines_around_a_test_are_no_part_of_it() {
    let rows = [("a", vec![(10, 10)]), ("\n\na\n\nb\n \n", vec![(12, 14)]), ("\n", vec![]), ("", vec![])];
    table(&rows, |added| spans(&[change("a", "x", added)]).iter().map(|span| (span.first, span.last)).collect());
}
