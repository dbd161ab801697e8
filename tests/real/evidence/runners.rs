//! `dispatch evidence` reads each runner, also behind another program.

use std::path::Path;

use serde_json::json;

use super::project::Project;
use super::{javascript, python, rust};
use crate::component;
use crate::support::Text;

#[test]
fn pytest_behind_other_programs_and_with_its_own_options() {
    let makefile =
        ("Makefile", "test:\n\tpython -m pytest -x --junitxml=own.xml\n\ttest -s own.xml\n\tpython -m pytest -k sum\n");
    for command in ["make test", "PYTHONPATH=. pytest", "uv run --offline --no-project python -m pytest"] {
        let project = Project::new(command, "", &[python::FILES[0], python::FILES[1], makefile]);
        project.names(&[python::FIX, python::TEST], python::ID);
    }
}

#[test]
fn pytest_shows_subtests_and_files_that_are_skipped() {
    let tests = "import pytest, shop\ndef test_other(): pass\ndef test_sum(subtests):\n    for n in 1, 2:\n        \
                 with subtests.test(): assert shop.total([n]) == n\n";
    let project = Project::new("python -m pytest", "", &[python::FILES[0], ("test_shop.py", tests)]);

    let one = ("test_shop.py", "assert shop", "n == 2 and pytest.skip(); assert shop");
    assert_eq!(project.evidence(&[one], 1)["skipped"], json!(["test_shop.py::test_sum[subtest 1]"]));
    let all = ("test_shop.py", "assert shop", "pytest.skip(); assert shop");
    assert_eq!(project.evidence(&[all], 1)["lost"], json!(["test_shop.py::test_sum"]));
    let file = ("test_tax.py", "", "import pytest\npytest.importorskip('absent')\ndef test_tax(): pass\n");
    assert_eq!(project.evidence(&[file], 1)["skipped"], json!(["test_tax.py::*"]));
}

#[test]
fn a_change_of_nothing_but_tests_may_regroup_them() {
    let class = "class TestShop:\n    def test_a(self):\n        assert self\n";
    let project = Project::new("python -m pytest", "", &[("test_shop.py", class)]);
    let found = project.evidence(&[("test_shop.py", class, "def test_a():\n    assert 1\n")], 1);
    assert_eq!(found["lost"], json!([]));
}

#[test]
fn node_shows_a_suite_that_is_skipped() {
    let tests = "const { describe, test } = require('node:test');\ntest('a', () => {});\n";
    let project = Project::new("node --test a.test.cjs", "", &[("a.test.cjs", tests)]);
    let suite = ("a.test.cjs", "", "describe.skip('later', () => test('b', () => {}));\n");
    assert_eq!(project.evidence(&[suite], 1)["skipped"], json!(["a.test.cjs::later > *"]));
}

#[test]
fn a_hunk_that_fixes_a_known_failure_is_noticed() {
    let tests = "import shop, tax\ndef test_a(): pass\ndef test_refund(): assert shop.total([-1]) == -1\n";
    let config = "[evidence]\nhunk_time = '5m'\nknown_failures = ['test_shop.py::test_refund']";
    let files = [python::FILES[0], ("test_shop.py", tests), ("tax.py", "RATE = 1\n")];
    let edits = [python::FIX, ("tax.py", "1", "2"), ("test_shop.py", "", "def test_tax(): assert tax.RATE == 2\n")];
    let found = Project::new("python -m pytest", config, &files).names(&edits, "test_shop.py::test_tax");
    assert_eq!([&found["hunks"][0]["result"], &found["hunks"][1]["result"]], ["noticed"; 2], "{found}");
}

#[test]
fn a_hunk_that_lets_a_known_failure_load_is_not_called_unnoticed() {
    let config = "[evidence]\nhunk_time = '5m'\nknown_failures = ['test_tax.py::*']";
    let broken = ("test_tax.py", "from tax import RATE\ndef test_rate(): pass\n");
    let files = [python::FILES[0], python::FILES[1], broken, ("tax.py", "OLD = 1\n")];
    let edits = [python::FIX, python::TEST, ("tax.py", "OLD", "RATE")];
    let found = Project::new("python -m pytest", config, &files).names(&edits, python::ID);
    assert_eq!([&found["hunks"][1]["path"], &found["hunks"][1]["result"]], ["tax.py", "does-not-build"], "{found}");
}

#[test]
fn a_case_with_a_generated_id_fails_as_written_only_once() {
    let tests = "import pytest, uuid\n@pytest.mark.parametrize('id, n', [(uuid.uuid4().hex, n) for n in (1, 2)])\n\
                 def test_a(id, n): import shop; assert n == 1 or shop.total([-1]) == 1\n";
    let project = Project::new("python -m pytest", "", &[python::FILES[0], ("test_shop.py", tests)]);
    let found = project.evidence(&[python::FIX, ("test_shop.py", "]) == 1\n", "]) == -1\n")], 0);
    assert_eq!(found["as_written"]["failed"].as_array().unwrap().len(), 1, "{found}");
}

#[test]
fn a_failed_set_up_of_a_class_fails_its_tests_unless_they_are_skipped() {
    let tests = "import shop, unittest\nclass Shop(unittest.TestCase):\n    @classmethod\n    \
                 def setUpClass(cls): assert shop.total([-1]) == -1\n    def test_a(self): pass\n    \
                 @unittest.skip('')\n    def test_b(self): pass\n";
    let files = [python::FILES[0], ("test_shop.py", tests), ("settings.py", "SECRET_KEY = 'a'\n"), OTHER_CLASS];
    let python = Path::new(&component("REAL_TOX")).with_file_name("python");
    let django = format!("{} -m django test --settings settings --parallel 2", python.display());
    let rows = [
        ("python -m unittest", "test_shop.Shop.test_a"),
        (&django, "test_shop.Shop.test_a"),
        ("python -m pytest", "test_shop.py::Shop::test_a"),
    ];
    for (command, id) in rows {
        let found = Project::new(command, "", &files).names(&[python::FIX], id);
        assert_eq!((found.get("abandoned"), found.get("skipped")), (None, None), "{found}");
    }
}

const OTHER_CLASS: (&str, &str) =
    ("test_tax.py", "import unittest\nclass Tax(unittest.TestCase):\n    def test_c(self): pass\n");

#[test]
fn unittest_counts_an_imported_test_once_and_one_with_parameters_for_each() {
    let rows = "import test_tax\ndef load_tests(_, suite, __):\n    for rate in 1, 2:\n        \
                test = test_tax.Tax('test_c'); test._rate = rate; suite.addTest(test)\n    return suite\n";
    let files = [OTHER_CLASS, ("test_import.py", "from test_tax import Tax\n"), ("test_rows.py", rows)];
    let project = Project::new("python -m unittest", "", &files);

    let found = project.evidence(&[("test_import.py", "from test_tax import Tax", "")], 1);
    assert_eq!((&found["lost"], &found["passed"]), (&json!([]), &json!(3)));
    assert_eq!(project.evidence(&[("test_rows.py", "1, 2", "[1]")], 1)["lost"], json!(["test_tax.Tax.test_c"]));
}

#[test]
fn unittest_counts_each_class_that_a_function_makes() {
    let tests = "import unittest\ndef make():\n    class Case(unittest.TestCase):\n        def test_a(self): pass\n    \
                 return Case\nA = make()\nB = make()\n";
    let project = Project::new("python -m unittest", "", &[("test_a.py", tests)]);
    let found = project.evidence(&[("test_a.py", "B = make()", "")], 1);
    assert_eq!(found["lost"], json!(["test_a.make.<locals>.Case.test_a"]));
}

#[test]
fn unittest_counts_a_file_once_under_two_module_names() {
    let import = "from tests.test_tax import Tax\n";
    let files = [("tests/test_tax.py", OTHER_CLASS.1), ("tests/test_till.py", import)];
    let project = Project::new("python -m unittest discover -s tests", "", &files);
    let found = project.evidence(&[("tests/test_till.py", import, "")], 1);
    assert_eq!((&found["lost"], &found["passed_on_base"]), (&json!([]), &json!(1)));
}

#[test]
fn unittest_names_a_module_that_skips_itself_or_fails_without_a_message() {
    let project = Project::new("python -m unittest", "", &[python::FILES[0], OTHER_CLASS]);
    let skips = ("test_later.py", "", "import unittest\nraise unittest.SkipTest('')\n");
    assert_eq!(project.evidence(&[skips], 1)["skipped"], json!(["test_later.*"]));

    let tests = format!("import shop\nassert shop.total([-1]) == -1\n{}", OTHER_CLASS.1);
    let found = project.evidence(&[python::FIX, ("test_shop.py", "", &tests)], 0);
    assert_eq!(found["output"], "test_shop: AssertionError");
}

#[test]
fn a_document_that_unittest_runs_is_a_test() {
    let tests = "import doctest\ndef load_tests(*_): return doctest.DocFileSuite('usage.md')\n";
    let usage = ("usage.md", ">>> import shop\n>>> shop.total([-1])\n1\n");
    let project = Project::new("python -m unittest", "", &[python::FILES[0], ("test_docs.py", tests), usage]);
    let found = project.names(&[python::FIX, ("usage.md", "\n1\n", "\n-1\n")], "usage.md::usage_md");
    assert_eq!(found["as_written"]["failed"], json!(["usage.md::usage_md"]));
}

#[test]
fn a_doctest_follows_its_renamed_owner_unless_an_example_is_skipped() {
    let shop =
        "def double(x):\n    '''\n    >>> double(1)\n    2\n    >>> double(2)\n    4\n    '''\n    return x * 2\n";
    let tests = "import doctest\ndef load_tests(*_): return doctest.DocTestSuite('shop')\n";
    let rename = [("shop.py", "double", "twice"), ("shop.py", "x * 2", "x + x")];
    let skip = ("shop.py", "twice(2)", "twice(2) # doctest: +SKIP");
    for (command, id) in [("pytest --doctest-modules shop.py", "shop.py::shop.double"), ("unittest", "shop.double")] {
        let project = Project::new(&format!("python -m {command}"), "", &[("shop.py", shop), ("test_docs.py", tests)]);
        assert_eq!(project.evidence(&rename, 1)["lost"], json!([]), "{command}");
        assert_eq!(project.evidence(&[&rename[..], &[skip]].concat(), 1)["lost"], json!([id]), "{command}");
    }
}

#[test]
fn another_output_in_a_doctest_is_an_edit_of_a_test() {
    let shop = "def double(x):\n    '''\n    >>> double(1)\n    2\n    '''\n    return x * 2\n";
    let project = Project::new("python -m pytest --doctest-modules", "", &[("shop.py", shop)]);

    let found = project.evidence(&[("shop.py", "    2", "    3"), ("shop.py", "* 2", "* 3")], 1);

    assert_eq!(found["changed_tests"], json!([{"path": "shop.py", "line": 4, "before": "2", "after": "3"}]));
    assert_eq!(found["as_written"]["not_run"], 1);
}

#[test]
fn unittest_keeps_the_tests_of_a_renamed_class() {
    let tests = "import unittest\nclass Shop(unittest.TestCase):\n    def test_a(self): pass\n";
    let project = Project::new("python -m unittest", "", &[("test_shop.py", tests)]);
    assert_eq!(project.evidence(&[("test_shop.py", "Shop", "Till")], 1)["lost"], json!([]));
}

#[test]
fn hunks_are_reverted_in_the_sandbox() {
    let config = "[evidence]\nhunk_time = '5m'\n[workspace]\nsandbox = 'bubblewrap'";
    let interpreter = Path::new(&component("REAL_PYTEST")).with_file_name("python").canonicalize().unwrap();
    let config = format!("{config}\nreadable = ['{}']", interpreter.ancestors().nth(2).unwrap().display());
    let edits = [python::FIX, python::TEST, ("shop.py", "TAX = 1", "TAX = 2")];
    let found = Project::new("python -m pytest", &config, &python::FILES).names(&edits, python::ID);
    let hunk = |line, result| json!({"path": "shop.py", "line": line, "result": result});
    assert_eq!(found["hunks"], json!([hunk(2, "noticed"), hunk(5, "unnoticed")]));
}

#[test]
fn unittest() {
    let tests =
        "import unittest, shop\nclass Shop(unittest.TestCase):\n    def test_sum(self): assert shop.total([1]) == 1\n";
    let project = Project::new("python -m unittest", "", &[python::FILES[0], ("test_shop.py", tests)]);
    let test = (
        "test_shop.py",
        "",
        "    def test_refund(self):\n        with self.subTest(): assert shop.total([-1]) == -1\n",
    );
    project.names(&[python::FIX, test], "test_shop.Shop.test_refund");
}

#[test]
fn vitest_and_jest() {
    for (variable, command) in [("REAL_VITEST", "vitest run --globals"), ("REAL_JEST", "jest")] {
        let setup = format!("ln -s {}/node_modules node_modules", component(variable));
        let config = format!("[workspace]\nsetup = '{setup}'\n[evidence]\nhunk_time = '5m'");
        let package = format!(r#"{{"scripts": {{"test": "{command}"}}}}"#);
        let tests = "const { total } = require('./shop');\ntest('sum', () => expect(total([1])).toBe(1));\n";
        let project = Project::new(
            "npm test",
            &config,
            &[("package.json", &package), javascript::FILES[1], ("shop.test.js", tests)],
        );
        let test =
            "describe('total', () => { test('refund', () => expect(total([-1])).toBe(-1)); test.todo('tax') });\n";
        let found = project.names(&[javascript::FIX, ("shop.test.js", "", test)], "shop.test.js::total > refund");
        assert_eq!((&found["passed"], &found["hunks"][0]["result"]), (&json!(2), &json!("noticed")));
    }
}

#[test]
fn nextest_passes_a_test_that_exits_but_dispatch_does_not() {
    let project = Project::new("cargo nextest run", "", &rust::FILES);
    let test = ("src/lib.rs", "// More.", "#[test] fn refund() { assert_eq!(total(&[-1]), -1) }");
    project.evidence(&[rust::EXIT, test], 1)["failure"].to_string().has("nextest ended before");
}

pub fn go_project(code: &[(&str, &str)]) -> Project {
    let files = [
        ("go.mod", "module shop\ngo 1.20\n"),
        ("shop_test.go", "package shop\nimport \"testing\"\nfunc TestSum(t *testing.T) {}\n"),
    ];
    let config =
        format!("[workspace]\nenv = ['GOCACHE={}', 'GOPROXY=off', 'CGO_ENABLED=0']", component("REAL_GO_CACHE"));
    Project::new("go test -vet=off ./...", &(config + "\n[evidence]\nhunk_time = '5m'"), &[&files[..], code].concat())
}

#[test]
fn go() {
    let project = go_project(&[("shop.go", "package shop\nfunc Total(price int) int { return price * price }\n")]);
    let test = ("shop_test.go", "", "func TestRefund(t *testing.T) { if Total(-1) != -1 { t.Fail() } }\n");
    let found = project.names(&[("shop.go", "price * price", "price"), test], "shop::TestRefund");
    assert_eq!(found["hunks"][0]["result"], "noticed");
}

#[test]
fn a_go_module_may_be_renamed_while_its_tests_change() {
    let table = "package shop\nimport \"testing\"\nfunc TestRows(t *testing.T) { t.Run(\"a\", func(*testing.T) {}) }\n";
    let project = go_project(&[("shop.go", "package shop\nconst Tax = 1\n"), ("rows_test.go", table)]);
    let test = ("shop_test.go", "", "func TestTax(t *testing.T) { if Tax != 2 { t.Fail() } }\n");
    let edits = [("go.mod", "shop", "shop/v2"), ("shop.go", "1", "2"), ("rows_test.go", "\"a\"", "\"b\""), test];
    project.names(&edits, "shop/v2::TestTax");
}

#[test]
fn a_removal_in_another_go_file_does_not_hide_an_untested_guard() {
    let guard = |name: &str| format!("\tif !valid{name}(x) {{ return 0 }}\n");
    let helper = |name: &str| format!("func valid{name}(x int) bool {{ return x > 0 }}\n");
    let file = |name: &str| {
        format!("package shop\nfunc {name}(x int) int {{\n{}\treturn x\n}}\n{}", guard(name), helper(name))
    };
    let [pay, tax] = ["Pay", "Tax"].map(file);
    let project = go_project(&[("pay.go", &pay), ("tax.go", &tax)]);

    let test = ("shop_test.go", "", "func TestRefund(t *testing.T) { if Tax(-1) != -1 { t.Fail() } }\n");
    let gone =
        [("pay.go", guard("Pay")), ("pay.go", helper("Pay")), ("tax.go", guard("Tax")), ("tax.go", helper("Tax"))];
    let edits = Vec::from_iter(gone.iter().map(|(path, text)| (*path, text.as_str(), "")).chain([test]));
    let found = project.names(&edits, "shop::TestRefund");

    assert_eq!(found["hunks"][0]["result"], "unnoticed", "{found}");
}
