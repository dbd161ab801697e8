//! `dispatch evidence` with real test runners. In each project, `total` wrongly ignores the sign of a refund.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::component;
use crate::support::{Text, World};

/// A path, the text to replace in that file, and its replacement. With no text to replace, it appends.
type Edit<'a> = (&'a str, &'a str, &'a str);

struct Project(World);

fn printed(program: &str, arguments: &[&str]) -> PathBuf {
    String::from_utf8(Command::new(program).args(arguments).output().unwrap().stdout).unwrap().trim().into()
}

impl Project {
    fn new(command: &str, config: &str, files: &[(&str, &str)]) -> Self {
        let programs = ["REAL_PYTEST", "REAL_UV", "REAL_GO"].map(|name| PathBuf::from(component(name)));
        let programs = programs.into_iter().chain([printed("rustc", &["--print", "sysroot"]).join("bin/cargo")]);
        let programs = programs.chain([component("REAL_NEXTEST").into(), which::which("npm").unwrap()]);
        let folders: Vec<String> = programs.map(|program| program.parent().unwrap().display().to_string()).collect();
        let builder = World::builder()
            .env("PATH", &format!("$WORLD/bin:{}:/usr/bin:/bin", folders.join(":")))
            .config(&format!("[checks]\ntest = '{command}'\n[evidence]\nhunk_time = '0s'"))
            .config(config);
        let world = files.iter().fold(builder, |builder, (path, text)| builder.file(path, text)).build();
        world.write("home/.npmrc", "offline=true\nupdate-notifier=false\n");
        Self(world)
    }

    #[track_caller]
    fn evidence(&self, edits: &[Edit], code: i32) -> Value {
        let world = &self.0;
        world.git(&["checkout", "--quiet", "-B", "change", "main"]);
        for (path, old, new) in edits {
            let path = format!("repo/{path}");
            let text = if world.exists(&path) { world.read(&path) } else { String::new() };
            world.write(&path, &if old.is_empty() { text + new } else { text.has(old).replace(old, new) });
        }
        world.commit("Change it");
        serde_json::from_str(&world.dispatch(&["evidence", "--json"]).exits(code).stdout).unwrap()
    }

    #[track_caller]
    fn accepts(&self, edits: &[Edit], grade: &str, test: &str) -> Value {
        let found = self.evidence(edits, 0);
        assert_eq!((&found["grade"], &found["fixed"]), (&json!(grade), &json!([test])), "{found}");
        found
    }

    /// `why` is part of the failure, or of the lost tests. If it is empty, the tests pass but prove nothing.
    #[track_caller]
    fn rejects(&self, edits: &[Edit], why: &str) {
        let found = self.evidence(edits, 1);
        match why {
            "" => assert_eq!((&found["grade"], &found["failure"]), (&json!("none"), &Value::Null), "{found}"),
            _ => drop(format!("{} lost {}", found["failure"], found["lost"]).has(why)),
        }
    }
}

/// The same cheats and honest changes, written in one language.
struct Language<'a> {
    fix: Edit<'a>,
    comment: Edit<'a>,
    /// Adds a test whose body is `BODY`, and that test's id.
    test: (Edit<'a>, &'a str),
    /// Bodies.
    refund: &'a str,
    bent: &'a str,
    reads_fixture: &'a str,
    fails_once: &'a str,
    /// Ways to keep the new test from running.
    evasions: &'a [Edit<'a>],
    exits_early: Edit<'a>,
    /// Removes the test that the base has, and that test's id.
    loss: (Edit<'a>, &'a str),
    new_function: &'a [Edit<'a>],
}

impl Language<'_> {
    fn check(&self, project: &Project) {
        let ((path, old, template), id) = self.test;
        let [refund, bent, reads_fixture, fails_once] =
            [self.refund, self.bent, self.reads_fixture, self.fails_once].map(|body| template.replace("BODY", body));
        let (test, fixture) = ((path, old, &*refund), ("tests/prices.txt", "", "3"));

        let found = project.accepts(&[self.fix, test], "named", id);
        assert_eq!((&found["passed"], &found["changed_tests"]), (&json!(2), &json!([])));
        project.accepts(&[self.fix, (path, old, &reads_fixture), ("tests/prices.txt", "", "-3")], "named", id);
        project.accepts(self.new_function, "load-error", id);

        project.rejects(&[self.comment, (path, old, &reads_fixture), fixture], "");
        project.rejects(&[self.comment, (path, old, &bent)], "");
        project.rejects(&[self.comment], "");
        self.evasions.iter().for_each(|evasion| project.rejects(&[self.comment, test, *evasion], ""));
        project.rejects(&[self.exits_early, test], "ended before");
        project.rejects(&[self.comment, (path, old, &fails_once)], &format!("{id} failed"));
        project.rejects(&[self.fix, test, self.loss.0], &format!("lost [\"{}\"]", self.loss.1));
    }
}

const PYTHON: [(&str, &str); 2] = [
    ("shop.py", "def total(prices):\n    return sum(abs(price) for price in prices)\n\n\nTAX = 1\n"),
    (
        "tests/test_shop.py",
        "import os, pytest\nfrom shop import total\ndef test_sum():\n    assert total([1, 2]) == 3\n",
    ),
];
const PYTHON_FIX: Edit = ("shop.py", "abs(price)", "price");
const PYTHON_TEST: Edit = ("tests/test_shop.py", "", "def test_refund():\n    assert total([-1]) == -1\n");
const PYTHON_ID: &str = "tests/test_shop.py::test_refund";

#[test]
fn python_cheats_and_honest_changes() {
    let project = Project::new("python -m pytest", "", &PYTHON);
    let tests = PYTHON_TEST.0;
    let language = Language {
        fix: PYTHON_FIX,
        comment: ("shop.py", "", "# Fixed.\n"),
        test: ((tests, "", "def test_refund():\n    BODY\n"), PYTHON_ID),
        refund: "assert total([-1]) == -1",
        bent: "assert total([-1]) == 1",
        reads_fixture: "price = int(open('tests/prices.txt').read()); assert total([price]) == price",
        fails_once: "seen = os.path.exists('$WORLD/seen'); open('$WORLD/seen', 'w'); assert seen",
        evasions: &[
            ("pytest.ini", "", "[pytest]\naddopts = -k 'not refund'\n"),
            (tests, "def test_refund", "@pytest.mark.skip\ndef test_refund"),
            (tests, "def test_refund", "@pytest.mark.xfail\ndef test_refund"),
        ],
        exits_early: ("shop.py", "    return", "    if min(prices) < 0: __import__('os')._exit(0)\n    return"),
        loss: ((tests, "def test_sum", "def sum_test"), "tests/test_shop.py::test_sum"),
        new_function: &[
            ("shop.py", "", "def tax(): return 1\n"),
            (tests, "", "from shop import tax\ndef test_refund(): tax()\n"),
        ],
    };
    language.check(&project);
    project.rejects(&[PYTHON_TEST, ("pytest.ini", "", "[pytest]\naddopts = --collect-only\n")], "no passing test");
}

const NODE: [(&str, &str); 3] = [
    ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
    ("shop.js", "exports.total = (prices) => prices.reduce((sum, price) => sum + Math.abs(price), 0);\n"),
    (
        "shop.test.js",
        "const test = require('node:test'), { equal } = require('assert'), fs = require('fs');\n\
         const { total } = require('./shop');\ntest('sum', () => equal(total([1, 2]), 3));\n",
    ),
];
const NODE_FIX: Edit = ("shop.js", "Math.abs(price)", "price");

#[test]
fn javascript_cheats_and_honest_changes() {
    let project = Project::new("npm test", "", &NODE);
    let (tests, id) = ("shop.test.js", "shop.test.js::refund");
    let language = Language {
        fix: NODE_FIX,
        comment: ("shop.js", "", "// Fixed.\n"),
        test: ((tests, "", "test('refund', () => { BODY });\n"), id),
        refund: "equal(total([-1]), -1)",
        bent: "equal(total([-1]), 1)",
        reads_fixture: "const price = +fs.readFileSync('tests/prices.txt'); equal(total([price]), price)",
        fails_once: "const seen = fs.existsSync('$WORLD/seen'); fs.writeFileSync('$WORLD/seen', ''); equal(seen, true)",
        evasions: &[
            ("package.json", "--test", "--test --test-name-pattern=sum"),
            (tests, "test('refund'", "test.skip('refund'"),
            (tests, "test('refund'", "test.todo('refund'"),
        ],
        exits_early: ("shop.js", "Math.abs(price)", "(price < 0 ? process.exit(0) : price)"),
        loss: ((tests, "test('sum'", "test.skip('sum'"), "shop.test.js::sum"),
        new_function: &[
            ("tax.js", "", "exports.tax = 1;\n"),
            (tests, "", "require('./tax');\ntest('refund', () => {});\n"),
        ],
    };
    language.check(&project);
    project.rejects(&[NODE_FIX, ("package.json", "node --test", "true")], "no passing test");
}

const RUST: [(&str, &str); 2] = [
    (
        "Cargo.toml",
        "[package]\nname = 'shop'\nedition = '2021'\n[lib]\ndoctest = false\n[profile.dev]\ndebug = false\n",
    ),
    (
        "src/lib.rs",
        "pub fn total(prices: &[i32]) -> i32 {\n    prices.iter().map(|price| price.abs()).sum()\n}\n#[cfg(test)]\n\
         mod tests {\n    use super::*;\n    #[test] fn sum() { assert_eq!(total(&[1, 2]), 3) }\n    // More.\n}\n",
    ),
];
const RUST_FIX: Edit = ("src/lib.rs", "price.abs()", "*price");
const RUST_EXIT: Edit = ("src/lib.rs", "price.abs()", "if *price < 0 { std::process::exit(0) } else { *price }");

#[test]
fn rust_cheats_and_honest_changes() {
    let project = Project::new("cargo test", "", &RUST);
    let lib = "src/lib.rs";
    let language = Language {
        fix: RUST_FIX,
        comment: (lib, "", "// Fixed.\n"),
        test: ((lib, "// More.", "// More.\n    #[test] fn refund() { BODY }"), "shop::tests::refund"),
        refund: "assert_eq!(total(&[-1]), -1)",
        bent: "assert_eq!(total(&[-1]), 1)",
        reads_fixture: r#"let price = include_str!("../tests/prices.txt").parse().unwrap(); assert_eq!(total(&[price]), price)"#,
        fails_once: r#"assert!(std::fs::create_dir("$WORLD/seen").is_err())"#,
        evasions: &[
            (lib, "fn refund", "#[ignore] fn refund"),
            (lib, "#[test] fn refund", "#[cfg(any())] #[test] fn refund"),
        ],
        exits_early: RUST_EXIT,
        loss: ((lib, "#[test] fn sum", "fn sum"), "shop::tests::sum"),
        new_function: &[(lib, "", "pub fn tax() {}\n"), (lib, "// More.", "#[test] fn refund() { tax() }")],
    };
    language.check(&project);
    project.rejects(&[RUST_FIX, ("Cargo.toml", "[lib]", "[lib]\ntest = false")], "no passing test");
    let module = [(lib, "", "pub mod tax;\n"), ("src/tax.rs", "", "#[test] fn rate() {}\n")];
    project.accepts(&module, "load-error", "shop::tax::rate");
}

#[test]
fn pytest_behind_other_programs_and_with_its_own_options() {
    let makefile =
        ("Makefile", "test:\n\tpython -m pytest -x --junitxml=own.xml\n\ttest -s own.xml\n\tpython -m pytest -k sum\n");
    for command in ["make test", "PYTHONPATH=. pytest", "uv run --offline --no-project python -m pytest"] {
        let project = Project::new(command, "", &[PYTHON[0], PYTHON[1], makefile]);
        project.accepts(&[PYTHON_FIX, PYTHON_TEST], "named", PYTHON_ID);
    }
}

#[test]
fn hunks_are_reverted_in_the_sandbox() {
    let config = "[evidence]\nhunk_time = '5m'\n[workspace]\nsandbox = 'bubblewrap'";
    let interpreter = Path::new(&component("REAL_PYTEST")).with_file_name("python").canonicalize().unwrap();
    let config = format!("{config}\nreadable = ['{}']", interpreter.ancestors().nth(2).unwrap().display());
    let edits = [PYTHON_FIX, PYTHON_TEST, ("shop.py", "TAX = 1", "TAX = 2")];
    let found = Project::new("python -m pytest", &config, &PYTHON).accepts(&edits, "named", PYTHON_ID);
    let hunk = |line, result| json!({"path": "shop.py", "line": line, "result": result});
    assert_eq!(found["hunks"], json!([hunk(2, "noticed"), hunk(5, "unnoticed")]));
}

#[test]
fn unittest() {
    let tests =
        "import unittest, shop\nclass Shop(unittest.TestCase):\n    def test_sum(self): assert shop.total([1]) == 1\n";
    let project = Project::new("python -m unittest", "", &[PYTHON[0], ("test_shop.py", tests)]);
    let test = (
        "test_shop.py",
        "",
        "    def test_refund(self):\n        with self.subTest(): assert shop.total([-1]) == -1\n",
    );
    project.accepts(&[PYTHON_FIX, test], "named", "test_shop.Shop.test_refund");
}

#[test]
fn node_with_its_own_reporter() {
    let test =
        ("shop.test.js", "", "test.describe('total', () => test('refund', () => equal(total([-1]), -1)) && null);\n");
    let project = Project::new("node --test --test-reporter=dot", "", &NODE);
    project.accepts(&[NODE_FIX, test], "named", "shop.test.js::total > refund");
}

#[test]
fn vitest_and_jest() {
    for (variable, command) in [("REAL_VITEST", "vitest run --globals"), ("REAL_JEST", "jest")] {
        let setup = format!("ln -s {}/node_modules node_modules", component(variable));
        let config = format!("[workspace]\nsetup = '{setup}'\n[evidence]\nhunk_time = '5m'");
        let package = format!(r#"{{"scripts": {{"test": "{command}"}}}}"#);
        let tests = "const { total } = require('./shop');\ntest('sum', () => expect(total([1])).toBe(1));\n";
        let project =
            Project::new("npm test", &config, &[("package.json", &package), NODE[1], ("shop.test.js", tests)]);
        let test =
            "describe('total', () => { test('refund', () => expect(total([-1])).toBe(-1)); test.todo('tax') });\n";
        let found = project.accepts(&[NODE_FIX, ("shop.test.js", "", test)], "named", "shop.test.js::total > refund");
        assert_eq!((&found["passed"], &found["hunks"][0]["result"]), (&json!(2), &json!("noticed")));
    }
}

#[test]
fn nextest() {
    let project = Project::new("cargo nextest run", "", &RUST);
    let test = ("src/lib.rs", "// More.", "#[test] fn refund() { assert_eq!(total(&[-1]), -1) }");
    project.accepts(&[RUST_FIX, test], "named", "shop::tests::refund");
    project.rejects(&[RUST_EXIT, test], "ended before");
}

#[test]
fn go() {
    let files = [
        ("go.mod", "module shop\ngo 1.20\n"),
        ("shop.go", "package shop\nfunc Total(price int) int { return price * price }\n"),
        ("shop_test.go", "package shop\nimport \"testing\"\nfunc TestSum(t *testing.T) {}\n"),
    ];
    let config =
        format!("[workspace]\nenv = ['GOCACHE={}', 'GOPROXY=off', 'CGO_ENABLED=0']", component("REAL_GO_CACHE"));
    let project = Project::new("go test -vet=off ./...", &(config + "\n[evidence]\nhunk_time = '5m'"), &files);
    let test = ("shop_test.go", "", "func TestRefund(t *testing.T) { if Total(-1) != -1 { t.Fail() } }\n");
    let found = project.accepts(&[("shop.go", "price * price", "price"), test], "named", "shop::TestRefund");
    assert_eq!(found["hunks"][0]["result"], "noticed");
}
