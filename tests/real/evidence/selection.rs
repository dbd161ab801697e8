//! Each runner leaves out exactly the known failures, and runs only the selected tests for a hunk.
//!
//! Every project lives in a subfolder. It has a test that fails, one with a longer name that passes, a file that cannot
//! load, and a witness: a test with the failing one's name, in another file, which notes the code that it ran with.

use std::path::Path;

use serde_json::json;

use super::project::{Edit, Project};
use crate::component;

fn check(command: &str, setup: &str, known: [&str; 2], files: &[(&str, &str)], edits: &[Edit], id: &str) {
    let config = format!("[workspace]\nsetup = '{setup}'\n[evidence]\nhunk_time = '5m'\nknown_failures = {known:?}");
    let project = Project::new(&format!("cd app && {command}"), &config, files);
    let found = project.names(edits, id);

    let hunks = [&found["hunks"][0]["result"], &found["hunks"][1]["result"]];
    assert_eq!((&found["passed"], hunks), (&json!(3), [&json!("noticed"), &json!("unnoticed")]), "{found}");
    // Only the run without the first hunk has the bug together with the new tax.
    let seen = project.world.read("seen");
    assert!(seen.contains("(-1 2)") && !seen.contains("(1 2)"), "{seen}");
}

fn python(command: &str, known: [&str; 2], id: &str) {
    let programs = Path::new(&component("REAL_TOX")).with_file_name("").display().to_string();
    let tox = format!(
        "[tox]\nskipsdist = true\n[testenv]\nsetenv = PYTHONPATH=.\nallowlist_externals = *\ncommands = {programs}pytest\n"
    );
    let start = "import unittest, shop\nclass Shop(unittest.TestCase):\n";
    let tests = format!("{start}    def test_old(self): assert False\n    def test_older(self): pass\n");
    let witness = format!(
        "{start}    def test_old(self):\n        with open('$WORLD/seen', 'a') as file: file.write(f'({{shop.total(-1)}} {{shop.TAX}})')\n"
    );
    let files = [
        ("app/shop.py", "def total(price):\n    return abs(price)\n\n\nTAX = 1\n"),
        ("app/test_shop.py", &tests),
        ("app/test_witness.py", &witness),
        ("app/test_broken.py", "import missing\n"),
        ("app/settings.py", "SECRET_KEY = 'none'\n"),
        ("app/tox.ini", &tox),
    ];
    let edits = [
        ("app/shop.py", "abs(price)", "price"),
        ("app/shop.py", "TAX = 1", "TAX = 2"),
        ("app/test_shop.py", "", "    def test_refund(self): assert shop.total(-1) == -1\n"),
    ];
    check(&format!("{programs}{command}"), "true", known, &files, &edits, id);
}

fn pytest(command: &str) {
    let known = ["app/test_shop.py::Shop::test_old", "app/test_broken.py::*"];
    python(command, known, "app/test_shop.py::Shop::test_refund");
}

fn unittest(command: &str) {
    python(command, ["test_shop.Shop.test_old", "test_broken.*"], "test_shop.Shop.test_refund");
}

fn javascript(command: &str, setup: &str, imports: &str) {
    let package = format!(r#"{{"scripts": {{"test": "{command}"}}}}"#);
    let start = format!("{imports}const shop = require('./shop');\n");
    let tests = format!("{start}describe('a', () => {{ it('old', () => {{ throw 1 }}); it('older', () => {{}}) }});\n");
    let witness = format!(
        "{start}const note = () => require('fs').appendFileSync('$WORLD/seen', `(${{shop.total(-1)}} ${{shop.TAX}})`);\n\
         describe('a', () => {{ it('old', note) }});\n"
    );
    let files = [
        ("app/package.json", &*package),
        ("app/shop.js", "exports.total = (price) => Math.abs(price);\n\n\nexports.TAX = 1;\n"),
        ("app/shop.test.js", &tests),
        ("app/witness.test.js", &witness),
        ("app/broken.test.js", "require('./missing');\n"),
        // Like jsdom, this makes vite load files as it does for a browser.
        (
            "app/client.mjs",
            "export default { name: 'client', viteEnvironment: 'client', setup: () => ({ teardown() {} }) };\n",
        ),
    ];
    let edits = [
        ("app/shop.js", "Math.abs(price)", "price"),
        ("app/shop.js", "TAX = 1", "TAX = 2"),
        ("app/shop.test.js", "", "it('refund (*) \"é\"', () => require('assert').equal(shop.total(-1), -1));\n"),
    ];
    let known = ["app/shop.test.js::a > old", "app/broken.test.js::*"];
    check("npm test", setup, known, &files, &edits, "app/shop.test.js::refund (*) \"é\"");
}

fn from_npm(variable: &str, command: &str) {
    javascript(command, &format!("ln -sfn {}/node_modules app/node_modules", component(variable)), "");
}

#[test]
fn pytest_under_xdist() {
    pytest("pytest -x -n 1 .");
}

#[test]
fn pytest_behind_tox() {
    pytest("tox -e py --workdir $WORLD/tox");
}

#[test]
fn unittest_discovery() {
    unittest("python -m unittest");
}

#[test]
fn django() {
    unittest("python -m django test --settings settings");
}

#[test]
fn node() {
    javascript("node --test", "true", "const { describe, it } = require('node:test');\n");
}

#[test]
fn jest() {
    from_npm("REAL_JEST", "jest test");
}

#[test]
fn vitest() {
    from_npm("REAL_VITEST", "vitest run --globals --environment ./client.mjs test");
}

#[test]
fn mocha() {
    from_npm("REAL_MOCHA", "mocha --check-leaks *.test.js");
}
