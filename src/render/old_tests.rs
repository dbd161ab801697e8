//! What a change does to the tests of the base, arranged so that a reader meets each fact in one warning.

use super::text;
use crate::model::{AsWritten, ChangedTest, TestEvidence, test_name};

pub struct OldTests<'a> {
    pub broken: Option<Broken<'a>>,
    /// The lost tests that are not among the broken ones. They join that warning, since its edits are about them too.
    pub lost: Vec<&'a String>,
    /// The edits that no other warning is about, and that a person has to judge by reading them.
    pub edits: Vec<&'a ChangedTest>,
}

/// The tests that fail or do not load as they are written on the base, and what the change does about that.
pub struct Broken<'a> {
    pub found: &'a AsWritten,
    /// The failed tests that the head no longer passes, in order.
    pub lost: Vec<&'a String>,
    /// Those in the files of the failed tests come first.
    pub edits: Vec<&'a ChangedTest>,
}

impl<'a> OldTests<'a> {
    pub fn of(evidence: &'a TestEvidence) -> Self {
        let has_failed = |id: &&String| evidence.failed_as_written().binary_search(id).is_ok();
        let (failed_and_lost, lost) = evidence.lost.iter().partition(has_failed);
        let found = evidence.as_written.as_ref().filter(|found| !found.failed.is_empty() || found.error.is_some());
        let broken = found.map(|found| Broken { found, lost: failed_and_lost, edits: edits_behind(found, evidence) });

        let mut edits = Vec::new();
        // While the tests fail, nothing has been compared, and the edits hide nothing.
        if broken.is_none() && evidence.failure.is_none() {
            edits.extend(evidence.unexplained_edits().filter(|edit| !deletes_one_of(edit, &evidence.lost)));
        }
        Self { broken, lost, edits }
    }

    /// How many tests are in `lost`.
    pub fn lost_count(&self) -> String {
        let are_more = self.broken.as_ref().is_some_and(|broken| !broken.lost.is_empty());
        text::count(self.lost.len(), if are_more { "other test" } else { "test" })
    }
}

/// An edit in another file is left out only if that file's tests are known to pass as they were.
fn edits_behind<'a>(found: &AsWritten, evidence: &'a TestEvidence) -> Vec<&'a ChangedTest> {
    let paths = found.paths_behind_failures();
    let (mut edits, others): (Vec<_>, Vec<_>) =
        evidence.changed_tests.iter().partition(|edit| paths.contains(&&edit.path));
    if !evidence.explains_edits() {
        edits.extend(others);
    }
    // A formatter may realign a whole table, and the list is cut short.
    edits.sort_by_key(|edit| only_respaces(edit));
    edits
}

fn only_respaces(edit: &ChangedTest) -> bool {
    let lines = edit.before.as_ref().zip(edit.after.as_ref());
    lines.is_some_and(|(before, after)| before.split_whitespace().eq(after.split_whitespace()))
}

fn deletes_one_of(edit: &ChangedTest, tests: &[String]) -> bool {
    tests.iter().any(|id| match (edit.line, &edit.before, &edit.after) {
        (None, ..) => id.split("::").next() == Some(&edit.path),
        (_, Some(before), None) => id.starts_with(&edit.path) && before.contains(test_name(id)),
        _ => false,
    })
}
