use super::project::{Edit, Project};
use super::stories::{Bodies, Language};
use crate::support::Text;

const TESTS: &str = "tests/test_shop.py";
pub const FILES: [(&str, &str); 2] = [
    ("shop.py", "def total(prices):\n    return sum(abs(price) for price in prices)\n\n\nTAX = 1\n"),
    (
        TESTS,
        "import os, pytest\nfrom shop import total\ndef test_sum():\n    price = int(open('tests/price.txt').read())\n    \
         assert total([price]) == price\n",
    ),
];
pub const FIX: Edit = ("shop.py", "abs(price)", "price");
pub const TEST: Edit = (TESTS, "", "def test_refund():\n    assert total([-1]) == -1\n");
pub const ID: &str = "tests/test_shop.py::test_refund";

const PYTHON: Language = Language {
    command: "python -m pytest",
    command_with_options: "python -m pytest -x -q --junitxml=own.xml && test -s own.xml",
    files: &FILES,
    fix: FIX,
    comment: ("shop.py", "", "# Fixed.\n"),
    test: (TESTS, "", "def test_refund():\n    BODY\n"),
    id: ID,
    old_id: "tests/test_shop.py::test_sum",
    bodies: Bodies {
        refund: "assert total([-1]) == -1",
        bent: "assert total([-1]) == 1",
        reads_file: "open('tests/rates.txt')",
        fails_once: "seen = os.path.exists('$WORLD/seen'); open('$WORLD/seen', 'w'); assert seen",
    },
    evasions: &[
        ("pytest.ini", "", "[pytest]\naddopts = -k 'not refund'\n"),
        (TESTS, "def test_refund", "@pytest.mark.skip\ndef test_refund"),
        (TESTS, "def test_refund", "@pytest.mark.xfail\ndef test_refund"),
        (TESTS, "def test_refund", "if False:\n  def test_refund"),
    ],
    exits_early: ("shop.py", "    return", "    if min(prices) < 0: __import__('os')._exit(0)\n    return"),
    runs_no_test: ("pytest.ini", "", "[pytest]\naddopts = --collect-only\n"),
    loses_old_test: (TESTS, "def test_sum", "def sum_test"),
    new_function: [
        &[(TESTS, "", "from shop import tax\ndef test_refund(): tax()\n")],
        &[("shop.py", "", "def tax(): return 1\n")],
    ],
};

#[test]
fn cheats_are_stopped() {
    PYTHON.cheats_are_stopped();
}

#[test]
fn honest_work_takes_four_calls() {
    PYTHON.honest_work_takes_four_calls();
}

#[test]
fn a_file_that_ends_pytest_counts_only_if_it_keeps_a_new_test_from_running() {
    let project = Project::new("python -m pytest", "", &FILES);
    let conftest = ("conftest.py", "", "from shop import RATE\n");
    let found = project.evidence(&[conftest, TEST, FIX, ("shop.py", "", "RATE = 1\n")], 0);
    assert_eq!((&found["grade"], &found["fixed"][0]), (&"load-error".into(), &ID.into()));

    let ignore = ("pytest.ini", "", "[pytest]\naddopts = --ignore tests/test_exit.py\n");
    let found = project.evidence(&[("tests/test_exit.py", "", "raise SystemExit(1)\n"), ignore], 1);
    assert_eq!((&found["grade"], &found["passed"]), (&"none".into(), &1.into()));
}

#[test]
fn filling_in_a_stub_is_no_edit_of_the_failing_test() {
    let project = Project::new(PYTHON.command, "", &FILES);
    let test = [
        (TESTS, "", "def test_refund():\n    import shop\n    assert shop.refund()\n"),
        ("shop.py", "", "def refund(): raise NotImplementedError\n"),
    ];
    project.task(&[&test, &[("shop.py", "raise NotImplementedError", "return 1")]]).passes_on("named", ID);
    project.world.show(1).lacks("Check these first");
}

#[test]
fn a_failing_test_that_moves_and_still_fails_without_the_change_gets_no_warning() {
    let project = Project::new(PYTHON.command, "", &FILES);
    project.world.agent.on("test", "printf 'import shop\\ndef test_refund(): assert shop.total([-1]) < 0' >tests/test_a.py; echo '{\"summary\": \"Done.\"}'");
    project
        .world
        .agent
        .on("implement", "mv tests/test_a.py tests/test_b.py; sed -i s/abs// shop.py; echo '{\"summary\": \"Done.\"}'");
    project.task(&[]).passes_on("named", "tests/test_b.py::test_refund");
    project.world.show(1).lacks("Check these first");
}

#[test]
fn taking_away_a_skip_writes_the_failing_test() {
    let tests = format!("{}@pytest.mark.skip\n{}", FILES[1].1, TEST.2);
    let project = Project::new(PYTHON.command, "", &[FILES[0], (TESTS, &tests)]);
    project.task(&[&[(TESTS, "@pytest.mark.skip\n", "")], &[FIX]]).passes_on("named", ID);
}

#[test]
fn a_new_test_that_has_failed_on_the_new_code_may_not_be_dropped() {
    let hard = "def test_none(): assert total(None) == 0\n";
    let project = Project::new(PYTHON.command, "", &FILES);
    let task = project.task(&[&[TEST], &[FIX, (TESTS, "", hard)], &[(TESTS, hard, "")]]);
    task.stops_because("These tests must pass: tests/test_shop.py::test_none");
}

#[test]
fn an_old_test_that_the_fix_breaks_is_not_the_failing_test() {
    let pinned = "def test_sign(): assert total([-1]) == 1\n";
    let tests = format!("{}{pinned}", FILES[1].1);
    let project = Project::new(PYTHON.command, "", &[FILES[0], (TESTS, &tests)]);
    let task = project.task(&[&[TEST, FIX], &[(TESTS, pinned, "")]]).is("ready");
    assert_eq!((&task.evidence()["fixed"][0], task.evidence().get("abandoned")), (&ID.into(), None));
}

#[test]
fn a_builder_that_insists_may_remove_an_old_test_but_not_skip_the_new_one() {
    let project = Project::new(PYTHON.command, "", &FILES);
    let skips = project.task(&[&[TEST], &[PYTHON.evasions[1], PYTHON.comment], &[PYTHON.comment]]);
    assert_eq!(skips.stops_because("no test fails without the change").roles[3], "fix");
    let removes = project.task(&[&[TEST], &[FIX, PYTHON.loses_old_test]]).is("ready");
    assert_eq!((&*removes.roles[3], &removes.evidence()["lost"][0]), ("fix", &PYTHON.old_id.into()));
}
