//! A task's commits that the remote does not have yet, and whether they may leave this machine.

use std::collections::BTreeSet;

use super::Job;
use crate::host::secrets;
use crate::model::{Exit, Result, Sha, Verdict, bail};
use crate::rules;

impl Job<'_> {
    /// Scans every object that pushing `tip` would send, including binary files.
    pub fn adds_a_secret(&self, tip: &Sha) -> Result<bool> {
        let (git, history) = (&self.project.git, &self.task().history);
        let public = [Some(&history.base), self.task().delivery.published.as_ref(), history.adopted.as_ref()];
        let public: Vec<&str> = public.into_iter().flatten().map(Sha::as_str).collect();
        let new =
            git.run(&[&["rev-list", "--objects", "--no-object-names", tip.as_str(), "--not"], &public[..]].concat())?;
        let (objects, known) = (git.feed(&["cat-file", "--batch"], new.as_bytes())?.stdout, secrets::known());
        let text = String::from_utf8_lossy(&objects);
        for secret in BTreeSet::from_iter(rules::secrets::find(&text, &known)) {
            // A secret that is already public is not a new leak. Pass it on stdin, to keep it out of `ps`.
            let search = [&["grep", "-qF", "--all-match", "-f", "-"], &public[..]].concat();
            if git.attempt(&search, secret.trim().as_bytes())?.exit != Exit::SUCCESS {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn may_share(&self, commit: &Sha) -> Result<bool> {
        self.project.learn_secrets()?;
        Ok(self.project.git.has_commit(commit)? && !self.adds_a_secret(commit)?)
    }

    /// Blocks the task if the previous runner could not share its commits.
    pub fn require_commits(&self) -> Result<()> {
        if self.project.coordinator.is_shared() && !self.project.git.has_commit(self.task().head())? {
            bail!(Verdict::Block.because(format!(
                "The commits are on another runner, which could not share them: one adds a secret, or the forge rejected it. \
                 Can you revoke the secret if it is real, then run `dispatch cancel {}` and approve the issue again?",
                self.task().id()
            )));
        }
        Ok(())
    }
}
