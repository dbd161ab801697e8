//! Makes a task's commits, and holds them with a ref.

use super::Job;
use crate::host::secrets;
use crate::model::{Commit, Event, Incoming, Origin, Result, Sha};
use crate::render::commits::{self, Purpose};

impl Job<'_> {
    /// The private ref that holds the task's commits.
    pub fn reference(&self) -> String {
        let task = self.task();
        format!("refs/dispatch/{}/{}-{}", task.claim.lane, task.id(), task.claimed.timestamp_millis())
    }

    /// Commits `tree` as the task's head. Returns false if nothing changed.
    pub fn commit_tree(&mut self, tree: &Sha, origin: Origin, purpose: Purpose) -> Result<bool> {
        if *tree == self.task().history.head.tree {
            return Ok(false);
        }
        let commit = self.make_commit(tree, &self.task().history.parents(), purpose)?;
        self.record(Event::Committed { commit: commit.clone(), origin })?;
        self.worktree.present(&commit.sha)?;
        Ok(true)
    }

    /// Squashes the unchecked commits, so that content added in one and removed in the next is never pushed.
    pub fn squash(&mut self, purpose: Purpose) -> Result<()> {
        let history = &self.task().history;
        let Some(parents) = history.parents_for_squash() else { return Ok(()) };
        let commit = self.make_commit(&history.head.tree, parents, purpose)?;
        self.record(Event::Committed { commit: commit.clone(), origin: Origin::Squashed })?;
        self.worktree.present(&commit.sha)
    }

    pub fn make_commit(&self, tree: &Sha, parents: &[Sha], purpose: Purpose) -> Result<Commit> {
        // What resolves a conflict replaces the merge commit, and is one itself.
        let history = &self.task().history;
        let purpose = match parents {
            [_, .., last] if !history.conflicts.is_empty() => {
                Purpose::Merge(if *last == history.base { Incoming::Base } else { Incoming::Branch })
            }
            _ => purpose,
        };
        let message = self.signed_off(&secrets::mask(&commits::message(self.task(), &self.project.config, purpose)))?;
        let commit = self.project.git.commit(tree, parents, &message)?;
        self.hold(&commit.sha)?;
        Ok(commit)
    }

    /// The message, with the trailer that `commits.signoff` asks for.
    pub fn signed_off(&self, message: &str) -> Result<String> {
        Ok(match self.project.config.commits.signoff {
            true => format!("{}\n\nSigned-off-by: {}\n", message.trim_end(), self.project.git.author()?),
            false => message.into(),
        })
    }

    pub fn hold(&self, commit: &Sha) -> Result<()> {
        self.project.git.run(&["update-ref", &self.reference(), commit.as_str()]).map(drop)
    }
}
