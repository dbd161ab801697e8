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
