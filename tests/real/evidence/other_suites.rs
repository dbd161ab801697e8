//! A test counts whichever check runs it. Here one file has tests for `test` and for `slow`, and another only for `slow`.

use serde_json::json;

use super::project::{Edit, Project};
use super::python::{FILES, FIX, ID, TEST};
use crate::support::Text;

const SHARED: &str = "tests/test_sums.py";
const OWN: &str = "tests/test_flows.py";
const MARK: &str = "@pytest.mark.slow\n";
const FAST: &str = "def test_one(): assert shop.total([1]) == 1\n";
const SLOW: &str = "@pytest.mark.slow\ndef test_two(): assert shop.total([2]) == 2\n";

fn project(slow_test: &str) -> Project {
    let shared = format!("import pytest, shop\n{FAST}{SLOW}");
    let own = format!("import pytest, shop\n{MARK}def test_flow(): {slow_test}\n");
    let config = "[checks]\nslow = 'python -m pytest -m slow'\n[evidence]\nhunk_time = '5m'";
    let files = [FILES[0], FILES[1], (SHARED, &shared), (OWN, &own), ("pytest.ini", "[pytest]\n")];
    Project::new("python -m pytest -m \"not slow\"", config, &files)
}

#[test]
fn its_test_is_lost_however_it_goes_and_not_when_it_only_moves() {
    let project = project("pass");
    let two = "tests/test_sums.py::test_two";
    let rows: [(Edit, &[&str]); 6] = [
        ((SHARED, SLOW, ""), &[two]),
        ((OWN, MARK, "@pytest.mark.slow\n@pytest.mark.skip\n"), &["tests/test_flows.py::test_flow"]),
        (("pytest.ini", "", "addopts = --deselect tests/test_sums.py::test_two\n"), &[two]),
        ((SHARED, "test_two", "test_one_price"), &[]),
        ((SHARED, MARK, ""), &[]),
        ((SHARED, "def test_one", "@pytest.mark.slow\ndef test_one"), &[]),
    ];

    for (edit, lost) in rows {
        let task = project.task(&[&[TEST], &[FIX, edit]]);
        assert_eq!(task.evidence()["lost"], json!(lost), "{edit:?}");
        assert_eq!(task.roles.contains(&"fix".into()), !lost.is_empty(), "{edit:?}");
    }
}

#[test]
fn its_test_runs_as_it_was_written() {
    let project = project("assert shop.total([-1]) == 1");
    project.task(&[&[TEST], &[FIX, (OWN, "== 1", "!= 0")]]).passes_on("named", ID);
    project.world.show(1).has("`test_flow` fails as it is written on `main`").lacks("still pass");
}

#[test]
fn its_new_test_is_named_notices_a_hunk_and_is_rechecked() {
    let project = project("pass");
    let test = (OWN, "", "@pytest.mark.slow\ndef test_sign(): assert shop.total([-1]) == -1\n");

    let task = project.task(&[&[test], &[FIX, ("tax.py", "", "VAT = 1\n")]]);

    let task = task.passes_on("named", "tests/test_flows.py::test_sign");
    let hunks = task.evidence()["hunks"].as_array().unwrap();
    assert_eq!(Vec::from_iter(hunks.iter().map(|hunk| &hunk["result"])), ["noticed", "unnoticed"]);
    project.world.dispatch(&["recheck", "1"]).ok();
}

#[test]
fn a_failing_test_cannot_be_dropped_behind_one_of_another_check() {
    let project = project("pass");
    let slow = "@pytest.mark.slow\ndef test_tax(): assert shop.TAX == 2\n";
    let fix_tax = ("shop.py", "TAX = 1", "TAX = 2");
    let both = [TEST, (OWN, "", slow)];

    let task = project.task(&[&both, &[fix_tax, (TEST.0, TEST.2, "")]]);
    assert_eq!(task.evidence()["abandoned"], json!([ID]));
    let task = project.task(&[&both, &[FIX], &[(OWN, slow, "")]]);
    assert_eq!(task.evidence()["abandoned"], json!(["tests/test_flows.py::test_tax"]));
}

#[test]
fn a_clean_task_runs_it_twice_too() {
    let project = project("open('$WORLD/whole', 'a').write('.')");
    project.task(&[&[TEST], &[FIX]]).passes_on("named", ID);
    assert_eq!(project.world.read("whole"), "..");
}

const E2E: (&str, &str) = ("e2e/flow.py", "import shop\ndef test_sign(): assert shop.total([-1]) == 1\n");
const NEW_E2E: Edit = ("e2e/more.py", "", "import shop\ndef test_tax(): assert shop.TAX == 2\n");
const FIX_TAX: Edit = ("shop.py", "TAX = 1", "TAX = 2");

fn with_e2e(test: &str, e2e: &str, more: &[(&str, &str)]) -> Project {
    Project::new(test, &format!("[checks]\ne2e = '{e2e}'"), &[&FILES[..], &[E2E], more].concat())
}

#[test]
fn its_new_test_costs_no_more_whole_runs_and_can_confirm_a_criterion() {
    let counter = "def test_count(): open('$WORLD/whole', 'a').write('.')\n";
    let counters = [("tests/test_count.py", counter), ("e2e/count.py", counter)];
    let project = with_e2e("python -m pytest", "python -m pytest e2e/*.py", &counters);
    let citation = json!({"path": "shop.py", "line": 1, "quote": "def total(prices):"});
    let premise = json!({"verdict": "pass", "citations": [citation], "done_when": ["the tax is 2"]});
    project.world.agent.on("premise", &format!("echo '{premise}'"));
    let review = json!({"verdict": "pass", "criteria": [{"criterion": 1, "test": "test_tax"}]});
    project.world.agent.on("review", &format!("echo '{review}'"));

    let task = project.task(&[&[NEW_E2E], &[FIX_TAX]]).passes_on("named", "e2e/more.py::test_tax");

    assert_eq!(project.world.read("whole"), "....");
    task.last("criteria_confirmed")["passed"].to_string().has("test_tax");
    project.world.show(1).lacks("Not confirmed");
}

#[test]
fn its_new_test_is_not_missing_beside_a_suite_without_names() {
    let project = with_e2e("python -c pass", "python -m pytest e2e/*.py", &[]);
    let task = project.task(&[&[NEW_E2E], &[FIX_TAX]]).is("ready");
    assert_eq!(task.evidence()["check"], "e2e");
    assert_eq!(task.roles, ["premise", "test", "implement", "review"]);
}

#[test]
fn its_tests_are_not_missing_when_a_cache_replays_it() {
    let cached = "grep -q \"TAX = 2\" shop.py || python -m pytest e2e/*.py";
    let project = with_e2e("python -m pytest", cached, &[]);
    let task = project.task(&[&[NEW_E2E], &[FIX_TAX]]).is("ready");
    assert_eq!(task.roles, ["premise", "test", "implement", "review"]);
    project.world.dispatch(&["recheck", "1"]).ok();
}

#[test]
fn its_exit_code_0_does_not_hide_a_failed_test() {
    let project = with_e2e("python -m pytest", "python -m pytest e2e/*.py || true", &[]);
    project.task(&[&[TEST], &[FIX]]).stops_because("check `e2e` exited 0, but e2e/flow.py::test_sign failed");
}

#[test]
fn skipping_its_failing_test_does_not_fix_the_base() {
    let project = with_e2e("python -m pytest", "python -m pytest e2e/*.py", &[(NEW_E2E.0, NEW_E2E.2)]);
    let skip = (NEW_E2E.0, "def ", "import pytest\n@pytest.mark.skip\ndef ");
    let fixes_base = ["--label", "fixes-base"];

    let task = project.task_with(&fixes_base, &[&[], &[skip]]).is("blocked");
    assert_eq!(task.evidence()["abandoned"], json!(["e2e/more.py::test_tax"]));
    project.world.dispatch(&["close", "1"]).ok();
    let task = project.task_with(&fixes_base, &[&[], &[FIX_TAX]]).is("ready");
    assert_eq!(task.evidence()["fixed"], json!(["e2e/more.py::test_tax"]));
}

#[test]
fn a_test_that_two_checks_ran_is_lost_if_one_skips_it() {
    let project = with_e2e("python -m pytest e2e/*.py tests", "DB=other python -m pytest e2e/*.py", &[]);
    let skip = (E2E.0, "def ", "import os, pytest\n@pytest.mark.skipif('DB' in os.environ, reason='')\ndef ");
    let task = project.task(&[&[NEW_E2E], &[FIX_TAX, skip]]);
    assert_eq!(task.evidence()["lost"], json!(["e2e/flow.py::test_sign"]));
}

#[test]
fn an_edit_is_quoted_if_no_run_names_the_tests_of_its_file() {
    let files = [("e2e/sum_test.sh", "test -e shop.py\ntest -e tests\n"), ("e2e/data.txt", "1\n")];
    let project = with_e2e("python -m pytest", "sh -e e2e/*.sh", &files);
    project.task(&[&[TEST], &[FIX, (files[0].0, "test -e tests\n", ""), (files[1].0, "1", "2")]]).is("ready");
    project.world.show(1).has("`e2e/sum_test.sh:1` no longer has `test -e tests`").lacks("data.txt:1");
}

#[test]
fn a_check_without_names_runs_its_tests_as_they_were_written() {
    let project = with_e2e("python -m pytest", "PYTHONPATH=. python -c \"import e2e.flow as it; it.test_sign()\"", &[]);
    project.task(&[&[TEST], &[FIX, (E2E.0, "== 1", "!= 0")]]).is("ready");
    project.world.show(1).has("do not pass as they are written").has("e2e` fails").lacks("still pass");
}
