use super::fixtures::{blocker, review, table};
use crate::model::{Finding, FindingKind, Severity};
use crate::rules::gate::findings::repeated;

fn bug(summary: &str) -> Finding {
    blocker("src/cart.rs", FindingKind::Bug, summary)
}

fn repeats(old: &Finding, new: &Finding) -> bool {
    repeated(std::slice::from_ref(old), &review(vec![new.clone()])).is_some()
}

#[test]
fn a_finding_repeats_by_id_or_by_file_kind_and_words() {
    let old = bug("The total ignores refunds when the cart is empty");
    let named = |id: &str| Finding { repeats: Some(id.into()), ..blocker("other", FindingKind::Test, "Other words") };
    let rows = [
        (old.clone(), true),
        (Finding { line: Some(90), path: "./src/cart.rs".into(), ..old.clone() }, true),
        (named("F1"), true),
        (named(" f1 "), true),
        (named("F2"), false),
        (Finding { severity: Severity::Note, ..named("F1") }, false),
        (Finding { path: "src/tax.rs".into(), ..old.clone() }, false),
        (Finding { kind: FindingKind::Docs, ..old.clone() }, false),
    ];
    table(&rows, |new| repeats(&old, new));
}

#[test]
fn a_rewording_repeats_and_another_fault_in_like_words_does_not() {
    let rows = [
        (
            (
                "The total ignores refunds when the cart is empty",
                "When the cart is empty, total still ignores refunds.",
            ),
            true,
        ),
        (("`total` panics on an empty cart", "Total panics on an EMPTY cart!"), true),
        (("The total ignores refunds", "A negative price is accepted"), false),
        (("Итог не учитывает возвраты в корзине", "Итог не учитывает возвраты в этой корзине"), true),
        (("There is no test for the new refund option", "There is no docs for the new refund option"), false),
        (("`parse` has no test for the `None` case", "`print` has no test for the `None` case"), false),
        (("no test for X", "no docs for X"), false),
        (("There is no test for the error path of `parse`", "There is no test for the error path of `print`"), false),
    ];
    table(&rows, |(old, new)| repeats(&bug(old), &bug(new)));
}

#[test]
fn a_missing_test_and_missing_docs_of_their_own_kinds_never_repeat() {
    let old = blocker("a", FindingKind::Test, "There is no test for the new refund option");
    assert!(!repeats(&old, &blocker("a", FindingKind::Docs, "There are no docs for the new refund option")));
}

/// A comparison that is quadratic in their length would take hours.
#[test]
fn very_long_findings_are_compared() {
    let [one, other] = ["the total is wrong ", "a price may be null "].map(|words| bug(&words.repeat(30_000)));
    assert!(repeats(&one, &one) && !repeats(&one, &other));
}
