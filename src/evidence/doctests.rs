//! A Python doctest inside a source file cannot run as it was written, since no tree has it beside the new code.

use std::collections::HashSet;

use super::judge::results;
use super::split::Split;
use crate::model::{TestEvidence, TestRun};

/// Quotes the edits of the output that such a test expects, and counts it as not run.
pub fn note_edits(evidence: &mut TestEvidence, split: &Split, base: &TestRun, head: &TestRun) {
    let before = results(base, base);
    let now = results(base, head);
    let mut edited = 0;
    let mut lines = HashSet::new();
    for (id, examples) in before.examples.iter().filter(|(id, _)| before.passes(id) > 0 && now.passes(id) > 0) {
        let kept: HashSet<&String> = now.examples.get(id).into_iter().flatten().collect();
        let gone = Vec::from_iter(examples.iter().filter(|example| !kept.contains(example)));
        edited += usize::from(!gone.is_empty());
        // In the file, only the lines of the output stand without a prompt.
        lines.extend(gone.into_iter().flat_map(|example| example.lines()).map(str::trim));
    }

    let edits = split.edits_of(&lines);
    if !edits.is_empty() {
        evidence.changed_tests.extend(edits);
        evidence.as_written.get_or_insert_default().not_run += edited;
    }
}
