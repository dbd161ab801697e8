//! The entries of `evidence.known_failures` that apply to a tree. They follow a file that the change renames, since no
//! builder may edit the list.

use std::collections::BTreeSet;

use super::runners;
use crate::checks::Checkout;
use crate::config::Config;
use crate::git::Git;
use crate::model::{Result, Sha, is_known_failure};

pub struct Entries {
    pub listed: Vec<String>,
    /// The further ones for the files that have moved.
    pub moved: Vec<String>,
}

impl Entries {
    /// `base` is the commit that the work on `tree` started from.
    pub fn of(git: &Git, config: &Config, base: &Sha, tree: &Sha) -> Result<Self> {
        let listed = config.evidence.known_failures.clone();
        Ok(Self { moved: moved(git, &listed, base, tree)?, listed })
    }

    pub fn of_checkout(checkout: &Checkout, config: &Config) -> Result<Self> {
        Self::of(&checkout.project.git, config, &checkout.base, &checkout.commit.tree)
    }

    /// For the key of a stored result, which must not serve once this tree is the base and nothing has moved in it.
    pub fn for_key(git: &Git, config: &Config, base: &Sha, tree: &Sha) -> Vec<String> {
        // If git cannot say, no test can run either.
        Self::of(git, config, base, tree).map_or_else(|_| config.evidence.known_failures.clone(), Self::all)
    }

    pub fn all(self) -> Vec<String> {
        [self.listed, self.moved].concat()
    }

    pub fn cover(&self, id: &str) -> bool {
        self.listed.iter().chain(&self.moved).any(|entry| is_known_failure(entry, id))
    }
}

/// These tests of the commit `from`, and the ids that they have in `tree` if their files have moved since.
pub fn with_new_ids(git: &Git, ids: &[String], from: &Sha, tree: &Sha) -> Result<Vec<String>> {
    let mut all = [ids.into(), moved(git, ids, from, tree)?].concat();
    all.sort();
    all.dedup();
    Ok(all)
}

fn moved(git: &Git, entries: &[String], from: &Sha, tree: &Sha) -> Result<Vec<String>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }

    let sorted: BTreeSet<&str> = entries.iter().map(|entry| entry.trim()).collect();
    let mut moved = BTreeSet::new();
    for (old, new) in git.renamed(from, tree)? {
        for [before, after] in runners::id_starts(&old, &new) {
            let in_file = sorted.range(before.as_str()..).map_while(|entry| entry.strip_prefix(&before));
            moved.extend(in_file.map(|rest| format!("{after}{rest}")));
        }
    }
    moved.retain(|entry| !sorted.contains(entry.as_str()));
    Ok(moved.into_iter().collect())
}
