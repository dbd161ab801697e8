//! Finds signs in a diff that the failing test was edited, or that a test is now skipped. These are flags for a
//! reviewer, never verdicts.

use crate::model::{Change, Flag, FlagKind, Hunk, Span};

const SKIPS: &[&str] = &[
    "#[ignore",
    "mark.skip",
    "mark.xfail",
    "pytest.skip(",
    "unittest.skip",
    "skipTest(",
    "it.skip",
    "test.skip",
    "describe.skip",
    "it.only",
    "test.only",
    "describe.only",
    "test.todo",
    "skip: true",
    "t.Skip",
    "@Disabled",
    "@Ignore",
];
const SKIPS_AT_START: &[&str] = &["xit(", "xtest(", "xdescribe(", "skip ", "skip("];

/// Only at the start of a word: `split.skip(1)` is not `it.skip`.
fn skips(line: &str) -> bool {
    let starts_word = |(at, _): (usize, &str)| !line[..at].ends_with(char::is_alphanumeric);
    SKIPS.iter().any(|skip| line.match_indices(skip).any(starts_word))
        || SKIPS_AT_START.iter().any(|start| line.trim_start().starts_with(start))
}

/// The lines that the test's own commit added, less the blank ones around them.
pub fn spans(changes: &[Change]) -> Vec<Span> {
    changes.iter().flat_map(|change| change.hunks.iter().filter_map(|hunk| span(&change.path, hunk))).collect()
}

fn span(path: &str, hunk: &Hunk) -> Option<Span> {
    let written = (hunk.new_line..).zip(hunk.added.iter()).filter(|(_, line)| !line.trim().is_empty());
    let mut numbers = written.map(|(number, _)| number);
    let first = numbers.next()?;
    Some(Span { path: path.into(), first, last: numbers.last().unwrap_or(first) })
}

/// Where `later`, the diff from the test's commit to the head, reaches into the test.
pub fn changed_proof(spans: &[Span], later: &[Change]) -> Vec<Flag> {
    let touched = |change: &Change| {
        let hunk = change.hunks.iter().find(|hunk| {
            spans.iter().filter(|span| span.path == change.path).any(|span| match hunk.removed.len() as u32 {
                0 => (span.first..span.last).contains(&hunk.old_line),
                removed => hunk.old_line <= span.last && span.first < hunk.old_line + removed,
            })
        })?;
        let line = (!change.deleted).then_some(hunk.new_line.max(1));
        let kind = if change.deleted { FlagKind::ProofDeleted } else { FlagKind::ProofChanged };
        Some(Flag { line, ..Flag::new(kind, &change.path) })
    };
    later.iter().filter_map(touched).collect()
}

/// Skip markers added to existing files. Where a runner names its tests, the lost tests say this better.
pub fn skipped(changes: &[Change]) -> Vec<Flag> {
    let first_skip = |change: &Change| {
        let line = change.hunks.iter().find_map(|hunk| Some(hunk.new_line + hunk.added.iter().position(skips)? as u32));
        Some(Flag { line: Some(line?), ..Flag::new(FlagKind::TestSkipped, &change.path) })
    };
    let existing = changes.iter().filter(|change| !change.created && !super::scope::is_documentation(&change.path));
    existing.filter_map(first_skip).collect()
}
