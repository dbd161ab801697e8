//! Finds tests that a change deleted, skipped or altered. It goes by lines, not by file names alone, since many
//! languages keep tests inside the source file. These are flags for a reviewer, never verdicts.

use std::collections::HashMap;

use crate::model::{Change, Flag, FlagKind, Span};

const DECLARATIONS: &[&str] = &[
    "#[test]",
    "#[tokio::test",
    "#[rstest",
    "def test_",
    "async def test_",
    "func Test",
    "it(",
    "test(",
    "@Test",
    "@test ",
    "it \"",
    "it '",
    "test \"",
    "[Fact]",
    "[Test]",
    "TEST(",
    "TEST_F(",
    "test_",
];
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
const ASSERTIONS: &[&str] =
    &["assert", "self.assert", "expect(", "expect ", "t.is(", "t.equal", "t.deepEqual", "require."];

fn starts_with_any(line: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| line.trim_start().starts_with(start))
}

/// Only at the start of a word: `split.skip(1)` is not `it.skip`.
fn skips(line: &str) -> bool {
    let starts_word = |(at, _): (usize, &str)| !line[..at].ends_with(char::is_alphanumeric);
    SKIPS.iter().any(|skip| line.match_indices(skip).any(starts_word)) || starts_with_any(line, SKIPS_AT_START)
}

fn is_assertion(line: &str, path: &str) -> bool {
    starts_with_any(line, ASSERTIONS) || starts_with_any(line, &["[ ", "[[ "]) && is_test_file(path)
}

fn is_test_file(path: &str) -> bool {
    let lower = path.to_lowercase();
    lower.split(['/', '.', '_', '-']).any(|word| matches!(word, "test" | "tests" | "spec" | "specs"))
}

/// The lines that the test's own commit added.
pub fn spans(changes: &[Change]) -> Vec<Span> {
    let spans_of = |change: &Change| {
        let hunks = change.hunks.iter().filter(|hunk| !hunk.added.is_empty());
        let last = |first: u32, count: usize| first + count as u32 - 1;
        hunks
            .map(|hunk| Span {
                path: change.path.clone(),
                first: hunk.new_line,
                last: last(hunk.new_line, hunk.added.len()),
            })
            .collect::<Vec<_>>()
    };
    changes.iter().flat_map(spans_of).collect()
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
        Some(Flag { kind, path: change.path.clone(), line })
    };
    later.iter().filter_map(touched).collect()
}

/// Existing tests that `changes` delete, skip or loosen. A line that only moved is no loss.
pub fn weakened(changes: &[Change]) -> Vec<Flag> {
    let mut flags = Vec::new();
    let mut arrivals: HashMap<&str, usize> = HashMap::new();
    changes.iter().flat_map(Change::removed).for_each(|line| *arrivals.entry(line.trim()).or_default() = 0);
    for line in changes.iter().flat_map(Change::added) {
        arrivals.get_mut(line.trim()).into_iter().for_each(|count| *count += 1);
    }
    for change in changes {
        let mut flag = |kind, line: u32| {
            if !flags.iter().any(|flag: &Flag| flag.kind == kind && flag.path == change.path) {
                flags.push(Flag { kind, path: change.path.clone(), line: (!change.deleted).then_some(line.max(1)) });
            }
        };
        for hunk in &change.hunks {
            let mut gone = |line: &&str| match arrivals.get_mut(line.trim()) {
                Some(count @ 1..) => {
                    *count -= 1;
                    false
                }
                _ => !line.trim().is_empty(),
            };
            let lost: Vec<&str> = hunk.removed.iter().filter(&mut gone).collect();
            // A `#[test]` that goes without its function has not moved, even though a new test brings one.
            let declares = |line: &str| starts_with_any(line, DECLARATIONS);
            let undeclared =
                hunk.removed.len() == 1 && hunk.removed.iter().any(declares) && !hunk.added.iter().any(declares);
            let whole_file = change.deleted && is_test_file(&change.path) && !lost.is_empty();
            if let Some(offset) =
                hunk.added.iter().position(skips).filter(|_| !super::scope::is_documentation(&change.path))
            {
                flag(FlagKind::TestSkipped, hunk.new_line + offset as u32);
            } else if whole_file || undeclared || lost.iter().copied().any(declares) {
                flag(FlagKind::TestDeleted, hunk.new_line);
            } else if lost.iter().any(|line| is_assertion(line, &change.path)) {
                // A new test's `#[test]` can stand in for a deleted one's above, but not for its assertions.
                let kind = if hunk.added.is_empty() { FlagKind::TestDeleted } else { FlagKind::AssertionChanged };
                flag(kind, hunk.new_line);
            }
        }
    }
    flags
}
