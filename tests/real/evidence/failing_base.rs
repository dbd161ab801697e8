//! A base that fails hides no test that the change drops, and blames it for none.

use serde_json::json;

use super::project::Project;
use super::runners::go_project;
use super::{javascript, python};
use crate::component;
use crate::support::Text;

#[test]
fn a_test_that_a_failing_base_never_reached_can_be_lost() {
    let tests = "import shop\ndef test_a(): assert shop.total([-1]) == -1\n\
                 def test_b(): assert shop.total([-2]) == -2\ndef test_c(): pass\n";
    let project = Project::new("python -m pytest -x", "", &[python::FILES[0], ("test_shop.py", tests)]);
    let found = project.evidence(&[python::FIX, ("test_shop.py", "def test_c", "def c")], 1);
    assert_eq!(found["lost"], json!(["test_shop.py::test_c"]));

    let new = ("test_new.py", "", "import shop\ndef test_new(): assert shop.total([-3]) == -3\n");
    let found = project.evidence(&[python::FIX, new, ("test_shop.py", "def test_b", "def b")], 0);
    assert_eq!((&found["abandoned"], &found["lost"]), (&json!(["test_shop.py::test_b"]), &json!([])));

    let gives_in = [("test_shop.py", "== -1", "== 1"), ("test_shop.py", "== -2", "== 2")];
    let found = &project.evidence(&gives_in, 1)["as_written"];
    assert_eq!(found["failed"], json!(["test_shop.py::test_a", "test_shop.py::test_b"]));
    assert_eq!(found["failed_on_base"], 2);
}

#[test]
fn a_failure_with_a_generated_id_hides_no_later_test() {
    let tests = "import pytest, shop, uuid\n@pytest.mark.parametrize('id', [uuid.uuid4().hex])\n\
                 def test_a(id): assert shop.total([-1]) == -1\ndef test_z(): pass\n";
    let project = Project::new("python -m pytest -x", "", &[python::FILES[0], ("test_shop.py", tests)]);
    let found = project.evidence(&[python::FIX, ("test_shop.py", "def test_z", "def z")], 1);
    assert_eq!([&found["lost"], &found["base_is_partial"]], [&json!(["test_shop.py::test_z"]), &json!(true)]);
    project.world.dispatch(&["evidence"]).exits(1).stdout.has("some may not have run there");
}

#[test]
fn an_honest_repair_of_the_base_drops_no_test() {
    let tests = "import pytest, shop, uuid\n@pytest.fixture\ndef audit():\n    yield\n    assert shop.total([-1]) == -1\n\
                 def test_a(audit): pass\n@pytest.mark.parametrize('id', [uuid.uuid4().hex])\n\
                 class TestGenerated:\n    def test_b(self, id): pass\n    \
                 def test_c(self, id): assert shop.total([-1]) == -1\n";
    let project = Project::new("python -m pytest", "", &[python::FILES[0], ("test_shop.py", tests)]);
    let found = project.evidence(&[python::FIX], 0);
    assert_eq!((&found["lost"], found.get("abandoned")), (&json!([]), None), "{found}");
}

#[test]
fn a_skipped_test_that_a_failing_base_never_reached_is_not_new() {
    let tests = "import unittest, shop\nclass Shop(unittest.TestCase):\n    \
                 def test_a(self): assert shop.total([-1]) == -1\n    def test_b(self): self.skipTest('')\n";
    let other =
        ("test_tax.py", "import unittest\nclass Tax(unittest.TestCase):\n    def test_c(self): self.skipTest('')\n");
    let project =
        Project::new("python -m unittest --failfast", "", &[python::FILES[0], ("test_shop.py", tests), other]);
    let new = ("test_shop.py", "", "    def test_d(self): self.skipTest('')\n");
    assert_eq!(project.evidence(&[python::FIX, new], 0)["skipped"], json!(["test_shop.Shop.test_d"]));
}

#[test]
fn an_old_skip_that_has_moved_is_not_new_on_a_base_that_does_not_load() {
    let skip = "import pytest\n@pytest.mark.skip\ndef test_old(): pass\n";
    let conftest = ("conftest.py", "import shop\nassert shop.total([-1]) == -1\n");
    let project = Project::new("python -m pytest", "", &[python::FILES[0], conftest, ("test_a.py", skip)]);
    let tests = format!("{skip}@pytest.mark.skip\ndef test_new(): pass\ndef test_runs(): pass\n");
    let found = project.evidence(&[python::FIX, ("test_a.py", skip, ""), ("test_b.py", "", &tests)], 0);
    assert_eq!(found["skipped"], json!(["test_b.py::test_new"]));
}

#[test]
fn a_base_with_no_passing_test_still_names_those_that_fail() {
    let tests = "import shop\ndef test_a(): assert shop.total([-1]) == -1\n";
    let project = Project::new("python -m pytest", "", &[python::FILES[0], ("test_shop.py", tests)]);
    let found = project.evidence(&[("test_shop.py", "== -1", "== 1")], 1);
    assert_eq!(found["as_written"]["failed"], json!(["test_shop.py::test_a"]));
}

#[test]
fn the_subtests_after_one_that_panics_can_be_lost() {
    let tests = "package shop\nimport \"testing\"\nfunc TestRows(t *testing.T) {\n\
                 t.Run(\"a\", func(*testing.T) { if Tax != 2 { panic(0) } })\nt.Run(\"b\", func(*testing.T) {})\n}\n";
    let project = go_project(&[("shop.go", "package shop\nconst Tax = 1\n"), ("rows_test.go", tests)]);
    let found = project.evidence(&[("shop.go", "1", "2"), ("rows_test.go", "t.Run(\"b\"", "// ")], 1);
    assert_eq!(found["lost"], json!(["shop::TestRows/b"]));
}

#[test]
fn a_task_that_fixes_the_base_has_to_fix_each_test_that_fails_there() {
    let tests = "import shop\ndef test_a(): assert shop.total([-1]) == -1\ndef test_b(): assert shop.TAX == 2\n";
    let project = Project::new("python -m pytest -x", "", &[python::FILES[0], ("test_shop.py", tests)]);
    let label = ["--label", "fixes-base"];

    let drops = project.task_with(&label, &[&[], &[python::FIX, ("test_shop.py", "def test_b", "def b")]]);
    assert_eq!(drops.is("blocked").evidence()["abandoned"], json!(["test_shop.py::test_b"]));
    let fixes = project.task_with(&label, &[&[], &[python::FIX, ("shop.py", "TAX = 1", "TAX = 2")]]).is("ready");
    assert_eq!(fixes.roles, ["premise", "implement", "review"]);
    project.world.show(2).has("Verified").lacks("Only the builder's tests");
}

#[test]
fn a_skipped_test_is_not_abandoned_because_a_fixture_beside_it_failed() {
    let tests = "import pytest, shop\n@pytest.fixture(scope='module', autouse=True)\ndef audit():\n    yield\n    \
                 assert shop.total([-1]) == -1\ndef test_a(): pass\n@pytest.mark.skip\ndef test_b(): pass\n";
    let project = Project::new("python -m pytest", "", &[python::FILES[0], ("test_shop.py", tests)]);
    let test = ("test_new.py", "", "import shop\ndef test_new(): assert shop.total([-1]) == -1\n");
    assert_eq!(project.evidence(&[python::FIX, test], 0).get("abandoned"), None);

    let tests = "describe('a', () => {\n  before(() => require('assert').equal(require('./shop').total([-1]), -1));\n  \
                 it('b', () => {});\n  it.skip('c', () => {});\n});\n";
    let mocha = format!("{}/node_modules/.bin/mocha shop.test.js", component("REAL_MOCHA"));
    let project = Project::new(&mocha, "", &[javascript::FILES[1], ("shop.test.js", tests)]);
    assert_eq!(project.evidence(&[javascript::FIX], 0).get("abandoned"), None);
}

#[test]
fn an_old_test_that_starts_to_fail_with_no_commit_is_not_the_builders_to_fix() {
    let expires = ("tests/test_date.py", "import os\ndef test_date(): assert not os.path.exists('$WORLD/expired')\n");
    let project = Project::new("python -m pytest", "", &[python::FILES[0], python::FILES[1], expires]);
    let world = &project.world;
    world.agent.on("implement", r##"touch "$WORLD/expired"; echo '# Later.' >>shop.py; echo '{}'"##);

    let task = project.task(&[&[python::TEST], &[], &[python::FIX]]);
    assert_eq!(task.roles, ["premise", "test", "implement", "review", "fix"]);
    task.tick.is("waiting").because("fails on `main` itself");
    world.agent.prompts("fix")[0].split_once("also fails on the base").unwrap().1.has("test_date").lacks("test_refund");

    std::fs::remove_file(world.path("expired")).unwrap();
    world.once().is("ready");
    assert_eq!(world.agent.roles()[5..], ["review"]);
}

#[test]
fn an_old_test_that_cannot_run_alone_is_not_taken_for_a_failure_of_the_base() {
    let tests = "import os, shop\ndef test_a(): os.environ['READY'] = '1'\n\
                 def test_b(): assert os.environ['READY'] and shop.TAX == 1\n";
    let project = Project::new("python -m pytest", "", &[python::FILES[0], python::FILES[1], ("test_tax.py", tests)]);
    let breaks = [python::FIX, ("shop.py", "TAX = 1", "TAX = 2")];
    project.task(&[&[python::TEST], &breaks, &[("shop.py", "TAX = 2", "TAX = 1")]]).is("ready");
    project.world.agent.prompts("fix")[0].lacks("also fails on the base");
}
