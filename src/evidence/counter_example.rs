//! When a reviewer's test confirms its finding, and when later work has satisfied it.

use std::sync::LazyLock;

use regex::Regex;

use super::judge::results;
use super::split::TestFiles;
use crate::model::{Exit, TestFile, TestReport, TestRun, TestRunner};

const MISTAKEN: &str = "fails by a mistake of its own, such as a missing import";
const LARGEST_FILE: usize = 64 << 10;

/// Why the file may not be tried. Each reason here completes a sentence that starts "the reviewer's test".
pub fn refusal(file: &TestFile, tests: &TestFiles) -> Option<&'static str> {
    let is_plain = |part: &str| {
        !matches!(part.trim_end_matches(['.', ' ']), "")
            && !part.to_lowercase().starts_with(".git")
            && part.len() <= 255
            && !part.contains(|letter: char| letter.is_control() || letter == '\\')
    };
    if file.path.len() > 1000 || !file.path.split('/').all(is_plain) {
        Some("has no valid path inside the repository")
    } else if !tests.has(&file.path) {
        Some("is not at a path where tests are kept")
    } else {
        (file.content.len() > LARGEST_FILE).then_some("is larger than 64 KiB")
    }
}

/// The new tests that failed in `run`, which is `head` plus the reviewer's file, or why that run confirms nothing.
pub fn failures(base: &TestRun, head: &TestRun, run: &TestRun) -> Result<Vec<String>, &'static str> {
    // With no report, the output is the only sign that the file never ran.
    static LOAD_ERROR: LazyLock<Regex> = LazyLock::new(|| {
        let signs = "syntax ?error|parse error|command not found|importerror|modulenotfounderror|loaderror|\
                     cannot find (module|symbol)|could not compile|compilation (error|failed)";
        Regex::new(&format!("(?i){signs}")).expect("a valid pattern")
    });
    // A JUnit report does not say where a test failed.
    static BROKEN_TEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("fixture '.*' not found|ImportError|ModuleNotFoundError|Cannot find module|NameError|ReferenceError")
            .expect("a valid pattern")
    });
    let before = results(base, head);
    let now = results(base, run);
    let failed = now.failed().filter(|id| !before.tests.contains_key(*id)).cloned();
    let (mistaken, named): (Vec<String>, Vec<String>) = failed.partition(|id| now.mistaken.contains(id));
    if !named.is_empty() {
        let is_broken = run.reports.contains_key(&TestRunner::Junit) && BROKEN_TEST.is_match(&run.excerpt);
        if is_broken { Err(MISTAKEN) } else { Ok(named) }
    } else if !mistaken.is_empty() {
        Err(MISTAKEN)
    } else if run.exit == Exit::SUCCESS {
        Err(if before.tests.is_empty() || has_new_test(&before, &now) { "passes" } else { "did not run" })
    } else if head.exit != Exit::SUCCESS {
        Err("shows nothing, since the tests fail without it too")
    } else if run.setup_failed || !now.load_errors.is_empty() || LOAD_ERROR.is_match(&run.excerpt) {
        Err("could not be loaded")
    } else if !before.tests.is_empty() || matches!(run.exit, Exit::PAUSE | Exit::NOT_FOUND) {
        Err("made the test command fail, but no new test failed")
    } else {
        Ok(Vec::new())
    }
}

/// Whether a run that was only for the reviewer's file has reached it.
pub fn has_run(base: &TestRun, head: &TestRun, run: &TestRun) -> bool {
    let now = results(base, run);
    has_new_test(&results(base, head), &now) || !now.load_errors.is_empty()
}

fn has_new_test(before: &TestReport, now: &TestReport) -> bool {
    now.tests.keys().any(|id| !before.tests.contains_key(id))
}

/// Whether the tests that once failed all pass in `run`.
pub fn is_satisfied(tests: &[String], base: &TestRun, run: &TestRun) -> bool {
    let now = results(base, run);
    if tests.is_empty() { run.exit == Exit::SUCCESS } else { tests.iter().all(|id| now.passes(id) > 0) }
}
