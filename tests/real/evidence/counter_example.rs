//! A reviewer's test, run by a real runner, against a fix that special-cases the input of the builder's test.

use serde_json::json;

use super::javascript;
use super::project::{Edit, Project};
use super::python::{FILES, FIX, TEST};
use super::runners::go_project;
use crate::support::Text;

const SPECIAL_CASE: Edit = ("shop.py", "    return", "    if prices == [-1]: return -1\n    return");
const PATH: &str = "tests/test_review.py";
const ID: &str = "tests/test_review.py::test_larger_refund";

/// The next review has a blocker with this test. Later ones pass.
fn object(project: &Project, import: &str, expected: i32) {
    let content = format!("from shop import {import}\ndef test_larger_refund(): assert total([-2]) == {expected}\n");
    object_with(project, PATH, &content);
}

fn object_with(project: &Project, path: &str, content: &str) {
    let finding = json!({
        "path": "shop.py", "line": 2, "kind": "bug", "severity": "blocker", "summary": "Only -1 is handled.",
        "test": {"path": path, "content": content},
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
    let mistaken = "fails in its own code and not by an assertion, as with a missing import";
    let rows = [
        ("totals", -2, "could not be loaded"),
        ("total", 2, "passes"),
        ("TAX", -2, mistaken),
        ("total as of; total = lambda prices: of(prices, 1)", -2, mistaken),
        ("total; from unittest import mock; total = lambda _: mock.patch('shop.rates').start()", -2, mistaken),
        ("total as of; total = lambda prices: of(prices).amount", -2, mistaken),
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

#[test]
fn a_confirmed_test_may_follow_a_renamed_module_but_not_change_what_it_asserts() {
    let project = Project::new("python -m pytest", "", &FILES);
    let world = &project.world;
    let rename = "[ -e money.py ] && echo {} && exit; git mv shop.py money.py\n\
                  sed -i.old 's/from shop/from money/' tests/*.py; rm tests/*.old";
    for (issue, more, outcome) in
        [("1", "", "ready"), ("2", "; echo 'total = lambda _: -2' >>tests/test_review.py", "blocked")]
    {
        object(&project, "total", -2);
        world.agent.on("fix", "sed -i.old 's/abs(price)/price/' shop.py; rm shop.py.old; echo '{}'");
        project.task(&[&[TEST], &[SPECIAL_CASE]]).is("ready");
        world.agent.on("fix", &format!("{rename}{more}; echo '{{}}'"));
        world.dispatch(&["answer", issue, "Rename shop.py to money.py"]).ok();
        world.once().is(outcome);
    }
}

#[test]
fn in_javascript_an_assertion_or_an_error_of_the_code_confirms_a_finding() {
    let project = Project::new("npm test", "", &javascript::FILES);
    let test = (
        "refund.test.js",
        "",
        "require('node:test')('a', () => require('assert')(require('./shop').total([-1]) < 0));",
    );
    let rows = [
        ("equal(total([1]), 2)", "confirmed"),
        ("total(null)", "confirmed"),
        ("total([1]).to.equal(1)", "not_reproduced"),
    ];
    for (body, expected) in rows {
        let content = format!(
            "const {{ equal }} = require('assert'), {{ total }} = require('./shop');\nrequire('node:test')('b', () => {body});\n"
        );
        object_with(&project, "review.test.js", &content);
        let task = project.task(&[&[test], &[javascript::FIX]]);
        assert!(task.last("finding_tested")["result"].get(expected).is_some(), "{body}");
    }
}

#[test]
fn in_go_a_panic_of_the_test_itself_confirms_nothing() {
    let project = go_project(&[("shop.go", "package shop\nfunc First(prices []int) int { return -prices[0] }\n")]);
    let test = ("shop_test.go", "", "func TestSign(t *testing.T) { if First([]int{1}) < 0 { t.Fail() } }\n");
    let rows = [
        (r#"t.Error(strings.ToUpper("a"))"#, "confirmed"),
        (r#"First(make([]int, strings.Count("a", "b")))"#, "confirmed"),
        (r#"var all []string; t.Error("none"); t.Log(strings.ToUpper(all[0]))"#, "confirmed"),
        (r#"defer func() { panic(recover()) }(); First(make([]int, strings.Count("a", "b")))"#, "confirmed"),
        (r#"var seen map[string]int; seen[strings.ToUpper("a")] = First([]int{1})"#, "not_reproduced"),
        (r#"t.Run("a", func(t *testing.T) { t.Log(strings.Repeat("a", -First([]int{1}))) })"#, "not_reproduced"),
    ];
    for (body, expected) in rows {
        let content =
            format!("package shop\nimport (\"strings\"; \"testing\")\nfunc TestReview(t *testing.T) {{ {body} }}\n");
        object_with(&project, "review_test.go", &content);
        let task = project.task(&[&[test], &[("shop.go", "-prices", "prices")]]);
        assert!(task.last("finding_tested")["result"].get(expected).is_some(), "{body}");
    }
}
