//! `dispatch evidence` with a shell test suite. Real runners are in tests/real/evidence/.

use serde_json::{Value, json};

use crate::support::{Text, World};

const CODE: (&str, &str) = ("src/feature.sh", "feature() { echo works; }\n");
const TEST: (&str, &str) = ("tests/feature_test.sh", "[ \"$(feature)\" = works ]\n");
const WITH_HUNKS: &str = "[evidence]\nhunk_time = '5m'";

/// Checks out a new branch from `main` with these files. An empty text deletes one.
fn branch(world: &World, files: &[(&str, &str)]) {
    world.git(&["checkout", "--quiet", "-B", "change", "main"]);
    for (path, text) in files {
        if text.is_empty() {
            drop(world.git(&["rm", "--quiet", path]))
        } else {
            world.write(&format!("repo/{path}"), text)
        }
    }
    world.commit("Change it");
}

#[track_caller]
fn evidence(world: &World, code: i32) -> Value {
    serde_json::from_str(&world.dispatch(&["evidence", "--json"]).exits(code).stdout).unwrap()
}

fn unnoticed(found: &Value) -> Vec<String> {
    let hunks = found["hunks"].as_array().unwrap().iter().filter(|hunk| hunk["result"] == "unnoticed");
    hunks.map(|hunk| format!("{}:{}", hunk["path"].as_str().unwrap(), hunk["line"])).collect()
}

#[test]
fn a_shell_test_gives_exit_codes_and_each_hunk_is_tried_away_from_the_checkout() {
    let world = World::builder().config(WITH_HUNKS).build();
    branch(&world, &[CODE, TEST, ("src/unused.sh", "unused() { :; }\n"), ("README.md", "# New\n")]);
    world.write("repo/src/feature.sh", "not committed\n");
    let state = || {
        ["status --porcelain", "for-each-ref", "worktree list"].map(|line| world.git(&Vec::from_iter(line.split(' '))))
    };
    let before = state();

    let found = evidence(&world, 0);
    assert_eq!((&found["grade"], &found["fixed"], &found["passed"]), (&json!("exit-code"), &json!([]), &json!(0)));
    let hunk = |path, result| json!({"path": path, "line": 1, "result": result});
    assert_eq!(found["hunks"], json!([hunk("src/feature.sh", "noticed"), hunk("src/unused.sh", "unnoticed")]));
    let output = world.dispatch(&["evidence"]).ok();
    output
        .stdout
        .has("only exit codes")
        .has("FAILED tests/feature_test.sh")
        .has("1 of 2 code changes")
        .has("src/unused.sh:1");
    output.stderr.has("uncommitted");
    assert_eq!((state(), &*world.read("repo/src/feature.sh")), (before, "not committed\n"));
    assert!(world.agent.roles().is_empty());
}

#[test]
fn exit_codes_do_not_accept_a_change_that_only_makes_its_test_pass() {
    let world = World::usual();
    let comment = ("src/note.sh", "# Fixed.\n");
    let rows: [&[(&str, &str)]; 4] = [
        &[CODE],
        &[comment, ("tests/prices_test.sh", "cat tests/prices.txt\n"), ("tests/prices.txt", "1\n")],
        &[comment, TEST, ("test.sh", "exit 0\n")],
        &[comment, ("tests/once_test.sh", "[ -e $WORLD/seen ] || { touch $WORLD/seen; false; }\n")],
    ];
    for files in rows {
        branch(&world, files);
        assert_eq!(evidence(&world, 1)["grade"], "none", "{files:?}");
    }
    branch(&world, &[("prices.txt", "1\n")]);
    world.dispatch(&["evidence"]).exits(1).stdout.lacks("only data files");
    branch(&world, &[("README.md", "# New\n")]);
    assert_eq!(evidence(&world, 1)["grade"], "waived");
}

#[test]
fn a_junit_report_names_the_fixed_and_the_lost_tests() {
    let world = World::builder().named_tests().config("[evidence]\ntests = ['*.expected']").build();
    branch(&world, &[CODE, (TEST.0, "[ \"$(feature)\" = \"$(cat a.expected)\" ]\n"), ("a.expected", "works\n")]);
    let found = evidence(&world, 0);
    assert_eq!((&found["grade"], &found["fixed"], &found["passed"]), (&json!("named"), &json!([TEST.0]), &json!(2)));
    assert_eq!(found["hunks"][0]["result"], "not-tried");

    branch(&world, &[CODE, TEST, ("tests/greet_test.sh", "")]);
    assert_eq!(evidence(&world, 1)["lost"], json!(["tests/greet_test.sh"]));
    world
        .dispatch(&["evidence"])
        .exits(1)
        .stdout
        .has("(missing, skipped or expected to fail):\n  tests/greet_test.sh")
        .lacks("Existing tests were changed");

    // A committed report is not this run's.
    let report = ("out/all.xml", "<testsuite><testcase name='a'/></testsuite>");
    branch(&world, &[TEST, ("test.sh", "exit 0\n"), (".gitignore", ""), report]);
    world.dispatch(&["evidence"]).exits(1).stdout.has("no passing test");
}

#[test]
fn a_range_is_compared_from_its_merge_base_and_every_tree_is_set_up() {
    let config = "[workspace]\nsetup = 'mkdir -p built && cat src/*.sh >built/all'\n[checks]\n\
                  test = 'for test in tests/*; do bash -ec \". built/all; . $test\"; done'";
    let world = World::builder().config(config).config(WITH_HUNKS).build();
    branch(&world, &[CODE, TEST]);
    world.git(&["checkout", "--quiet", "main"]);
    world.write("repo/tests/later_test.sh", "false\n");
    world.commit("Move on");

    world.dispatch(&["evidence", "main..change"]).ok().stdout.has("1 of 1 code change ");
    world.dispatch(&["evidence", "change..change"]).exits(1).stderr.has("no change");
    world.dispatch(&["evidence", "main..nowhere"]).exits(2).stderr.has("`nowhere` is not a commit");
}

#[test]
fn only_a_named_test_notices_a_hunk_and_one_that_another_check_needs_is_no_warning() {
    // The command fails without `covered`, and after any earlier run in the same checkout.
    let checks = "[checks]\ntest = 'bash test.sh; [ -e src/covered.sh ] || [ ! -e src/feature.sh ]'\n\
                  lint = '[ -e src/linted.sh ]'";
    let debris = "mkdir debris\n";
    let world =
        World::builder().named_tests().config(checks).config(WITH_HUNKS).file("tests/debris_test.sh", debris).build();
    branch(&world, &[CODE, TEST, ("src/covered.sh", "a() { :; }\n"), ("src/linted.sh", "b() { :; }\n")]);

    let found = evidence(&world, 0);

    let results: Vec<&Value> = found["hunks"].as_array().unwrap().iter().map(|hunk| &hunk["result"]).collect();
    assert_eq!(results, ["unnoticed", "noticed", "incidental"], "{found}");
}

#[test]
fn a_removal_is_a_warning_unless_the_change_has_made_that_code_redundant() {
    let world = World::builder()
        .named_tests()
        .config(WITH_HUNKS)
        .file("src/guard.sh", "guard() { exit 1; }\n")
        .file("src/old.sh", "salute() { echo hello; }\n")
        .file("src/greet.sh", "greet() { echo \"$(salute) $1\"; }\n")
        .build();
    let greet = ("src/greet.sh", "greet() { echo \"hello $1\"; }\n");
    branch(&world, &[CODE, TEST, greet, ("src/guard.sh", ""), ("src/old.sh", "")]);

    let found = evidence(&world, 0);

    let results: Vec<&Value> = found["hunks"].as_array().unwrap().iter().map(|hunk| &hunk["result"]).collect();
    assert_eq!(results, ["noticed", "unnoticed", "unnoticed", "incidental"], "{found}");
}

#[test]
fn a_removed_import_of_a_name_in_use_is_a_warning_unless_the_base_needed_it() {
    // `round` is built in, so only `double` has to come from somewhere.
    let checks = "[checks]\ntest = 'grep -qE \"(import|def) double\" pay.py && bash test.sh'";
    let base = "from a import round\na = 1\nfrom a import double\nb = 1\nround(double(b))\n";
    let world = World::builder().config(checks).config(WITH_HUNKS).file("pay.py", base).build();
    branch(&world, &[CODE, TEST, ("pay.py", "a = 1\nb = 1\ndef double(n): return 2 * n\nround(double(b))\n")]);

    let found = evidence(&world, 0);

    assert_eq!(unnoticed(&found), ["pay.py:1"], "{found}");
    assert_eq!(found["hunks"][1], json!({"path": "pay.py", "line": 2, "result": "incidental"}));
}

#[test]
fn a_removed_guard_is_not_noticed_merely_because_its_helper_went_too() {
    let greet = |guard: &str| format!("greet() {{\n{guard}  echo \"hello $1\"\n}}\n");
    let guarded = format!("check() {{ [ -n \"$1\" ]; }}\n{}", greet("  check \"$1\" || return\n"));
    let world = World::builder().named_tests().config(WITH_HUNKS).file("src/greet.sh", &guarded).build();
    branch(&world, &[CODE, TEST, ("src/greet.sh", &greet(""))]);

    let found = evidence(&world, 0);

    assert_eq!(
        found["hunks"][2],
        json!({"path": "src/greet.sh", "line": 2, "result": "unnoticed", "with": ["src/greet.sh:1"]}),
        "{found}"
    );
}

#[test]
fn a_removed_guard_is_not_noticed_merely_because_the_export_of_its_helper_went_too() {
    let greet = |helper: &str, export: &str, guard: &str| {
        format!("{helper}a=1\n{export}greet() {{\n{guard}  echo \"hello $1\"\n}}\n")
    };
    let guarded = greet("check() { true; }\n", "export -f check || exit\n", "  bash -c check || return\n");
    let world = World::builder().named_tests().config(WITH_HUNKS).file("src/greet.sh", &guarded).build();
    branch(&world, &[CODE, TEST, ("src/greet.sh", &greet("", "", ""))]);

    let found = evidence(&world, 0);

    let guard =
        json!({"path": "src/greet.sh", "line": 3, "result": "unnoticed", "with": ["src/greet.sh:1", "src/greet.sh:2"]});
    assert_eq!(found["hunks"][3], guard, "{found}");
}

#[test]
fn a_removed_guard_is_not_noticed_merely_because_the_import_of_its_helper_went_too() {
    // The command runs no test if the file uses something that it lacks.
    let has = |used: &str, defined: &str| format!("{{ ! grep -q \"{used}\" pay.py || grep -q \"{defined}\" pay.py; }}");
    let builds = [has("regex.A", "import regex"), has("    _check", "def _check")].join(" && ");
    let checks = format!("[checks]\ntest = '{builds} || exit 2; bash test.sh'");
    let pay = |import: &str, helper: &str, guard: &str| format!("{import}a = 1\n{helper}def pay():\n{guard}    b\n");
    let guarded = pay("import regex\n", "def _check():\n    regex.A\n", "    _check()\n");
    let world = World::builder().named_tests().config(&checks).config(WITH_HUNKS).file("pay.py", &guarded).build();
    branch(&world, &[CODE, TEST, ("pay.py", &pay("", "", ""))]);

    let found = evidence(&world, 0);

    assert_eq!(unnoticed(&found), ["pay.py:3"], "{found}");
}

#[test]
fn a_removed_guard_is_not_redundant_merely_because_it_leaves_an_import_unused() {
    // Like Go's compiler, the command refuses an import that is missing or unused.
    let checks = "[checks]\ntest = 'bash test.sh; [ $(grep -c errors pay.go) != 1 ]'";
    let pay = |import: &str, guard: &str| format!("{import}func pay() {{\n{guard}}}\n");
    let guarded = pay("import \"errors\"\n", "\tpanic(errors.New())\n");
    let world = World::builder().config(checks).config(WITH_HUNKS).file("pay.go", &guarded).build();
    branch(&world, &[CODE, TEST, ("pay.go", &pay("", ""))]);

    let found = evidence(&world, 0);

    assert_eq!(
        found["hunks"][1],
        json!({"path": "pay.go", "line": 2, "result": "unnoticed", "with": ["pay.go:1"]}),
        "{found}"
    );
}

#[test]
fn a_removed_guard_is_not_noticed_merely_because_its_import_was_replaced() {
    // The command fails if the file uses a module that it does not import.
    let uses = |name: &str| format!("{{ ! grep -q \"({name}\" pay.py || grep -q \"import {name}\" pay.py; }}");
    let checks = format!("[checks]\ntest = 'bash test.sh && {} && {}'", uses("regex"), uses("math"));
    let pay =
        |module: &str, guard: &str, price: &str| format!("import {module}\ndef pay():\n{guard}    pass\n{price}\n");
    let guarded = pay("regex", "    check(regex.A)\n", "price(1)");
    let world = World::builder().config(&checks).config(WITH_HUNKS).file("pay.py", &guarded).build();
    branch(&world, &[CODE, TEST, ("pay.py", &pay("math", "", "price(math.pi)"))]);

    let found = evidence(&world, 0);

    let guard = json!({"path": "pay.py", "line": 3, "result": "unnoticed", "with": ["pay.py:1"]});
    assert_eq!(found["hunks"][1], guard, "{found}");
    world.dispatch(&["evidence"]).ok().stdout.has("pay.py:3 (with pay.py:1 adjusted to match)");
}

#[test]
fn a_linter_does_not_need_a_guard_merely_because_its_import_would_be_unused() {
    let checks = "[checks]\nlint = '[ $(grep -c math pay.py) != 1 ]'";
    let pay = |import: &str, guard: &str| format!("{import}def pay(n):\n{guard}    return n\n");
    let world = World::builder().named_tests().config(checks).config(WITH_HUNKS).file("pay.py", &pay("", "")).build();
    branch(&world, &[CODE, TEST, ("pay.py", &pay("import math\n", "    assert math.isfinite(n)\n"))]);

    let found = evidence(&world, 0);

    assert_eq!(found["hunks"][1], json!({"path": "pay.py", "line": 3, "result": "unnoticed"}), "{found}");
}

#[test]
fn a_guard_is_not_noticed_merely_because_its_new_import_would_be_unused() {
    // Like Go's compiler, the command runs no test if an import is unused.
    let checks = "[checks]\ntest = '[ $(grep -c errors pay.go) != 1 ] || exit 2; bash test.sh'";
    let pay = |import: &str, guard: &str| format!("{import}func Pay() {{\n{guard}}}\n");
    let world = World::builder().named_tests().config(checks).config(WITH_HUNKS).file("pay.go", &pay("", "")).build();
    branch(&world, &[CODE, TEST, ("pay.go", &pay("import \"errors\"\n", "\tpanic(errors.New())\n"))]);

    let found = evidence(&world, 0);

    let guard = json!({"path": "pay.go", "line": 3, "result": "unnoticed", "with": ["pay.go:1"]});
    assert_eq!(found["hunks"][1], guard, "{found}");
}

#[test]
fn an_edit_cannot_hide_in_a_renamed_file() {
    let greet = |guard: &str| format!("# Says hello to one person.\ngreet() {{\n{guard}  echo \"hello $1\"\n}}\n");
    let guarded = greet("  [ -n \"$1\" ] || return\n");
    let world = World::builder().named_tests().config(WITH_HUNKS).file("src/greet.sh", &guarded).build();
    branch(&world, &[CODE, TEST, ("src/greet.sh", ""), ("src/hello.sh", &greet(""))]);

    let found = evidence(&world, 0);

    assert_eq!(unnoticed(&found), ["src/hello.sh:3"], "{found}");
}

#[test]
fn a_rename_that_no_test_notices_is_one_warning() {
    let world = World::builder().named_tests().config(WITH_HUNKS).file("old.sh", "pay\n").build();
    for path in ["new.sh", "examples/new.sh"] {
        branch(&world, &[CODE, TEST, ("old.sh", ""), (path, "pay\n")]);
        assert_eq!(unnoticed(&evidence(&world, 0)), ["old.sh:1"]);
    }
}

#[test]
fn a_helper_that_moves_from_the_tests_to_the_code_is_new_code() {
    let world = World::builder()
        .named_tests()
        .config(WITH_HUNKS)
        .file("tests/pay.sh", "pay\n")
        .file("examples/old.sh", "old\n")
        .build();
    branch(&world, &[CODE, TEST, ("tests/pay.sh", ""), ("pay.sh", "pay\n"), ("examples/old.sh", "")]);
    assert_eq!(unnoticed(&evidence(&world, 0)), ["pay.sh:1"]);
}

#[test]
fn a_fixture_in_markdown_is_run_as_it_was_written() {
    let test = ("tests/page_test.sh", "[ \"$(greet you)\" = \"$(cat tests/page.md)\" ]\n");
    let world = World::builder().named_tests().file(test.0, test.1).file("tests/page.md", "hello you\n").build();
    let greet = ("src/greet.sh", "greet() { [ \"$1\" = you ] && echo hi || echo \"hello $1\"; }\n");
    branch(&world, &[greet, ("tests/page.md", "hi\n")]);
    assert_eq!(evidence(&world, 0)["as_written"]["failed"], json!([test.0]));
}

#[test]
fn only_what_runs_gets_a_warning_and_a_replaced_link_gets_one() {
    let world = World::builder().named_tests().config(WITH_HUNKS).file("pay.ts", "pay(1)\n").build();
    std::os::unix::fs::symlink("pay.ts", world.path("repo/rates")).unwrap();
    world.commit("Add a link");
    std::fs::remove_file(world.path("repo/rates")).unwrap();
    let types = [("pay.ts", "pay<Euro>(1)\n"), ("euro.ts", "export type Euro = number\n")];
    branch(&world, &[CODE, TEST, types[0], types[1], ("rates", "19\n")]);

    let found = evidence(&world, 0);

    assert_eq!(unnoticed(&found), ["rates:1"], "{found}");
}

#[test]
fn a_command_that_the_reporters_break_runs_without_them() {
    let world = World::builder().config("[checks]\ntest = '[ -z \"${NODE_OPTIONS:-}\" ] && bash test.sh'").build();
    branch(&world, &[CODE, TEST]);
    assert_eq!(evidence(&world, 0)["grade"], "exit-code");
}

#[test]
#[cfg(target_os = "linux")]
fn an_edit_counts_whatever_its_file_is_called() {
    // The disks of macOS refuse a name that is not UTF-8.
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let world = World::builder().config(WITH_HUNKS).build();
    let commit = |text: &str| {
        world.write("text", text);
        let object = world.git(&["hash-object", "-w", &world.path("text").to_string_lossy()]);
        world.git(&["update-index", "--add", "--cacheinfo", &format!("100644,{object},a\nb.py")]);
        let mut add = world.command("git");
        add.args(["update-index", "--add", "--cacheinfo", "100644", &object]).arg(OsStr::from_bytes(b"caf\xe9.py"));
        world.start(add).finish().ok();
        world.git(&["commit", "--quiet", "--message", "Odd names"]);
    };
    commit("a = 1\n");
    branch(&world, &[CODE, TEST]);
    commit("a = 2\n");

    let found = evidence(&world, 0);

    let results = Vec::from_iter(found["hunks"].as_array().unwrap().iter().map(|hunk| &hunk["result"]));
    assert_eq!(results, ["unnoticed", "not-tried", "noticed"], "{found}");
}

#[test]
fn another_commit_of_a_submodule_counts_as_a_change_that_was_not_tried() {
    let world = World::builder().config(WITH_HUNKS).build();
    let point_at = |digit: &str| {
        world.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},library", digit.repeat(40))]);
        world.git(&["commit", "--quiet", "--message", "Move the library"]);
    };
    point_at("1");
    branch(&world, &[CODE, TEST]);
    point_at("2");

    let hunk = |path, result| json!({"path": path, "line": 1, "result": result});
    assert_eq!(evidence(&world, 0)["hunks"], json!([hunk("library", "not-tried"), hunk("src/feature.sh", "noticed")]));
}
