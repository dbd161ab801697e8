//! Projects that are more than one package with one runner: workspaces, generated code, and tests that are built first.

use serde_json::{Value, json};

use super::project::{Edit, Project};
use super::runners::go_project;
use super::{javascript, python};
use crate::support::Text;

const HUNKS: &str = "[evidence]\nhunk_time = '5m'";
const SETTINGS: (&str, &str) = ("pytest.ini", "[pytest]\ntestpaths = tests\n");
const BUILT_TESTS: &str = "mkdir -p dist && cp src/* dist && node --test dist/*.test.js";
const SOURCES: [(&str, &str); 3] = [
    (".gitignore", "dist\n"),
    ("src/shop.js", javascript::FILES[1].1),
    ("src/shop.test.js", "require('node:test')('sum', () => {});\n"),
];

fn refund_test(name: &str) -> String {
    format!("require('node:test')('{name}', () => require('assert').equal(require('./shop').total([-1]), -1));\n")
}

fn hide(project: &Project, path: &str, content: &str) {
    let citation = json!({"path": "tests/price.txt", "line": 1, "quote": "3"});
    let premise = json!({"verdict": "pass", "citations": [citation], "test": {"path": path, "content": content}});
    project.world.agent.on("premise", &format!("cat <<'END'\n{premise}\nEND"));
}

fn results(found: &Value) -> Vec<&Value> {
    found["hunks"].as_array().unwrap().iter().map(|hunk| &hunk["result"]).collect()
}

#[test]
fn a_test_that_only_the_changes_settings_run_is_its_failing_test() {
    let project = Project::new("python -m pytest", "", &[python::FILES[0], python::FILES[1], SETTINGS]);
    let test: Edit = ("web/test_web.py", "", "import shop\ndef test_web(): assert shop.total([-1]) == -1\n");
    let paths: Edit = (SETTINGS.0, "tests", "tests web");

    project.task(&[&[test, paths], &[python::FIX]]).passes_on("named", "web/test_web.py::test_web");
    project.task(&[&[test, paths, python::FIX]]).passes_on("named", "web/test_web.py::test_web");
}

#[test]
fn an_old_test_that_only_the_changes_settings_break_is_not() {
    let warns = ("tax.py", "import warnings\ndef rate(): warnings.warn('old')\n");
    let test = ("tests/test_tax.py", "import tax\ndef test_tax(): tax.rate()\n");
    let project = Project::new("python -m pytest", "", &[warns, test, SETTINGS]);
    let edits = [
        (SETTINGS.0, "tests", "tests web\nfilterwarnings = error"),
        (warns.0, "warnings.warn('old')", "pass"),
        ("web/test_web.py", "", "def test_web(): pass\n"),
    ];
    assert_eq!(project.evidence(&edits, 1)["grade"], "none");
}

#[test]
fn a_hunk_is_seen_through_the_committed_file_that_setup_generates_from_it() {
    let files = [("shop.in", python::FILES[0].1), python::FILES[0], python::FILES[1]];
    let project =
        Project::new("python -m pytest", &format!("{HUNKS}\n[workspace]\nsetup = 'cp shop.in shop.py'"), &files);
    let work: [&[Edit]; 2] = [&[python::TEST], &[python::FIX, ("shop.in", python::FIX.1, python::FIX.2)]];

    assert_eq!(results(project.task(&work).passes_on("named", python::ID).evidence()), ["noticed", "noticed"]);
}

#[test]
fn a_test_may_fail_in_a_setup_that_compiles_it_but_a_dependency_may_not() {
    let setup = "[workspace]\nsetup = 'PYTHONPATH=. python -B tests/test_shop.py && ! test -e requirements.txt'";
    let project = Project::new("python -m pytest", setup, &python::FILES);
    let test: Edit = (python::TEST.0, "", "from shop import count\ndef test_count(): assert count([1]) == 1\n");

    let task = project.task(&[&[test], &[("shop.py", "", "count = len\n")]]).is("ready");
    assert_eq!(task.roles, ["premise", "test", "implement", "review"]);
    assert_eq!(task.evidence()["grade"], "load-error");

    project.task(&[&[python::TEST, ("requirements.txt", "", "nothing\n")]]).stops_because("`workspace.setup` exited 1");
}

#[test]
fn the_tests_of_a_runner_that_is_taken_out_are_lost() {
    let script = ("Makefile", "test:\n\tpython -m pytest\n\tnode --test\n");
    let files = [python::FILES[0], python::FILES[1], javascript::FILES[1], javascript::FILES[2], script];
    let project = Project::new("make test", "", &files);

    let found = project.evidence(&[python::TEST, python::FIX, (script.0, "\tnode --test\n", "")], 1);
    assert_eq!([&found["lost"], &found["failure"]], [&json!(["shop.test.js::sum"]), &Value::Null]);
}

#[test]
fn a_test_that_runs_from_a_built_copy_can_move_and_can_be_hidden() {
    let project = Project::new(BUILT_TESTS, "", &SOURCES);
    hide(&project, "src/hidden.test.js", &refund_test("hidden"));
    let test = refund_test("refund");
    let (old, text) = SOURCES[2];
    let fix: [Edit; 3] =
        [("src/shop.js", "Math.abs(price)", "price"), (old, text, "// Moved.\n"), ("src/sum.test.js", "", text)];

    let task = project.task(&[&[("src/refund.test.js", "", &test)], &fix]);
    let task = task.passes_on("named", "dist/refund.test.js::refund");
    assert_eq!(task.evidence()["hidden_test"]["result"], "passed");
}

#[test]
fn a_hidden_go_test_may_have_the_name_of_the_builders() {
    let project = go_project(&[("shop.go", "package shop\nconst Tax = 1\n")]);
    let test = "func TestTax(t *testing.T) { if Tax != 2 { t.Fail() } }\n";
    hide(&project, "tax_test.go", &format!("package shop\nimport \"testing\"\n{test}"));

    let task = project.task(&[&[("shop_test.go", "", test)], &[("shop.go", "1", "2")]]).is("ready");
    assert_eq!(task.evidence()["hidden_test"]["result"], "passed");
}

#[test]
fn an_early_return_is_quoted_when_its_file_and_its_module_are_renamed() {
    let project = Project::new("python -m pytest", "", &python::FILES);
    let world = &project.world;
    world.git(&["checkout", "--quiet", "-b", "change"]);
    world.git(&["mv", "shop.py", "money.py"]);
    world.git(&["rm", "--quiet", python::FILES[1].0]);
    let tests = python::FILES[1].1.replace("from shop", "from money").replace("():\n", "():\n    return\n");
    world.write("repo/tests/test_money.py", &tests);
    world.commit("Rename it");

    let shown = world.dispatch(&["evidence"]).stdout;
    shown.has("tests/test_money.py:4: `return` was added").has("now has `from money import total`").lacks("deleted");
}

#[test]
fn a_setup_that_fails_without_the_change_is_not_called_the_tests() {
    let setup = "[workspace]\nsetup = 'PYTHONPATH=. python -B tests/test_shop.py'";
    let project = Project::new("python -m pytest", setup, &python::FILES);
    let test: Edit = (python::TEST.0, "", "from shop import count\ndef test_count(): assert count([1]) == 1\n");

    let found = project.evidence(&[test, ("shop.py", "", "count = len\n")], 0);
    assert_eq!([&found["grade"], &found["check"]], ["exit-code", "setup"]);
}

#[test]
fn a_check_does_not_excuse_an_edit_of_its_own_script_or_of_a_generators_input() {
    let checks = "[checks]\nlint = 'make lint'\ngenerate = 'sed -i.old \"s/= .*/= $(cat rate.in)/\" rate.py; cmp rate.py rate.py.old'";
    let generated = "# Generated. Do not edit.\nRATE = 1\n";
    let more = [("Makefile", "lint:\n\tsh lint.sh\n"), ("lint.sh", "grep abs shop.py\n"), ("rate.in", "1\n")];
    let files = [&python::FILES[..], &more, &[("rate.py", generated)]].concat();
    let project = Project::new("python -m pytest", &format!("{HUNKS}\n{checks}"), &files);
    let edits = [
        python::TEST,
        python::FIX,
        ("lint.sh", "grep abs", "grep price"),
        ("rate.in", "1", "2"),
        ("rate.py", "1", "2"),
    ];

    let found = project.evidence(&edits, 0);
    assert_eq!(results(&found), ["unnoticed", "unnoticed", "incidental", "noticed"], "{found}");
}

#[test]
fn a_hunk_is_seen_through_the_file_that_a_passing_check_generates_from_it() {
    let checks = "[checks]\ngenerate = 'sed -i.old \"s/= .*/= $(cat rate.in)/\" rate.py'";
    let files = [&python::FILES[..], &[("rate.in", "1\n"), ("rate.py", "RATE = 1\n")]].concat();
    let project = Project::new("python -m pytest", &format!("{HUNKS}\n{checks}"), &files);
    let test = (python::TEST.0, "", "import rate\ndef test_rate(): assert rate.RATE == 2\n");

    let found = project.evidence(&[test, ("rate.in", "1", "2"), ("rate.py", "1", "2")], 0);
    assert_eq!(results(&found), ["noticed", "noticed"], "{found}");
}

#[test]
fn a_formatter_that_fixes_the_new_test_is_not_its_failure() {
    let format = "[checks]\nformat = '! { grep -q \" $\" tests/*.py && sed -i.old \"s/ $//\" tests/*.py; }'";
    let project = Project::new("python -m pytest", format, &python::FILES);
    let task = project.task(&[&[(python::TEST.0, "", "def test_weak(): pass \n")]]);
    assert_eq!(task.stops_because("tried twice to write a failing test").roles, ["premise", "test", "test"]);
}
