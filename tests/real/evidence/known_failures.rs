//! `evidence.known_failures` in whole tasks.

use serde_json::json;

use super::project::{Edit, Project};
use super::python::{FILES, FIX, ID, TEST};
use super::suites::project;
use crate::support::Text;

const TAX: (&str, &str) = ("tests/test_tax.py", "import shop\ndef test_tax(): assert shop.TAX == 2\n");
const BROKEN: &str = "tests/test_tax.py::test_tax";
const E2E: &str = "e2e/tax.py::test_tax";
const FIX_TAX: Edit = ("shop.py", "TAX = 1", "TAX = 2");

fn listing(entries: &[&str], more: &[(&str, &str)]) -> Project {
    project(&format!("[evidence]\nknown_failures = {}", json!(entries)), &[&[TAX], more].concat())
}

/// Commits this edit to the base.
fn push(project: &Project, (path, old, new): Edit) {
    let path = format!("repo/{path}");
    let text = if project.world.exists(&path) { project.world.read(&path) } else { String::new() };
    project.world.write(&path, &if old.is_empty() { text + new } else { text.has(old).replace(old, new) });
    project.world.commit("Move on");
}

#[test]
fn known_failures_are_offered_left_out_named_and_can_be_fixed() {
    let project = project("", &[TAX, ("tests/test_yaml.py", "import no_such_module\n")]);
    let world = &project.world;
    let line = format!("known_failures = [\"{BROKEN}\", \"tests/test_yaml.py::*\"]");
    let paused = project.task(&[&[TEST], &[FIX]]);
    assert!(paused.roles.is_empty());
    paused.tick.is("paused").because(&line);

    let config = world.read("repo/.dispatch/config.toml");
    world.write("repo/.dispatch/config.toml", &config.replace("[evidence]", &format!("[evidence]\n{line}")));
    world.commit("List a known failure");
    world.once().is("ready");
    world.show(1).has(&format!("without these known failures: `{BROKEN}`"));

    project.task(&[&[], &[FIX_TAX]]).passes_on("named", BROKEN);
    world.agent.prompts("implement").last().unwrap().has("Only those that the issue is about have to pass");
    world.dispatch(&["doctor"]).stdout.has("left out, and still not passing");
}

#[test]
fn those_of_another_check_are_offered_and_left_out_too() {
    let tests = ("e2e/shop.py", "def test_a(): assert False\ndef test_b(): pass\n");
    let project = project("[checks]\ne2e = 'python -m pytest e2e/shop.py'\n[evidence]", &[tests]);
    let world = &project.world;
    let line = "known_failures = [\"e2e/shop.py::test_a\"]";
    project.task(&[&[TEST], &[FIX]]).tick.is("paused").because(line);
    world.dispatch(&["doctor"]).stdout.has(line);

    push(&project, (".dispatch/config.toml", "[evidence]", &format!("[evidence]\n{line}")));
    world.once().is("ready");
    world.dispatch(&["doctor"]).ok().stdout.has("left out, and still not passing");
    world.dispatch(&["recheck", "1"]).ok();
}

/// The listed test is one of the check `e2e`, which needs what the check before it builds.
fn listing_in_another_check() -> Project {
    let checks = "[checks]\nbuild = 'cp shop.py built.py'\ne2e = 'python -m pytest e2e/tax.py'";
    let tests = "import built\ndef test_tax(): assert built.TAX == 2\ndef test_other(): pass\n";
    let config = format!("{checks}\n[evidence]\nhunk_time = '5m'\nknown_failures = ['{E2E}']");
    project(&config, &[("e2e/tax.py", tests), (".gitignore", "built.py\n")])
}

#[test]
fn one_of_another_check_can_be_the_failing_test() {
    let project = listing_in_another_check();
    let task = project.task(&[&[], &[FIX_TAX, ("more.py", "", "VAT = 1\n")]]).passes_on("named", E2E);
    let hunks = task.evidence()["hunks"].as_array().unwrap();
    assert_eq!(Vec::from_iter(hunks.iter().map(|hunk| &hunk["result"])), ["unnoticed", "noticed"]);
    project.task(&[&[FIX_TAX]]).passes_on("named", E2E);

    push(&project, ("e2e/tax.py", "== 2", "== 3"));
    project.world.dispatch(&["recheck", "1"]).exits(1).stdout.has("✗ `main` has moved");
}

#[test]
fn one_of_another_check_does_not_stand_in_for_a_new_test_that_passes() {
    let weak = (TEST.0, "", "def test_weak(): assert total([1]) == 1\n");
    listing_in_another_check().task(&[&[weak]]).stops_because("tried twice to write a failing test");
}

#[test]
fn the_pause_lists_the_failures_behind_the_first() {
    let files = [&FILES[..], &[TAX, ("tests/test_vat.py", "def test_vat(): assert False\n")]].concat();
    let paused = Project::new("python -m pytest -x", "", &files).task(&[]).tick.is("paused");
    paused.because(&format!("known_failures = [\"{BROKEN}\", \"tests/test_vat.py::test_vat\"]"));
}

#[test]
fn a_pause_for_another_cause_does_not_quote_one() {
    let command = "python -m pytest && { echo error: unformatted; false; }";
    let config = format!("[evidence]\nknown_failures = ['{BROKEN}']");
    let project = Project::new(command, &config, &[&FILES[..], &[TAX]].concat());
    project.task(&[]).tick.is("paused").because("error: unformatted");
}

#[test]
fn the_first_call_may_fix_one_by_its_code_or_by_its_test() {
    let project = listing(&[BROKEN], &[]);
    for edit in [FIX_TAX, (TAX.0, "== 2", "== 1")] {
        project.task(&[&[edit]]).passes_on("named", BROKEN);
    }
    project.world.show(1).lacks("Only the builder's tests");
}

#[test]
fn one_does_not_stand_in_for_a_new_test_that_passes() {
    let weak = (TEST.0, "", "def test_weak(): assert total([1]) == 1\n");
    listing(&[BROKEN], &[]).task(&[&[weak]]).stops_because("tried twice to write a failing test");
}

#[test]
fn one_that_crashes_does_not_hide_the_one_that_is_fixed() {
    let crash = ("tests/test_crash.py", "import os\ndef test_crash(): os._exit(1)\n");
    listing(&["tests/test_crash.py::test_crash", BROKEN], &[crash]).task(&[&[], &[FIX_TAX]]).passes_on("named", BROKEN);
}

#[test]
fn a_new_test_that_fails_behind_a_star_is_named() {
    let new = (TAX.0, "", "def test_vat(): assert shop.TAX == 3\n");
    for (edits, fixed) in [(&[TEST, FIX, new][..], ID), (&[FIX_TAX, new], BROKEN)] {
        let found = listing(&["tests/test_tax.py::*"], &[]).names(edits, fixed);
        assert_eq!(found["skipped"], json!(["tests/test_tax.py::test_vat"]));
    }
}

#[test]
fn recheck_and_evidence_leave_out_one_that_the_base_has_fixed_since() {
    let project = listing(&[BROKEN], &[]);
    project.task(&[&[TEST], &[FIX]]).is("ready");
    push(&project, (TAX.0, "== 2", "== 1"));
    push(&project, (".dispatch/config.toml", &json!(BROKEN).to_string(), ""));
    project.world.dispatch(&["recheck", "1"]).ok().stdout.has("with it merged in, the checks pass");
    project.world.dispatch(&["evidence", "main..agent/1-refunds-lose-their-sign"]).ok().stdout.has(BROKEN);
}

#[test]
fn a_newer_base_may_break_the_one_that_was_fixed() {
    let project = listing(&[BROKEN], &[]);
    project.task(&[&[], &[FIX_TAX]]).is("ready");
    push(&project, (TAX.0, "== 2", "== 3"));
    project.world.dispatch(&["recheck", "1"]).exits(1).stdout.has("✗ `main` has moved");
    project.world.once().is("blocked").because("`main` has moved since the task began");
}

#[test]
fn a_failing_base_hides_no_break_and_holds_a_request_only_until_its_failure_is_listed() {
    let project = project("", &[]);
    let world = &project.world;
    project.task(&[&[TEST], &[FIX]]).is("ready");
    push(&project, (TAX.0, "", TAX.1));
    world.dispatch(&["recheck", "1"]).ok().stdout.has("on `main` itself");
    let sign = "import shop\ndef test_sign(): assert shop.total([-1]) == 1\n";
    push(&project, ("tests/test_sign.py", "", sign));
    world.dispatch(&["recheck", "1"]).exits(1).stdout.has("✗ `main` has moved");

    push(&project, ("tests/test_sign.py", "== 1", "!= 0"));
    world.agent.on("fix", "echo '# Noted.' >>shop.py; echo '{\"summary\": \"Done.\"}'");
    world.dispatch(&["answer", "1", "Add a note"]).ok();
    let line = format!("known_failures = [\"{BROKEN}\"]");
    world.once().is("waiting").because(&line);
    push(&project, (".dispatch/config.toml", "[evidence]", &format!("[evidence]\n{line}")));
    world.once().is("ready").output.stderr.has("`main` has moved; dispatch will merge it in");
    assert_eq!(world.agent.roles()[4..], ["fix", "review"]);
}

#[test]
fn an_entry_follows_its_renamed_file_until_the_merge() {
    let project = listing(&[BROKEN], &[]);
    let world = &project.world;
    let moved = "tests/test_vat.py::test_tax";
    let rename = r#"mv tests/test_tax.py tests/test_vat.py; cp -R "$WORLD/turns/implement/." .; echo '{}'"#;
    world.agent.on("implement", rename);

    let task = project.task(&[&[TEST], &[FIX]]).passes_on("named", ID);

    assert_eq!(task.evidence()["moved_known_failures"], json!([moved]));
    assert!(task.evidence().get("skipped").is_none() && task.evidence().get("abandoned").is_none());
    world.show(1).has(&format!("add what still fails there to `evidence.known_failures`: `{moved}`"));
    world.dispatch(&["recheck", "1"]).ok();

    world.git(&["merge", "--ff-only", "agent/1-refunds-lose-their-sign"]);
    let paused = project.task(&[]);
    assert!(paused.roles.is_empty());
    paused.tick.is("paused").because(&format!("known_failures = [\"{BROKEN}\", \"{moved}\"]"));
}

#[test]
fn one_whose_file_the_first_call_renames_can_be_the_failing_test() {
    let project = listing(&[BROKEN], &[]);
    project.world.agent.on("test", "mv tests/test_tax.py tests/test_vat.py; echo '{}'");

    project.task(&[&[], &[FIX_TAX]]).passes_on("named", "tests/test_vat.py::test_tax");

    project.world.show(1).lacks("When you merge, add");
}

#[test]
fn a_newer_base_may_break_one_that_was_moved_and_fixed() {
    let project = listing(&[BROKEN], &[]);
    project.world.agent.on("test", "mv tests/test_tax.py tests/test_vat.py; echo '{}'");
    project.task(&[&[], &[FIX_TAX]]).is("ready");

    push(&project, ("tests/conftest.py", "", "import shop\nshop.TAX = 3\n"));

    project.world.dispatch(&["recheck", "1"]).exits(1).stdout.has("✗ `main` has moved");
    project.world.once().is("blocked").because("`main` has moved since the task began");
}

#[test]
fn an_entry_follows_its_file_under_other_runners_and_the_new_one_is_printed() {
    let python = "import unittest\nclass Tax(unittest.TestCase):\n    def test_old(self): assert False\n    \
                  def test_new(self): pass\n";
    let script = "const { it } = require('node:test');\nit('old', () => { throw 1 });\nit('new', () => {});\n";
    let rows = [
        ("python -m unittest", "test_tax.py", python, "test_tax.Tax.test_old"),
        ("node --test", "tax.test.js", script, "tax.test.js::old"),
    ];
    for (command, path, text, entry) in rows {
        let project = Project::new(command, &format!("[evidence]\nknown_failures = ['{entry}']"), &[(path, text)]);
        let world = &project.world;
        world.git(&["checkout", "--quiet", "-b", "change"]);
        world.git(&["mv", path, &path.replace("tax", "vat")]);
        world.commit("Rename the tests");

        let shown = world.dispatch(&["evidence"]).exits(1).stdout;

        shown.has("1 test passed").has(&format!("if they still fail:\n  {}\n", entry.replace("tax", "vat")));
    }
}

#[test]
fn a_newer_base_may_move_and_break_the_one_that_was_fixed() {
    let project = listing(&[BROKEN], &[]);
    project.task(&[&[], &[FIX_TAX]]).is("ready");

    project.world.git(&["mv", TAX.0, "tests/test_vat.py"]);
    push(&project, (".dispatch/config.toml", TAX.0, "tests/test_vat.py"));
    push(&project, ("tests/conftest.py", "", "import shop\nshop.TAX = 3\n"));

    project.world.dispatch(&["recheck", "1"]).exits(1).stdout.has("✗ `main` has moved");
}

#[test]
fn one_that_was_fixed_and_fails_again_is_named_first_from_then_on() {
    let other = ("tests/test_vat.py", "import shop\ndef test_vat(): assert shop.TAX > 1\n");
    let project = listing(&[BROKEN, "tests/test_vat.py::test_vat"], &[other]);
    let world = &project.world;
    project.task(&[&[], &[FIX_TAX]]).is("ready");
    let warning = format!("not fixed: `{BROKEN}`");
    world.show(1).lacks(&warning);

    push(&project, (TAX.0, "== 2", "== 3"));
    world.once().is("ready");
    world.show(1).has(&warning);

    world.agent.on("fix", "echo '# Noted.' >>shop.py; echo '{\"summary\": \"Done.\"}'");
    world.dispatch(&["answer", "1", "Add a note"]).ok();
    world.once().is("ready");
    world.show(1).has(&warning);
}

#[test]
fn one_that_was_fixed_is_remembered_after_the_work_gains_a_test_of_its_own() {
    let project = listing(&[BROKEN], &[]);
    let world = &project.world;
    project.task(&[&[], &[FIX_TAX]]).is("ready");
    let own_test = "echo 'VAT = 1' >vat.py; echo 'def test_vat(): import vat' >tests/test_vat.py";

    for edit in [own_test, "git checkout -q main shop.py"] {
        world.show(1).lacks("not fixed");
        world.agent.on("fix", &format!("{edit}; echo '{{}}'"));
        world.dispatch(&["answer", "1", "Change it"]).ok();
        world.once().is("ready");
    }

    world.show(1).has(&format!("not fixed: `{BROKEN}`"));
}

#[test]
fn a_merge_in_which_the_fixed_one_has_another_name_has_no_result() {
    let project = listing(&[BROKEN], &[]);
    project.task(&[&[], &[FIX_TAX]]).is("ready");

    push(&project, (TAX.0, "test_tax", "test_vat"));
    push(&project, (".dispatch/config.toml", "::test_tax", "::test_vat"));

    project.world.dispatch(&["recheck", "1"]).stdout.has("has another id there").lacks("the checks pass");
}

#[test]
fn a_case_of_the_listed_test_that_the_fix_breaks_is_lost() {
    let cases = "import pytest, shop\n@pytest.mark.parametrize('n', [1, 2])\ndef test_tax(n): assert shop.TAX == n\n";
    let project = project(&format!("[evidence]\nknown_failures = ['{BROKEN}']"), &[(TAX.0, cases)]);

    let found = project.evidence(&[FIX_TAX], 1);

    assert_eq!([&found["fixed"], &found["lost"]], [&json!([format!("{BROKEN}[2]")]), &json!([format!("{BROKEN}[1]")])]);
}

#[test]
fn one_that_stops_the_command_does_not_hide_the_one_that_is_fixed() {
    let first = ("tests/test_first.py", "def test_old(): assert False\ndef test_new(): pass\n");
    let command = "python -m pytest tests/test_first.py && python -m pytest --ignore tests/test_first.py";
    let config = format!("[evidence]\nknown_failures = ['tests/test_first.py::test_old', '{BROKEN}']");
    Project::new(command, &config, &[&FILES[..], &[TAX, first]].concat()).names(&[FIX_TAX], BROKEN);
}

#[test]
fn the_base_may_delete_another_one_with_its_entry() {
    let old = ("tests/test_old.py", "def test_old(): assert False\n");
    let project = listing(&[BROKEN, "tests/test_old.py::test_old"], &[old]);
    let world = &project.world;
    project.task(&[&[], &[FIX_TAX]]).is("ready");

    world.git(&["rm", "--quiet", old.0]);
    push(&project, (".dispatch/config.toml", "\"tests/test_old.py::test_old\"", ""));
    world.agent.on("fix", "echo '# Noted.' >>shop.py; echo '{}'");
    world.dispatch(&["answer", "1", "Add a note"]).ok();

    world.once().is("ready");
    world.show(1).lacks("not fixed");
}

#[test]
fn a_listed_go_subtest_beside_the_fixed_one_does_not_fail_a_merge() {
    let tests = "package shop\nimport \"testing\"\nfunc TestSum(t *testing.T) {}\nfunc TestTax(t *testing.T) {\n\
                 t.Run(\"one\", func(t *testing.T) { if Tax != 2 { t.Fail() } })\n\
                 t.Run(\"two\", func(t *testing.T) { t.Fail() })\n}\n";
    let files =
        [("go.mod", "module shop\ngo 1.20\n"), ("shop.go", "package shop\nvar Tax = 1\n"), ("shop_test.go", tests)];
    let config = "[evidence]\nknown_failures = ['shop::TestTax/one', 'shop::TestTax/two']";
    let project = Project::new("go test -vet=off ./...", config, &files);
    project.task(&[&[], &[("shop.go", "1", "2")]]).passes_on("named", "shop::TestTax/one");

    push(&project, ("notes.md", "", "More\n"));

    project.world.dispatch(&["recheck", "1"]).ok().stdout.has("with it merged in, the checks pass");
}
