//! Merges another commit into a worktree.

use super::Worktree;
use crate::git::Git;
pub use crate::git::merge::Merged;
use crate::model::{Result, Sha};

impl Worktree {
    /// The files must be at `head`. They are left as they are if the two conflict.
    pub fn merge(&self, head: &Sha, other: &Sha) -> Result<Merged> {
        let merged = Git::in_folder(&self.repository)?.with("GIT_DIR", &self.repository).merge(head, other)?;
        if merged.conflicts.is_empty() {
            self.reset_to(&merged.tree)?;
        }
        Ok(merged)
    }
}
