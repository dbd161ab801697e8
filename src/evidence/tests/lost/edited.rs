use super::{all_but, run, run_of};
use crate::evidence::as_written::Observed;
use crate::evidence::lost::Missing;
use crate::evidence::test_text::TestTexts;
use crate::model::TestRunner;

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
