use std::collections::BTreeSet;

use super::{all_but, run_of};
use crate::evidence::as_written::Observed;
use crate::evidence::lost::{Missing, Places};
use crate::evidence::test_text::{File, TestTexts};
use crate::model::TestRunner;

/// The results and the files of the base, and then of the head. `ran` says whether the old tests ran as written.
fn lost_between(runner: TestRunner, versions: [(&str, &[(&'static str, &str)]); 2], ran: bool) -> String {
    let [base, head] = versions.map(|(results, _)| run_of(runner, results));
    let [before, after]: [Vec<File>; 2] =
        versions.map(|(_, files)| files.iter().map(|(path, text)| (*path, text.to_string())).collect());
    let mut missing = Missing::between(&base, &head);
    let ids = missing.ids();
    missing.note_code(Places::of(&base, &ids, &before), &Places::of(&head, &ids, &after));
    missing.forgive_moved(&BTreeSet::new(), &before.iter().map(|(path, _)| *path).collect());

    let texts = [TestTexts::of(&missing.lost, &before), TestTexts::of(missing.new_tests(), &after)];
    let ran = if ran { all_but("", &missing) } else { BTreeSet::new() };
    missing.forgive_edited(&texts, &Observed { ran, ..Observed::default() });
    missing.lost_ids().join(" ")
}

/// From words such as `A.t=1`, the results and the text of a module whose class `A` has a test `t` that calls `f(1)`.
/// One that starts with `~` is skipped.
fn module(name: &str, tests: &str) -> (String, String) {
    let mut results = String::from("0");
    let mut text = String::new();
    for word in tests.split(' ') {
        let (id, value) = word.trim_start_matches('~').split_once('=').unwrap();
        let (class, test) = id.split_once('.').unwrap();
        results += &format!(" {}{name}.{id}", if word.starts_with('~') { '~' } else { '+' });
        text += &format!("class {class}:\n  def {test}(self):\n    f({value})\n");
    }
    (results, text)
}

#[test]
fn tests_that_share_a_name_are_told_apart_by_their_code() {
    // The base, the head, and what is lost.
    let rows = [
        ("A.t=1 B.t=2", "A.t=1 A.u=2", ""),
        ("A.t=1 B.t=2", "A.t=1 A.u=1", "a.B.t"),
        ("A.t=1 B.t=2", "C.t=1", "a.B.t"),
        ("A.t=1 B.t=2", "C.t=2", "a.A.t"),
        ("A.t=1 A.u=3 B.t=2", "A.u=3 C.t=2", "a.A.t"),
        ("A.t=1", "~B.t=1 C.t=2", "a.A.t"),
        ("A.t=1", "B.t=1 ~C.t=2", ""),
        ("A.t=1", "B.t=2", "a.A.t"),
        ("A.t=1 A.u=3", "A.u=3 B.t=2", "a.A.t"),
        ("A.t=1 A.t=2", "A.t=1 A.u=2", ""),
        ("A.t=1 A.t=2", "A.u=1 A.v=2", ""),
        ("A.t=1 A.t=2", "A.u=1 A.v=3", "a.A.t"),
        ("A.t=1 B.t=2", "A.t=1 A.t=2", ""),
        ("A.t=1 B.t=2 B.u=4", "A.t=1 A.t=3 B.u=4", "a.B.t"),
    ];
    for (base, head, lost) in rows {
        let [old, new] = [base, head].map(|tests| module("a", tests));
        let found =
            lost_between(TestRunner::Unittest, [(&old.0, &[("a.py", &old.1)]), (&new.0, &[("a.py", &new.1)])], true);
        assert_eq!(found, lost, "{base} / {head}");
    }
}

#[test]
fn a_test_may_change_both_its_file_and_its_class_if_it_keeps_its_code() {
    for (head, lost) in [("B.t=1", ""), ("B.t=2", "a.A.t"), ("A.t=2", "a.A.t")] {
        let old = module("a", "A.t=1");
        let new = module("b", head);
        let found =
            lost_between(TestRunner::Unittest, [(&old.0, &[("a.py", &old.1)]), (&new.0, &[("b.py", &new.1)])], false);
        assert_eq!(found, lost, "{head}");
    }
}

#[test]
fn a_test_whose_code_stays_has_not_moved_to_a_namesake_in_another_package() {
    let old = "func TestA(t *testing.T) {\n f(1)\n}";
    let other = "func TestA(t *testing.T) {\n f(2)\n}";
    // The files of `a` and `b` after the change, the head, and what is lost.
    let rows = [
        (old, other, "0 +m/b::TestA", "m/a::TestA"),
        (old, other, "0 +v2/b::TestA", "m/a::TestA"),
        (old, other, "0 +v2/a::TestA +v2/b::TestA", ""),
        (old, other, "0 +v2/a::TestA ~v2/b::TestA", ""),
        ("", old, "0 +m/b::TestA", ""),
        (old, old, "0 +m/b::TestA", "m/a::TestA"),
        ("package a", other, "0 +v2/b::TestA", "m/a::TestA"),
    ];
    for (a, b, head, lost) in rows {
        let after = [("a/a_test.go", a), ("b/b_test.go", b)];
        let found = lost_between(TestRunner::Go, [("0 +m/a::TestA", &[("a/a_test.go", old)]), (head, &after)], true);
        assert_eq!(found, lost, "{head}");
    }
}

#[test]
fn an_id_that_leads_to_several_bodies_has_those_that_are_gone() {
    let file = |first: &str, second: &str| {
        format!("class One:\n  def {first}(self):\n    f(1)\nclass Two:\n  def {second}(self):\n    f(2)\n")
    };
    let before = file("t", "t");
    let base = ("0 +a.py::A::t +a.py::B::t", &[("a.py", &*before)][..]);
    // The head, its file, and what is lost. The classes of the ids inherit these tests.
    let rows = [
        ("0 +a.py::A::t +a.py::B::u", file("t", "u"), ""),
        ("0 +a.py::A::t +a.py::B::u +a.py::C::t", file("t", "t").replace("f(2)", "f(3)"), "a.py::B::t"),
    ];
    for (head, after, lost) in rows {
        assert_eq!(lost_between(TestRunner::Pytest, [base, (head, &[("a.py", &after)])], true), lost, "{head}");
    }
}

#[test]
fn a_report_or_a_doctest_names_the_group_of_its_code() {
    let class = |name: &str| format!("class {name}:\n  def t(self):\n    f({name})\n");
    let [before, after] = [class("A") + &class("B"), class("C").replace("f(C)", "f(B)")];
    let versions = [("0 +a.A::t +a.B::t", &[("a.py", &*before)][..]), ("0 +a.C::t", &[("a.py", &*after)])];
    assert_eq!(lost_between(TestRunner::Junit, versions, false), "a.A::t");

    let files = [("src/lib.rs", "impl A { fn new() { a() } }\nimpl B { fn new() { b() } }")];
    let [base, head] = ["A", "B"].map(|item| format!("0 +c::src/lib.rs_-_{item}::new"));
    assert_eq!(lost_between(TestRunner::Cargo, [(&base, &files), (&head, &files)], true), "c::src/lib.rs - A::new");
}

#[test]
fn a_test_in_an_unchanged_file_does_not_get_the_code_of_a_namesake() {
    let [old, new] = [1, 2].map(|value| format!("func TestA(t *testing.T) {{\n f({value})\n}}"));
    let base = ("0 +m/a::TestA +m/b::TestA", &[("a/a_test.go", &*old)][..]);
    let head = ("0 +v2/a::TestA +v2/b::TestA", &[("a/a_test.go", &*new)][..]);
    assert_eq!(lost_between(TestRunner::Go, [base, head], false), "m/a::TestA");
}

#[test]
fn a_copy_does_not_stand_for_a_test_whose_file_is_unchanged() {
    let head = ("0 +b.py::t", &[("b.py", "def t():\n  f(1)")][..]);
    assert_eq!(lost_between(TestRunner::Pytest, [("0 +a.py::t", &[]), head], true), "a.py::t");
}

#[test]
fn a_macro_that_makes_a_test_may_leave_its_module() {
    let base = ("0 +c::tests::one", &[("src/lib.rs", "mod tests { case!(one, 1); }")][..]);
    assert_eq!(
        lost_between(TestRunner::Cargo, [base, ("0 +it::one", &[("tests/it.rs", "case!(one, 1);")])], false),
        ""
    );
}
