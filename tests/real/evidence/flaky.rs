//! Tests that fail by chance, with pytest.

use serde_json::json;

use super::python::{FILES, FIX, ID, TEST};
use super::suites::project;
use crate::support::Text;

/// A test that fails only in this one of its runs, counted from 1.
fn fails_in_run(name: &str, run: usize) -> String {
    format!(
        "def {name}():\n    import os\n    open('$WORLD/{name}', 'a').write('x')\n    assert os.path.getsize('$WORLD/{name}') != {run}\n"
    )
}

#[test]
fn a_new_test_that_is_flaky_is_named_first() {
    let project = project("", &[]);
    let once = "def test_once():\n    seen = os.path.exists('$WORLD/seen'); open('$WORLD/seen', 'w'); assert seen\n";

    project.task(&[&[TEST], &[FIX, (TEST.0, "", once)]]).passes_on("named", ID);

    project.world.show(1).split_once("Verified").unwrap().0.has("flaky: `tests/test_shop.py::test_once`");
}

#[test]
fn a_test_that_fails_twice_by_chance_is_flaky_and_says_nothing_of_the_hunks() {
    let project = project("[evidence]\nhunk_time = '5m'", &[]);
    let race = "def test_race():\n    if total([-1]) > 0:\n        open('$WORLD/runs', 'a').write('x')\n        \
                assert os.path.getsize('$WORLD/runs') > 2\n";

    let found = project.evidence(&[FIX, (TEST.0, "", race), ("NEWS.md", "", "Fixed.\n")], 0);

    assert_eq!(found["flaky"], json!([{"id": "tests/test_shop.py::test_race", "is_new_or_edited": true}]));
    assert_eq!(found["hunks"][0]["result"], "not-tried");
}

#[test]
fn two_tests_that_fail_in_turn_cost_no_round() {
    let tests = fails_in_run("test_a", 2) + &fails_in_run("test_b", 3);
    let task = project("", &[("tests/test_luck.py", &tests)]).task(&[&[TEST], &[FIX]]).passes_on("named", ID);
    let flaky = Vec::from_iter(task.evidence()["flaky"].as_array().unwrap().iter().map(|test| &test["id"]));
    assert_eq!(flaky, ["tests/test_luck.py::test_a", "tests/test_luck.py::test_b"]);
}

#[test]
fn one_failure_by_chance_notices_no_hunk() {
    let luck = fails_in_run("test_luck", 3);
    let project = project("[evidence]\nhunk_time = '5m'", &[("tests/test_luck.py", &luck)]);

    let found = project.names(&[TEST, FIX, ("shop.py", "TAX = 1", "TAX = 2")], ID);

    assert_eq!([&found["hunks"][0]["result"], &found["hunks"][1]["result"]], ["noticed", "unnoticed"]);
    assert_eq!(found["flaky"][0]["id"], "tests/test_luck.py::test_luck");
}

#[test]
fn an_old_test_that_fails_by_chance_is_not_the_failing_test() {
    let tests = format!("{}{}", FILES[1].1, fails_in_run("test_luck", 2));
    let weak = (TEST.0, "", "def test_weak(): assert total([1]) == 1\n");
    let task = project("", &[(TEST.0, &tests)]).task(&[&[weak]]).stops_because("tried twice to write a failing test");
    assert_eq!(task.roles, ["premise", "test", "test"]);
}

#[test]
fn a_file_that_fails_to_load_once_costs_no_round() {
    let tests = fails_in_run("boot", 2) + "boot()\ndef test_booted(): pass\n";
    let task = project("", &[("tests/test_luck.py", &tests)]).task(&[&[TEST], &[FIX]]).passes_on("named", ID);
    assert_eq!(task.evidence()["flaky"], json!([{"id": "tests/test_luck.py::*", "is_new_or_edited": false}]));
}

#[test]
fn one_in_another_check_gets_its_chance_on_the_base_and_on_the_head() {
    for run in [1, 2] {
        let tests = ("e2e/luck.py", &*fails_in_run("test_luck", run));
        let project = project("[checks]\ne2e = 'python -m pytest e2e/luck.py'", &[tests]);
        let task = project.task(&[&[TEST], &[FIX]]).passes_on("named", ID);
        assert_eq!(task.evidence()["flaky"], json!([{"id": "e2e/luck.py::test_luck", "is_new_or_edited": false}]));
    }
}

#[test]
fn doctor_runs_a_failed_test_again() {
    let project = project("", &[("tests/test_luck.py", &fails_in_run("test_luck", 1))]);
    project.world.dispatch(&["doctor"]).ok().stdout.has("failed only once: `tests/test_luck.py::test_luck`");
}
