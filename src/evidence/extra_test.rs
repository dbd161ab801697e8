//! Judges a test file that the builder did not write: the premise's hidden test, or a reviewer's.

use std::sync::LazyLock;

use regex::Regex;

use super::code_diff::{self, Code};
use super::judge::results;
use super::split::TestFiles;
use crate::model::{Exit, Role, TestFile, TestOutcome, TestRun, TestRunner, test_name};

const MISTAKEN: &str = "fails in its own code and not by an assertion, as with a missing import";
const LARGEST_FILE: usize = 64 << 10;

/// What a run with the file shows. Each reason completes a sentence that starts with the test.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// There are no ids with exit codes alone.
    Fails {
        tests: Vec<String>,
        output: String,
    },
    Passes {
        tests: Vec<String>,
    },
    /// It never reached the code.
    Broken(&'static str),
    Unknown(&'static str),
}

impl Outcome {
    /// What two runs agree on.
    pub fn and_again(self, second: Outcome) -> Outcome {
        let Outcome::Fails { mut tests, output } = self else { return self };
        let Outcome::Fails { tests: again, .. } = second else { return Outcome::Unknown("failed only once") };
        let has_names = !tests.is_empty();
        tests.retain(|id| again.contains(id));
        if has_names && tests.is_empty() {
            Outcome::Unknown("failed only once")
        } else {
            Outcome::Fails { tests, output }
        }
    }

    /// Why it is not a failure.
    pub fn why(&self) -> &'static str {
        match self {
            Outcome::Fails { .. } => "fails",
            Outcome::Passes { .. } => "passes",
            Outcome::Broken(why) | Outcome::Unknown(why) => why,
        }
    }
}

pub const DID_NOT_RUN: Outcome = Outcome::Unknown("did not run");
pub const PARTLY_SKIPPED: Outcome = Outcome::Unknown("did not run in full");

/// Why the file may not be tried.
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

/// Another path for the file, which runners still take for a test's.
pub fn beside(path: &str) -> String {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    match name.strip_prefix("test_") {
        Some(rest) => format!("{folder}test_issue_{rest}"),
        None => format!("{folder}issue_{name}"),
    }
}

/// `run` is of some commit with the file added, and `without` is the whole suite on that commit.
pub fn outcome(author: Role, base: &TestRun, without: &TestRun, run: &TestRun) -> Outcome {
    // No run can tell a broken test from a failing one unless the runner says so. These two patterns only ever withhold
    // a claim. With no report, the output is the only sign that the file never ran.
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
    let before = results(base, without);
    let now = results(base, run);
    let is_new = |id: &&String| !before.tests.contains_key(*id);
    // A name that the premise's test misses may be one that the issue asks for.
    let is_mistaken = |id: &String| author != Role::Premise && now.mistaken.contains(id);
    let (mistaken, tests): (Vec<String>, Vec<String>) = now.failed().filter(is_new).cloned().partition(is_mistaken);
    let passed: Vec<String> = now.passed().filter(is_new).cloned().collect();
    let has_skipped = now.tests.keys().filter(is_new).any(|id| now.has(id, TestOutcome::Skipped));
    let output = run.excerpt.clone();

    if !tests.is_empty() {
        let is_broken = run.reports.contains_key(&TestRunner::Junit) && BROKEN_TEST.is_match(&output);
        if is_broken {
            Outcome::Broken("fails by a mistake of its own, to judge by its output")
        } else {
            Outcome::Fails { tests, output }
        }
    } else if !mistaken.is_empty() {
        Outcome::Broken(MISTAKEN)
    } else if now.load_errors.is_empty() && !passed.is_empty() && !has_crashed(run) {
        if has_skipped { PARTLY_SKIPPED } else { Outcome::Passes { tests: passed } }
    } else if run.exit == Exit::SUCCESS {
        if before.tests.is_empty() { Outcome::Passes { tests: passed } } else { DID_NOT_RUN }
    } else if run.setup_failed || !now.load_errors.is_empty() {
        Outcome::Broken("could not be loaded")
    } else if without.exit != Exit::SUCCESS {
        Outcome::Unknown("shows nothing, since the tests fail without it too")
    } else if LOAD_ERROR.is_match(&output) {
        Outcome::Broken("could not be loaded, to judge by its output")
    } else if !before.tests.is_empty() || matches!(run.exit, Exit::PAUSE | Exit::NOT_FOUND) {
        Outcome::Unknown("made the test command fail, but no new test failed")
    } else {
        Outcome::Fails { tests, output }
    }
}

fn has_crashed(run: &TestRun) -> bool {
    run.exit == Exit::TimedOut || run.reports.values().any(|report| report.unfinished)
}

/// Whether the tests that once failed all pass in `run`.
pub fn is_satisfied(tests: &[String], base: &TestRun, run: &TestRun) -> bool {
    let now = results(base, run);
    if tests.is_empty() { run.exit == Exit::SUCCESS } else { tests.iter().all(|id| now.passes(id) > 0) }
}

/// Whether this `text` has all the rest of the file's code.
pub fn differs_only_in_imports(TestFile { path, content }: &TestFile, text: &str) -> bool {
    let hunks = code_diff::between(path, &Code::new(path, content, &[]), &Code::new(path, text, &[]));
    hunks.iter().all(|hunk| hunk.kind.is_import())
}

/// Whether the head has these tests in another file: by their names or, where ids have none, by all their lines.
pub fn has_moved(file: &TestFile, tests: &[String], base: &TestRun, head: &TestRun, added_lines: &[&str]) -> bool {
    if tests.iter().all(|id| *id == file.path) {
        let mut lines = file.content.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        return head.exit == Exit::SUCCESS && lines.all(|line| added_lines.contains(&line));
    }

    let before = results(base, base);
    let now = results(base, head);
    let is_copy_of =
        |id: &str, other: &String| test_name(other) == test_name(id) && !before.has(other, TestOutcome::Passed);
    tests.iter().all(|id| now.passed().any(|other| is_copy_of(id, other)))
}
