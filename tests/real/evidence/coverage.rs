//! dispatch's reporters run inside the tests, and must not count toward their coverage.

use std::path::Path;

use super::project::Project;
use super::python::{FILES, FIX, ID, TEST};
use crate::component;

#[test]
fn python_reaches_a_threshold_of_100() {
    let python = Path::new(&component("REAL_TOX")).with_file_name("python").display().to_string();
    let subprocess =
        "import subprocess, sys\ndef test_child(): subprocess.run([sys.executable, '-c', ''], check=True)\n";
    let files = [(".coveragerc", "[run]\npatch = subprocess\n"), ("tests/test_child.py", subprocess)];
    for command in [
        format!("{python} -m pytest --cov --cov-fail-under=100 -n 1"),
        format!(
            "{python} -m coverage run --branch -m pytest && {python} -m coverage combine && {python} -m coverage report --fail-under=100"
        ),
    ] {
        let files = [&FILES[..], &files, &[(".gitignore", ".coverage*\n!.coveragerc\n")]].concat();
        Project::new(&command, "", &files).names(&[FIX, TEST], ID);
    }
}

#[test]
fn node_measures_only_the_project() {
    let test = "require('node:test')('sum', () => require('node:assert').ok(require('./shop').total([1]) > 0));\n";
    let files = [("shop.js", "exports.total = (prices) => prices.length;\n"), ("shop.test.js", test)];
    let command = "node --test --experimental-test-coverage >$WORLD/report; grep -q shop.js $WORLD/report && ! grep cjs $WORLD/report";

    let found = Project::new(command, "", &files).evidence(&[("shop.js", "length", "length * 1")], 1);

    assert_eq!((&found["runners"][0], found.get("failure")), (&"node".into(), None), "{found}");
}
