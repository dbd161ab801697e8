//! What comparing runs of the test command shows about a change.

use serde::{Deserialize, Serialize};

use super::{Digest, Sha, TestFile, TestRunner, Waiver, is_known_failure};

/// What may have become of a test that neither passes nor fails. Runners do not tell these apart.
pub const DISABLED: &str = "missing, skipped or expected to fail";

/// What the tests show about one change. This is the object that `dispatch evidence --json` prints.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestEvidence {
    pub grade: Grade,
    /// Tests that fail without the change and pass with it.
    pub fixed: Vec<String>,
    /// The check that fails without the change, if it is not `test`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// Tests that passed on the base, and are missing, skipped or expected to fail on the head.
    pub lost: Vec<String>,
    /// How many tests pass on the head. Zero with exit codes alone.
    pub passed: usize,
    pub hunks: Vec<RevertedHunk>,
    /// No hunk was tried, because there is no sandbox and the owner has not set `evidence.hunk_time`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hunks_need_sandbox: bool,
    pub passed_on_base: usize,
    /// The base fails, and leaving out its failures gave no run that is known to hold all its tests.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub base_is_partial: bool,
    pub changed_tests: Vec<ChangedTest>,
    /// None if nothing has changed that the base's tests could use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_written: Option<AsWritten>,
    /// How many of the base's tests did not run, here or when the base ran again, as when a build cache replays them.
    #[serde(skip_serializing_if = "is_zero")]
    pub replayed: usize,
    /// Only in a task whose premise wrote one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_test: Option<HiddenTest>,
    /// New tests that are skipped here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<FlakyTest>,
    /// The entries of `evidence.known_failures`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub known_failures: Vec<String>,
    /// The entries that the list needs as well, because the change has renamed their files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moved_known_failures: Vec<String>,
    /// Tests that were seen to fail, and that the head skips or lacks instead of passing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub abandoned: Vec<String>,
    /// Reviewers' tests that a person let the builder drop, and that are gone or no longer pass as they were written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped_counter_examples: Vec<String>,
    /// Where the names come from. Empty with exit codes alone.
    pub runners: Vec<TestRunner>,
    /// Why the tests do not count as passed on the head.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The failing output: of the head if there is a `failure`, and otherwise of the run without the change.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiver: Option<Waiver>,
    /// Only in the land lane, once its builder has made a commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone: Option<Undone>,
    /// Logs belong to one machine, so a journal has them beside the evidence.
    #[serde(skip)]
    pub runs: Vec<RunLog>,
    /// Stands for the diff whose hunks were tried, whatever its base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Digest>,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// What the base's tests, as they are written on the base, do with the new code.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AsWritten {
    /// The changed files that were taken from the base.
    pub paths: Vec<String>,
    /// In order.
    pub failed: Vec<String>,
    /// How many of those fail on the base's own code too.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub failed_on_base: usize,
    pub not_run: usize,
    /// Those of the `paths` that hold tests which no run has named, and which another check may run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unnamed: Vec<String>,
    /// Why some did not load or, with exit codes alone, why the command failed.
    pub error: Option<String>,
}

impl AsWritten {
    pub fn is_complete(&self) -> bool {
        self.not_run == 0 && self.error.is_none()
    }

    /// The changed files that hold a failed test. If none is known to, any of them may be the cause.
    pub fn paths_behind_failures(&self) -> Vec<&String> {
        let holds_failure = |path: &&String| self.failed.iter().any(|id| id.starts_with(path.as_str()));
        let holding: Vec<&String> = self.paths.iter().filter(holds_failure).collect();
        if holding.is_empty() { self.paths.iter().collect() } else { holding }
    }
}

/// What became of the test that the premise wrote from the issue alone. Unless it is unusable, it fails on the base.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "lowercase")]
pub enum HiddenTest {
    Passed {
        /// It failed on an earlier commit, so the builder may have learnt of it.
        was_shown: bool,
    },
    Failed {
        file: TestFile,
        tests: Vec<String>,
        output: String,
    },
    /// A reviewer agreed with its failure, and it is one of that reviewer's tests now.
    Adopted {
        path: String,
    },
    /// The reason completes a sentence that starts with the test.
    Unusable {
        why: String,
    },
}

/// A test that both failed and passed on the same files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FlakyTest {
    pub id: String,
    pub is_new_or_edited: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunLog {
    pub what: String,
    /// The file's name.
    pub log: String,
}

/// The evidence that a pull request had, and has lost through the work of the land lane's builder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Undone {
    /// The newest commit that a person or the issue lane delivered.
    pub delivered: Sha,
    /// By id, or by file where the runs cannot tell.
    pub tests: Vec<String>,
    /// A test failed without the change, and now none does.
    pub failing_test: bool,
}

impl Undone {
    pub fn is_empty(&self) -> bool {
        self.tests.is_empty() && !self.failing_test
    }
}

impl TestEvidence {
    /// A test fails without the change and passes with it, and none is lost.
    pub fn holds(&self) -> bool {
        self.has_failing_test() && self.lost.is_empty()
    }

    pub fn has_failing_test(&self) -> bool {
        matches!(self.grade, Grade::Named | Grade::LoadError | Grade::ExitCode)
    }

    /// Whether the base's tests, as they were written, show all that the edits of tests could hide.
    pub fn explains_edits(&self) -> bool {
        // No run of the suite includes a known failure.
        let has_all = !self.runners.is_empty() && !self.fixes_known_failure();
        has_all && self.as_written.as_ref().is_some_and(AsWritten::is_complete)
    }

    pub fn fixes_known_failure(&self) -> bool {
        self.fixed.iter().any(|id| self.leaves_out(id))
    }

    pub fn fixed_known_failures(&self) -> Vec<String> {
        self.fixed.iter().filter(|id| self.leaves_out(id)).cloned().collect()
    }

    /// The `moved_known_failures` that were not seen to pass.
    pub fn entries_to_add(&self) -> Vec<String> {
        self.moved_known_failures.iter().filter(|entry| !self.fixed.contains(entry)).cloned().collect()
    }

    /// Whether this test is a known failure, also in a file that has moved.
    pub fn leaves_out(&self, id: &str) -> bool {
        self.known_failures.iter().chain(&self.moved_known_failures).any(|entry| is_known_failure(entry, id))
    }

    /// The edits of tests that a person has to judge by reading them.
    pub fn unexplained_edits(&self) -> impl Iterator<Item = &ChangedTest> {
        self.changed_tests.iter().filter(|edit| !self.explains_edits() || self.has_unnamed_tests(&edit.path))
    }

    /// Whether a test in this file could be skipped or dropped without any run showing it.
    pub fn has_unnamed_tests(&self, path: &str) -> bool {
        self.runners.is_empty() || self.as_written.iter().any(|found| found.unnamed.iter().any(|it| it == path))
    }

    pub fn failed_hidden_test(&self) -> Option<&TestFile> {
        match &self.hidden_test {
            Some(HiddenTest::Failed { file, .. }) => Some(file),
            _ => None,
        }
    }

    pub fn failed_as_written(&self) -> &[String] {
        self.as_written.as_ref().map_or(&[], |found| &found.failed)
    }
}

/// How the tests failed without the change, strongest first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grade {
    Named,
    LoadError,
    ExitCode,
    Waived,
    #[default]
    None,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RevertedHunk {
    pub path: String,
    pub line: u32,
    pub result: HunkResult,
    /// The places of the imports and helpers that were brought back or taken out with it for this result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<String>,
}

impl RevertedHunk {
    pub fn place(&self) -> String {
        let place = format!("{}:{}", self.path, self.line);
        if self.with.is_empty() { place } else { format!("{place} (with {} adjusted to match)", self.with.join(", ")) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HunkResult {
    Noticed,
    Unnoticed,
    /// No test notices, but none is expected to, as with an import or what another check needs.
    Incidental,
    DoesNotBuild,
    Timeout,
    NotTried,
}

/// Adjacent lines of an existing test, fixture or snapshot that were changed, removed or added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChangedTest {
    pub path: String,
    /// On the head. None for a deleted or binary file.
    pub line: Option<u32>,
    /// One of the old lines, and one of the new ones. They need not be the same statement.
    pub before: Option<String>,
    pub after: Option<String>,
}

pub fn is_data_file(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension).to_lowercase();
    ["txt", "csv", "tsv", "json", "jsonl", "yaml", "yml", "toml", "xml", "dat", "bin"].contains(&&*extension)
}
