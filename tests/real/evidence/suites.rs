//! Which tests each question runs, with pytest.

use serde_json::json;

use super::project::{Edit, Project};
use super::python::{FILES, FIX, ID, TEST};
use crate::support::Text;

const COMMAND: &str = "python -m pytest";
/// Only a run of the whole suite reaches it.
const SLOW: (&str, &str) = ("tests/test_slow.py", "def test_slow(): open('$WORLD/whole', 'a').write('.')\n");

pub fn project(config: &str, more: &[(&str, &str)]) -> Project {
    Project::new(COMMAND, config, &[&FILES[..], more].concat())
}

#[test]
fn a_clean_task_runs_the_whole_suite_twice_and_once_on_a_known_base() {
    let project = project("[evidence]\nhunk_time = '5m'\n[workspace]\nsetup = 'printf . >>$WORLD/setups'", &[SLOW]);
    let test: Edit = (TEST.0, "", "def test_refund():\n    import shop\n    assert total([-1]) == -shop.TAX / 2\n");
    let work: [&[Edit]; 2] = [&[test], &[FIX, ("shop.py", "TAX = 1", "TAX = 2")]];

    let task = project.task(&work).passes_on("named", ID);

    assert_eq!(task.evidence()["hunks"].to_string().matches("\"noticed\"").count(), 2);
    assert_eq!([project.world.read("whole"), project.world.read("setups")], ["..", "..."]);
    project.world.dispatch(&["log", "1"]).ok().stdout.has("ran some tests with shop.py:5 reverted");
    project.world.show(1).has("All 2 tests that passed on `main` still pass").lacks("Check these first");

    project.task(&[&[TEST], &[FIX]]).passes_on("named", ID);
    assert_eq!(project.world.read("whole"), "...");
}

#[test]
fn a_mock_is_revealed_and_a_moved_file_or_a_generated_name_loses_nothing() {
    let generated = "import pytest, uuid\n@pytest.mark.parametrize('id', [uuid.uuid4().hex])\ndef test_id(id): pass\n";
    let tax = "import shop\ndef test_tax(): assert shop.TAX == 1\n";
    let project = project("", &[("tests/test_id.py", generated), ("tests/test_tax.py", tax)]);

    let mock = ("conftest.py", "", "import shop\nshop.TAX = 1\n");
    let found = project.names(&[FIX, TEST, ("shop.py", "TAX = 1", "TAX = 2"), mock], ID);
    assert_eq!(found["as_written"]["failed"], json!(["tests/test_tax.py::test_tax"]));

    let skipped = (TEST.0, "", "@pytest.mark.skip\ndef test_later(): pass\n");
    let found =
        project.names(&[FIX, TEST, skipped, ("tests/test_tax.py", tax, ""), ("tests/test_vat.py", "", tax)], ID);
    assert_eq!([&found["lost"], &found["as_written"]["failed"]], [&json!([]); 2]);
    assert_eq!(found["skipped"], json!(["tests/test_shop.py::test_later"]));
}

#[test]
fn a_test_that_fails_only_when_it_runs_alone_proves_nothing() {
    let project = project("", &[("tests/test_a.py", "import os\ndef test_first(): os.environ['READY'] = '1'\n")]);
    let alone = (TEST.0, "", "def test_alone(): assert os.environ['READY']\n");
    assert_eq!(project.evidence(&[alone, FIX], 1)["grade"], "none");
}

#[test]
fn old_tests_run_as_written_in_a_readme_past_a_failure_and_with_another_files_helper() {
    let helper = ("tests/test_a.py", "def check(tax): assert tax == 1\ndef test_a(): check(1)\n");
    let user = ("tests/test_b.py", "import shop, test_a\ndef test_b(): test_a.check(shop.TAX)\n");
    let readme = ("README.md", ">>> import shop; shop.TAX\n1\n");
    let files = [&FILES[..], &[helper, user, readme]].concat();
    let project = Project::new("python -m pytest -x --doctest-glob=README.md", "", &files);

    let edits = [FIX, TEST, ("shop.py", "TAX = 1", "TAX = 2"), (helper.0, "== 1", "> 0"), (readme.0, "1", "2")];
    let found = project.evidence(&edits, 0);

    assert_eq!(found["as_written"]["failed"], json!(["README.md::README.md", "tests/test_b.py::test_b"]));
}

#[test]
fn a_new_layout_of_the_failing_test_is_no_change_to_it() {
    let project = project("", &[]);
    let test = (TEST.0, "", "def test_refund(): assert total([-1])==-1\n");
    let warning = "the failing test was changed";

    project.task(&[&[test], &[FIX, (test.0, "([-1])==-1", "(\n    [-1],\n) == -1")]]).is("ready");
    project.world.show(1).lacks(warning);

    project.task(&[&[test], &[FIX, (test.0, "([-1])==-1", "([-1])<=-1")]]).is("ready");
    project.world.show(2).has(warning);
}
