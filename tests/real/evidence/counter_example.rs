//! A reviewer's test, run by pytest, against a fix that special-cases the input of the builder's test.

use serde_json::json;

use super::project::{Edit, Project};
use super::python::{FILES, FIX, TEST};
use crate::support::Text;

const SPECIAL_CASE: Edit = ("shop.py", "    return", "    if prices == [-1]: return -1\n    return");
const PATH: &str = "tests/test_review.py";
const ID: &str = "tests/test_review.py::test_larger_refund";

/// The next review has a blocker with this test. Later ones pass.
fn object(project: &Project, import: &str, expected: i32) {
    let content = format!("from shop import {import}\ndef test_larger_refund(): assert total([-2]) == {expected}\n");
    let finding = json!({
        "path": "shop.py", "line": 2, "kind": "bug", "severity": "blocker", "summary": "Only -1 is handled.",
        "test": {"path": PATH, "content": content},
    });
    let agent = &project.world.agent;
    let review = json!({"verdict": "fix", "findings": [finding]});
    agent.on_call("review", agent.count("review") + 1, &format!("cat <<'END'\n{review}\nEND"));
}

#[test]
fn a_confirmed_test_must_pass_whatever_the_next_review_says() {
    let project = Project::new("python -m pytest", "", &FILES);
    object(&project, "total", -2);
    let task = project.task(&[&[TEST], &[SPECIAL_CASE], &[FIX]]).is("ready");
    assert_eq!(task.last("finding_tested")["result"]["confirmed"]["tests"], json!([ID]));
    assert_eq!(task.evidence()["fixed"][0], ID);

    object(&project, "total", -2);
    let deselect = ("pytest.ini", "", "[pytest]\naddopts = -k 'not larger'\n");
    project.task(&[&[TEST], &[SPECIAL_CASE], &[deselect]]).stops_because(&format!("the reviewer's test {PATH}"));
}

#[test]
fn a_test_that_cannot_load_or_that_passes_confirms_nothing() {
    let project = Project::new("python -m pytest", "", &FILES);
    let mistaken = "fails by a mistake of its own, such as a missing import";
    let rows = [
        ("totals", -2, "could not be loaded"),
        ("total", 2, "passes"),
        ("TAX", -2, mistaken),
        ("total as of; total = lambda prices: of(prices, 1)", -2, mistaken),
        ("total; from unittest import mock; total = lambda _: mock.patch('shop.rates').start()", -2, mistaken),
        ("total\nasync def test_later(): pass", 2, mistaken),
    ];
    for (import, expected, why) in rows {
        object(&project, import, expected);
        let task = project.task(&[&[TEST], &[SPECIAL_CASE], &[FIX]]).is("ready");
        assert_eq!(task.last("finding_tested")["result"], json!({"not_reproduced": {"why": why}}));
        assert_eq!(task.evidence()["passed"], 2);
        project.world.git(&["ls-tree", "-r", task.last("tests_compared")["commit"].as_str().unwrap()]).lacks(PATH);
    }
}
