use std::collections::BTreeSet;

use super::run;
use crate::evidence::as_written::Observed;
use crate::evidence::judge;
use crate::evidence::lost::{Missing, Places};
use crate::evidence::test_text::{File, TestTexts};
use crate::model::{TestReport, TestRun, TestRunner, test_function, test_name};

#[test]
fn a_test_is_lost_only_if_the_change_took_it_away() {
    // The base, the head and the base again. Then what is lost, and what a cache has replayed.
    let rows = [
        ("0 +a::t +a::u", "0 +b::t +b::u", "0 +a::t +a::u", "", ""),
        ("0 +a::t +a::u", "0 +b::t", "0 +a::t +a::u", "a::u", ""),
        ("0 +a::Old::t[x]", "0 +a::New::t[x]", "0 +a::Old::t[x]", "", ""),
        ("0 +a::Old::t[x]", "0 +a::New::t[y]", "0 +a::Old::t[x]", "a::Old::t[x]", ""),
        ("0 +a::Old::t", "0 +b::New::t", "0 +a::Old::t", "a::Old::t", ""),
        ("0 +same::Old::t", "0 +same::New::t", "0 +same::Old::t", "same::Old::t", ""),
        ("0 +same::t", "0 +b::t", "0 +same::t", "same::t", ""),
        ("0 +old.sh", "0 +new.sh", "0 +old.sh", "old.sh", ""),
        ("0 +a::TestA/x", "0 +a::TestA/y", "0 +a::TestA/x", "a::TestA/x", ""),
        ("0 +a::Old::t +a::Old::t", "0 +a::New::t", "0 +a::Old::t", "a::Old::t", ""),
        ("0 +a::Old::t +a::Old::t", "0 +a::New::t +a::New::t", "0 +a::Old::t", "", ""),
        ("0 +a::t +b::t", "0 +b::t", "0 +a::t +b::t", "a::t", ""),
        ("0 +a::t", "0 ~a::t +b::t", "0 +a::t", "a::t", ""),
        ("0 +a::t[x]", "0 +a::t[y]", "0 +a::t[z]", "", ""),
        ("0 +a::t[x]", "0 +a::t[y]", "0 +a::t[x]", "a::t[x]", ""),
        ("0 +a::at-1 +a::u", "0 +a::at-2 +a::u", "0 +a::at-3 +a::u", "", ""),
        ("0 +a::at-1 +a::u", "0 +a::u +b::new", "0 +a::at-3 +a::u", "a::at-1", ""),
        ("0 +a::t +b::u", "0 +a::t", "0", "", "b::u"),
        ("0 +a::t +b::u", "0 +a::t", "0 +a::t +b::u", "b::u", ""),
        ("0 +a::t +a::u", "0 +a::t", "0", "a::u", ""),
    ];
    for (base, head, again, lost, replayed) in rows {
        let mut missing = Missing::between(&run(base), &run(head));
        missing.forgive_moved(&BTreeSet::new(), &["a", "b"].into());
        missing.compare_with(&run(again), &missing.may_be_replayed(&[]));
        assert_eq!([missing.lost.join(" "), missing.replayed.join(" ")], [lost, replayed], "{base} / {head} / {again}");
    }
}

#[test]
fn a_renamed_test_is_lost_only_if_one_of_its_lines_is() {
    // The base has `old`. The file before and after, the head's results, and whether `old` is lost.
    let rows = [
        ("def old():\n  f(1)", "def new():\n  f(1)", "0 +a::new", false),
        ("def old():\n  f(1)", "def new():\n  f(2)", "0 +a::new", true),
        ("def old():\n  f(1)", "def new():\n  f(1)", "0 ~a::new +a::other", true),
        ("def old():\n  f(1)", "def old():\n  f(1)\ndef new():\n  f(1)", "0 ~a::old +a::new", true),
        ("def old():\n  f(1)", "def new():\n  f(0)\n  f(1)", "0 +a::new", false),
        ("def old():\n  f(1)\n  f(2)", "def new():\n  f(1)\ndef more():\n  f(2)", "0 +a::new +a::more", false),
        ("def old():\n  f(1)\n  f(2)", "def new():\n  f(1)\ndef more():\n  f(2)", "0 +a::new ~a::more", true),
        ("def old():\n  f(1)\n  f(2)", "def new():\n  f(2)\n  f(1)", "0 +a::new", true),
        ("def old():\n  f(1)\n  f(2)", "def new():\n  f(1)\n  f(3)", "0 +a::new", true),
        ("def old():\n  f(1)", "def new(fixture):\n  # why\n  f(1)", "0 +a::new", false),
        ("def old():\n  f(1)\n# why\n  f(2)", "def new():\n  f(1)\n# why", "0 +a::new", true),
        ("def old():\n  f('''\na''')\n  f(2)", "def new():\n  f('''\na''')", "0 +a::new", true),
        ("def old():\n  f('a')  # old", "def new():\n  f(\"a\")  # new", "0 +a::new", false),
        ("def old(\n  x,\n):\n  f(1)", "def new(\n  x,\n):\n  f(2)", "0 +a::new", true),
        ("def old(): f(1)", "def new(): f(1)", "0 +a::new", false),
        ("def old(): f(1)", "def new(): f(2)", "0 +a::new", true),
        ("def old(): old(1)", "def new(): new(1)", "0 +a::new", true),
        ("test('old', f)\ntest('old', g)", "test('new', f)", "0 +a::new", true),
    ];
    for (before, after, head, is_lost) in rows {
        assert_eq!(is_lost_by_renaming("a.py", before, after, head), is_lost, "{after} / {head}");
    }
}

#[test]
fn a_new_case_stands_for_one_that_has_run_as_written() {
    // The base, the head, what did not run as it was written, and what is lost.
    let rows = [
        ("0 +t[w] +t[x]", "0 +t[w] +t[y]", "", ""),
        ("0 +t[w] +t[x]", "0 +t[w] +t[y]", "t[w]", ""),
        ("0 +t[w] +t[x]", "0 +t[w] +t[y]", "t[x]", "t[x]"),
        ("0 +t[w] +t[x]", "0 +t[w-a] +t[x-b]", "", ""),
        ("0 +t[w] +t[x]", "0 +t[w-a]", "", "t[w] t[x]"),
        ("0 +t[x] +t[y]", "0 +t[y] +u[z]", "", "t[x]"),
        ("0 +t[x]", "0 ~t[x] +t[y]", "", "t[x]"),
        ("0 +t[x]", "0 +t[y] ~t[z]", "", "t[x]"),
        ("0 +a::t[x]", "0 +b::t[y]", "", ""),
        ("0 +a::t[x] +a::u", "0 +b::t[y] +a::u", "", "a::t[x]"),
        ("0 +t", "0 +t[y]", "", ""),
        ("0 +t", "0 +u[y]", "", "t"),
        ("0 +a::TestA +a::TestA/x", "0 +a::TestA +a::TestA/y", "", ""),
        ("0 +a::TestA +a::TestA/x", "0 +a::TestA +a::TestA/g +a::TestA/g/x", "", ""),
        ("0 +a::TestA/x +a::TestA/y", "0 +a::TestA/g +a::TestA/g/x", "", "a::TestA/x a::TestA/y"),
        ("0 +a::TestA/x +a::TestA/y", "0 +a::TestA/x +a::TestA/x/z", "", "a::TestA/y"),
        ("0 +a::TestA +a::TestA/x", "0 +a::TestA +a::TestB/x", "", "a::TestA/x"),
    ];
    for (base, head, not_run, lost) in rows {
        let mut missing = Missing::between(&run(base), &run(head));
        missing.forgive_edited_cases(&all_but(not_run, &missing), &Default::default());
        assert_eq!(missing.lost.join(" "), lost, "{base} / {head} / {not_run}");
    }
}

/// What is lost if every old test has run as it was written.
fn lost_by_editing(base: &str, head: &str, before: &str, after: &str) -> String {
    let mut missing = Missing::between(&run(base), &run(head));
    let old = TestTexts::of(&missing.lost, &[("a.py", before.into())]);
    let new = TestTexts::of(missing.new_tests(), &[("a.py", after.into())]);
    let ran = all_but("", &missing);
    missing.forgive_edited(&[old, new], &Observed { ran, ..Observed::default() });
    missing.lost.join(" ")
}

#[test]
fn a_name_that_extends_a_written_one_is_a_case_of_that_test() {
    let table = "def t_f(x): f(x)";
    let both = "def t_f(x): f(x)\ndef t_f_b(): g()";
    // The base, the head, the file before and after, and what is lost.
    let rows = [
        ("0 +a::t_f_0_a", "0 +a::t_f_0_b", table, table, ""),
        ("0 +a::t_f", "0 +a::t_f_0 +a::t_f_1", "def t_f(): f(1)", table, ""),
        ("0 +a::t_f_0_a +a::t_f_1_b", "0 +a::t_f_0_b", table, table, "a::t_f_0_a a::t_f_1_b"),
        ("0 +a::t_f_0 +a::t_f_b", "0 +a::t_f_0 +a::t_f_1", both, table, "a::t_f_b"),
        ("0 +a::t_f_0 +a::t_f_1", "0 +a::t_f_0 +a::t_f_b", table, both, "a::t_f_1"),
        ("0 +a::t_f_0 +a::t_f_b_0", "0 +a::t_f_0 +a::t_f_1", both, both, "a::t_f_b_0"),
        ("0 +a::t_f_0_a", "0 +a::t_f_0_b ~a::t_f_1_a", table, table, "a::t_f_0_a"),
        ("0 +a::t_f_0_a ~a::t_f_1_b", "0 ~a::t_f_0_b +a::t_f_1_a", table, table, ""),
        ("0 +a::t_f_0_a", "0 +b::t_f_0_b +b::t_f_1_a", table, table, ""),
        ("0 +a.T.t_f_0_a", "0 +b.T.t_f_0_b +b.T.t_f_1_a", table, table, ""),
        ("0 +a::t_f_0_a", "0 +a::t_g_0_a", table, "def t_g(x): f(x)", ""),
        ("0 +a::t_f_0_a", "0 +a::t_g_0_a", table, "def t_g(x): g(x)", "a::t_f_0_a"),
        ("0 +a::t_g_0", "0 +a::t_g_1", table, table, "a::t_g_0"),
        ("0 +a::t_g", "0 +a::t_h", "t = 1", "t = 2", "a::t_g"),
        ("0 +a::t_f_a[x]", "0 +a::t_f_b[x]", table, table, "a::t_f_a[x]"),
    ];
    for (base, head, before, after, lost) in rows {
        assert_eq!(lost_by_editing(base, head, before, after), lost, "{base} / {head}");
    }
}

#[test]
fn a_renamed_test_does_not_take_the_place_of_one_that_kept_its_name() {
    for new in ["a", "z"] {
        let head = format!("0 +b::New::{new} +b::New::kept");
        let after = format!("def {new}():\n  f(1)\ndef kept():\n  f(2)");
        let before = "def old():\n  f(1)\ndef kept():\n  f(2)";
        assert_eq!(lost_by_editing("0 +a::Old::old +a::Old::kept", &head, before, &after), "", "{new}");
    }
}

fn all_but(not_run: &str, missing: &Missing) -> BTreeSet<String> {
    missing.lost.iter().filter(|id| *id != not_run).cloned().collect()
}

#[test]
fn only_a_go_test_has_subtests() {
    assert_eq!(["a::TestA/b", "a::FuzzA/seed#0", "a.js::Test suite > a/b"].map(test_name), ["TestA", "FuzzA", "a/b"]);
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

#[test]
fn an_edited_test_may_change_its_group_only_if_that_group_is_gone() {
    // The base, the head, what did not run as written, and what is lost.
    let rows = [
        ("0 +a::Old::t +a::Old::u", "0 +a::t +a::New::u", "", ""),
        ("0 +a::Old::t +a::Old::u", "0 +a::t", "", "a::Old::u"),
        ("0 +a::Old::t +a::Old::u", "0 +a::New::t +a::Old::u", "", "a::Old::t"),
        ("0 +a::Old::t", "0 +b::t", "", ""),
        ("0 +a::t +a::u", "0 +b::t +a::u", "", "a::t"),
        ("0 +old.sh", "0 +new.sh", "", "old.sh"),
        ("0 +a::Old::t", "0 +a::t", "a::Old::t", "a::Old::t"),
    ];
    for (base, head, not_run, lost) in rows {
        let mut missing = Missing::between(&run(base), &run(head));
        missing.forgive_regrouped(&all_but(not_run, &missing));
        assert_eq!(missing.lost.join(" "), lost, "{base} / {head}");
    }
}

#[test]
fn a_computed_title_stands_only_for_another_in_its_group_that_fails_as_written() {
    // The base has `a::x-1`. The file before and after, the head, what fails as written, and whether it is lost.
    let rows = [
        ("each(1)('x-%s')", "each(2)('x-%s')", "0 +a::x-2", "a::x-1", false),
        ("each(1)('x-%s')", "each(2)('x-%s')", "0 +a::x-2", "", true),
        ("each(1)('x-%s')", "each(2)('x-%s')", "0 +b::x-2", "a::x-1", true),
        ("each(1)('x-%s')", "test('x-2')", "0 +a::x-2", "a::x-1", true),
        ("test('x-1')", "each(2)('x-%s')", "0 +a::x-2", "a::x-1", true),
    ];
    for (before, after, head, failed, is_lost) in rows {
        for runner in [TestRunner::Vitest, TestRunner::Junit] {
            let [base, head] = ["0 +a::x-1", head].map(|text| run_of(runner, text));
            let mut missing = Missing::between(&base, &head);
            let old = TestTexts::of(&missing.lost, &[("a.js", before.into())]);
            let new = TestTexts::of(missing.new_tests(), &[("a.js", after.into())]);
            missing.forgive_computed_titles(&[failed.into()], &[old, new]);
            assert_eq!(!missing.lost.is_empty(), is_lost || runner == TestRunner::Junit, "{before} / {after}");
        }
    }
}

#[test]
fn wrapping_a_renamed_test_anew_loses_nothing() {
    // The file before and after, and whether `old` is lost.
    let rows = [
        ("a.py", "def old(\n  a,\n):\n  f(a, 1)", "def new(a):\n  f(\n    a,\n    1,\n  )", false),
        ("a.js", "test('old', () => {\n  f(1)\n})", "test(\n  'new',\n  () => {\n    f(1);\n  },\n)", false),
        ("a.js", "test('old', () => f(1))", "test('new', () => {\n  f(1)\n  f(2)\n})", false),
        ("a.js", "test('old', () => f(1))", "test('new', () => f(1) || g)", true),
        ("a.js", "use(old)\ntest('old', () => f(1))", "use(old)\ntest('new', () => f(1))", false),
        ("a.go", "func old() { f([]T{{1}}) }", "func new() { f([]T{\n{1},\n{2},\n}) }", false),
        ("a.go", "func old() { f([]T{{1}, {2}}) }", "func new() { f([]T{{1}}) }", true),
        ("a.rs", "mod a { fn old() { f(1); } }", "mod a {\n fn new() {\n  f(1);\n }\n}", false),
        ("A.java", "void old(\n  A a\n) {\n  f(1);\n}", "void new(\n  A a\n) {\n  f(1);\n}", false),
        ("A.java", "void old(\n  A a\n) {\n  f(1);\n}", "void new(\n  A a\n) {\n  f(2);\n}", true),
    ];
    for (path, before, after, is_lost) in rows {
        assert_eq!(is_lost_by_renaming(path, before, after, "0 +a::new"), is_lost, "{after}");
    }
}

fn is_lost_by_renaming(path: &str, before: &str, after: &str, head: &str) -> bool {
    let mut missing = Missing::between(&run("0 +a::old"), &run(head));
    let old = TestTexts::of(&missing.lost, &[(path, before.into())]);
    let new = TestTexts::of(missing.new_tests(), &[(path, after.into())]);
    missing.forgive_renamed(&[old, new]);
    !missing.lost.is_empty()
}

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
fn a_doctest_of_another_module_stands_for_one_only_if_its_file_was_renamed() {
    for (renamed, lost) in [("a.py::a.parse", ""), ("", "a.py::a.parse")] {
        let mut missing = Missing::between(&run("0 +a.py::a.parse"), &run("0 +b.py::b.parse"));
        missing.forgive_moved(&[renamed].into(), &["a.py", "b.py"].into());
        assert_eq!(missing.lost.join(" "), lost);
    }
}

/// From words such as `+a.py::a.f=f(1);g(2)`: a result, and that doctest's examples.
fn doctests(text: &str) -> TestRun {
    let tests = Vec::from_iter(text.split(' ').map(|word| word.split_once('=').unwrap()));
    let mut run = run(&tests.iter().fold("0".to_owned(), |all, (result, _)| format!("{all} {result}")));
    let examples = tests.iter().map(|(result, all)| (result[1..].into(), all.split(';').map(String::from).collect()));
    run.reports.get_mut(&TestRunner::Pytest).unwrap().examples = examples.collect();
    run
}

#[test]
fn a_doctest_is_lost_only_if_one_of_its_examples_is() {
    // The base, the head, and what is lost.
    let rows = [
        ("+a.py::a.f=f(1)", "+b.py::b.f=f(1)", ""),
        ("+a.py::a.f=a.f(1)", "+p/b.py::p.b.g=p.b.g(1);g(2)", ""),
        ("+a.py::a.Old.f=Old().f(1)", "+a.py::a.Base.f=Old().f(1)", ""),
        ("+a.md::a.md=x;f(1) +b.md::b.md=x;f(2)", "+b.md::b.md=x;f(2);f(1)", ""),
        ("+a.py::a.f=f(1)", "+a.py::a.g=g(2)", "a.py::a.f"),
        ("+a.py::a.f=f(1);f(2)", "+b.py::b.f=f(1)", "a.py::a.f"),
        ("+a.py::a.f=f(1)", "~b.py::b.f=f(1)", "a.py::a.f"),
        ("+a.py::a.f=f(1)", "~a.py::a.f=f(1) +b.py::b.f=f(1)", "a.py::a.f"),
        ("+a.py::a.f=f(1) +a.py::a.g=f(1)", "+a.py::a.g=f(1)", "a.py::a.f"),
        ("+1.md::1.md=f(1)", "+2.md::2.md=f(2)", "1.md::1.md"),
        ("+a/x.md::x.md=f(1)", "+b/x.md::x.md=f(2)", "a/x.md::x.md"),
    ];
    for (base, head, lost) in rows {
        let mut missing = Missing::between(&doctests(base), &doctests(head));
        missing.forgive_moved(&BTreeSet::new(), &["a.py", "1.md", "a/x.md"].into());
        missing.forgive_regrouped(&all_but("", &missing));
        assert_eq!(missing.lost.join(" "), lost, "{base} / {head}");
    }
}

#[test]
fn a_macro_that_makes_a_test_may_leave_its_module() {
    let base = ("0 +c::tests::one", &[("src/lib.rs", "mod tests { case!(one, 1); }")][..]);
    assert_eq!(
        lost_between(TestRunner::Cargo, [base, ("0 +it::one", &[("tests/it.rs", "case!(one, 1);")])], false),
        ""
    );
}

#[test]
fn a_successor_that_fails_without_the_change_stands_for_the_test_that_failed() {
    for failed in ["a::A::t", "a::B::t"] {
        for (without, is_failed_one_lost) in [("0 +a::C::t", true), ("1 -a::C::t", false)] {
            let mut missing = Missing::between(&run("0 +a::A::t +a::B::t"), &run("0 +a::C::t"));
            missing.rank(&[failed.into()], &judge::results(&run("0"), &run(without)));
            missing.forgive_regrouped(&all_but("", &missing));
            assert_eq!((missing.lost.len(), missing.lost[0] == failed), (1, is_failed_one_lost), "{failed} {without}");
        }
    }
}

/// `_-_` stands for a dash between spaces.
fn run_of(runner: TestRunner, text: &str) -> TestRun {
    let spaced = |report: TestReport| {
        let tests = report.tests.into_iter().map(|(id, outcomes)| (id.replace("_-_", " - "), outcomes)).collect();
        (runner, TestReport { tests, ..report })
    };
    let reports = run(text).reports.into_values().map(spaced).collect();
    TestRun { reports, ..run(text) }
}
