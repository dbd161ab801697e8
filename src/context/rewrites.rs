//! Asks git what a person has taken out of a branch's history.

use super::Project;
use crate::forge::Remote;
use crate::model::{Result, Sha};

/// A branch on the forge, and its head as it was just fetched.
#[derive(Clone, Copy)]
pub struct Fetched<'a> {
    pub branch: &'a str,
    pub head: &'a Sha,
}

impl Project {
    /// Whether the branch's history lacks the commit. A shallow clone is deepened until git can tell. One that cannot
    /// be deepened proves nothing.
    pub fn has_dropped(&self, fetched: Fetched, commit: &Sha) -> Result<bool> {
        let mut steps = Remote::DEEPER.iter();
        while self.git.may_hide(fetched.head, commit)? {
            let Some((remote, step)) = self.forge.remote().zip(steps.next()) else { return Ok(false) };
            remote.deepen(fetched.branch, step)?;
        }
        Ok(!self.git.contains(fetched.head, commit)?)
    }

    /// The newest commit in `tip`'s history that the base had when it was at one of `seen`, and no longer has.
    pub fn dropped_commit(&self, base: Fetched, seen: &[Sha], tip: &Sha) -> Result<Option<Sha>> {
        loop {
            let gone = self.git.commits(&Vec::from_iter(seen), &[base.head])?;
            if gone.is_empty() {
                return Ok(None);
            }
            let own = self.git.commits(&[tip], &[base.head])?;
            let Some(commit) = own.into_iter().find(|commit| gone.contains(commit)) else { return Ok(None) };
            if self.has_dropped(base, &commit)? {
                return Ok(Some(commit));
            }
            // Only a clone that was deepened can show another one.
            if !self.git.contains(base.head, &commit)? {
                return Ok(None);
            }
        }
    }

    /// Where the own commits of a person's or another lane's `tip` start: at a commit that the base has dropped since,
    /// or else at the merge base. None if the two share no history. `work` is known to be the branch's own.
    pub fn fork_point(&self, base: Fetched, seen: &[Sha], tip: &Sha, work: &[Sha]) -> Result<Option<Sha>> {
        // Whoever made `tip` may have taken it from the base at a time when dispatch did not look.
        let mut seen = [seen, &self.git.former_heads(&self.copies_of(base.branch))?].concat();
        // Work that was on the base for a while is offered again, not dropped.
        let gone = self.git.commits(&Vec::from_iter(&seen), &[base.head])?;
        for own in work.iter().chain([tip]).filter(|own| gone.contains(own)) {
            seen.retain(|head| !self.git.contains(head, own).unwrap_or(true));
        }

        if let Some(dropped) = self.dropped_commit(base, &seen, tip)? {
            return Ok(Some(dropped));
        }
        self.git.ask(&["merge-base", tip.as_str(), base.head.as_str()])?.map(|fork| fork.parse()).transpose()
    }

    /// The refs of this repository that follow the forge's branch.
    fn copies_of(&self, branch: &str) -> Vec<String> {
        if self.forge.remote().is_none() {
            return vec![format!("refs/heads/{branch}")];
        }
        vec![Remote::fetched_by_any_lane(branch), format!("refs/remotes/{}/{branch}", self.config.forge.remote)]
    }
}
