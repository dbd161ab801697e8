//! A task's commits that the remote does not have yet, and whether they may leave this machine.

use std::collections::BTreeSet;

use super::Job;
use super::shared::Sharing;
use crate::host::secrets;
use crate::model::{Exit, Result, Sha, Verdict, bail};
use crate::rules;

impl Job<'_> {
    /// It reads each object that pushing `tip` would send, and binary files too.
    pub fn adds_a_secret(&self, tip: &Sha) -> Result<bool> {
        let (git, history) = (&self.project.git, &self.task().history);
        let public = [Some(&history.base), self.task().delivery.published.as_ref(), history.adopted.as_ref()];
        let public: Vec<&str> = public.into_iter().flatten().map(Sha::as_str).collect();
        let new =
            git.run(&[&["rev-list", "--objects", "--no-object-names", tip.as_str(), "--not"], &public[..]].concat())?;
        let (objects, known) = (git.feed(&["cat-file", "--batch"], new.as_bytes())?.stdout, secrets::known());
        let text = String::from_utf8_lossy(&objects);
        for secret in BTreeSet::from_iter(rules::secrets::find(&text, &known)) {
            // One that is public already is no leak of ours. It goes on stdin, to stay off the command line.
            let search = [&["grep", "-qF", "--all-match", "-f", "-"], &public[..]].concat();
            if git.attempt(&search, secret.trim().as_bytes())?.exit != Exit::SUCCESS {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Those that another runner needs in order to carry on. `kept` are on the remote already.
    pub(super) fn commits_to_share(&self, sharing: &Sharing, kept: &[Sha]) -> Result<Vec<Sha>> {
        let task = self.task();
        let needed: BTreeSet<&Sha> =
            task.delivery.published.iter().chain(&task.history.set_aside).chain([task.head()]).collect();
        let mut commits = Vec::new();
        for commit in needed {
            if !kept.contains(commit) && *commit != task.history.base {
                self.project.learn_secrets()?;
                if !self.has(commit)? || self.adds_a_secret(commit)? {
                    continue;
                }
                sharing.remote.push_large_files(commit)?;
            }
            commits.push(commit.clone());
        }
        Ok(commits)
    }

    /// Another runner may have had to keep its commits to itself.
    pub fn require_commits(&self) -> Result<()> {
        if self.project.sharing.is_some() && !self.has(self.task().head())? {
            bail!(Verdict::Block.because(format!(
                "The work is on another runner, which could not share it: a commit adds a secret, or the forge refuses it. \
                 Will you revoke the secret if it is real, and start again with `dispatch cancel {}` and a fresh approval?",
                self.task().id()
            )));
        }
        Ok(())
    }

    fn has(&self, commit: &Sha) -> Result<bool> {
        Ok(self.project.git.resolve(&format!("{commit}^{{commit}}"))?.is_some())
    }
}
