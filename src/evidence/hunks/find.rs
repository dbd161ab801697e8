//! Finds the hunks of a change's code.

use std::collections::{BTreeMap, BTreeSet};

use crate::evidence::change::{Change, TWO_DIFFS};
use crate::evidence::code_diff;
use crate::evidence::code_hunk::CodeHunk;
use crate::model::{Context, Result};

pub fn find(change: &Change) -> Result<Vec<CodeHunk>> {
    let mut hunks: Vec<CodeHunk> = change.split.code.iter().flat_map(code_diff::hunks).collect();
    if hunks.iter().any(|hunk| change.is_deleted(&hunk.path)) {
        follow_renames(change, &mut hunks)?;
    }
    Ok(hunks)
}

/// Reverting a renamed file as a whole only shows that something uses its new name, so its edits become hunks too.
fn follow_renames(change: &Change, hunks: &mut Vec<CodeHunk>) -> Result<()> {
    let code: BTreeSet<&String> = hunks.iter().map(|hunk| &hunk.path).collect();
    let mut renamed = change.renamed.clone();
    renamed.retain(|_, new| code.contains(new));

    let mut old_paths = BTreeMap::from_iter(renamed.iter().map(|(old, new)| (new, old)));
    let edited = change.edits_of_renamed(&renamed)?.code;
    let mut edits: Vec<CodeHunk> = edited.iter().flat_map(code_diff::hunks).collect();
    edits.retain(|hunk| hunk.undo.is_some());
    for hunk in &mut edits {
        hunk.path_on_base = old_paths.get(&hunk.path).context(TWO_DIFFS)?.to_string();
    }

    // The hunk of its old name speaks for the rename. A file that was a test has none.
    old_paths.retain(|_, old| code.contains(old));
    for hunk in hunks.iter_mut().filter(|hunk| old_paths.contains_key(&hunk.path)) {
        hunk.is_inert = true;
    }
    hunks.extend(edits);
    Ok(())
}
