//! An entry of `evidence.known_failures` follows a file that the change renames, since no builder may edit the list.

use std::collections::BTreeSet;

use super::runners;
use crate::git::Git;
use crate::model::{Result, Sha};

/// The further entries that `tree` needs, for the files that have moved since `base`.
pub fn find(git: &Git, entries: &[String], base: &Sha, tree: &Sha) -> Result<Vec<String>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }

    let listed: BTreeSet<&str> = entries.iter().map(|entry| entry.trim()).collect();
    let mut moved = BTreeSet::new();
    for (old, new) in git.renamed(base, tree)? {
        for [before, after] in runners::id_starts(&old, &new) {
            let in_file = listed.range(before.as_str()..).map_while(|entry| entry.strip_prefix(&before));
            moved.extend(in_file.map(|rest| format!("{after}{rest}")));
        }
    }
    moved.retain(|entry| !listed.contains(entry.as_str()));
    Ok(moved.into_iter().collect())
}
