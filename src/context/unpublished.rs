//! A task's commits that the remote does not have yet, and whether they may leave this machine.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use super::Job;
use crate::host::{files, secrets};
use crate::model::{Context, Exit, Result, Sha, Verdict, bail};
use crate::rules;

/// A large file is read in parts of this many bytes. They overlap by more than the length of any secret.
const PART: u64 = 8 << 20;
const OVERLAP: usize = 64 << 10;

impl Job<'_> {
    /// Scans every object that pushing `tip` would send, including binary files and LFS contents.
    pub fn adds_a_secret(&self, tip: &Sha) -> Result<bool> {
        let git = &self.project.git;
        let history = &self.task().history;
        let public = [Some(&history.base), self.task().delivery.published.as_ref(), history.adopted.as_ref()];
        let public: Vec<&str> = public.into_iter().flatten().map(Sha::as_str).collect();
        let new =
            git.run(&[&["rev-list", "--objects", "--no-object-names", tip.as_str(), "--not"], &public[..]].concat())?;
        let objects = git.feed(&["cat-file", "--batch"], new.as_bytes())?.stdout;
        let known = secrets::known();
        let text = String::from_utf8_lossy(&objects);
        let mut found: BTreeSet<String> = rules::secrets::find(&text, &known).into_iter().map(String::from).collect();
        found.extend(secrets_in(&git.lfs_contents(&text)?, &known)?);

        // A secret that is already public is not a new leak.
        let mut unseen = BTreeSet::new();
        for secret in found {
            // Pass it on stdin, to keep it out of `ps`.
            let search = [&["grep", "-qF", "--all-match", "-f", "-"], &public[..]].concat();
            if git.attempt(&search, secret.trim().as_bytes())?.exit != Exit::SUCCESS {
                unseen.insert(secret);
            }
        }
        Ok(!unseen.is_empty() && !unseen.is_subset(&secrets_in(&git.lfs_contents_of(&public)?, &known)?))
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

fn secrets_in(paths: &[PathBuf], known: &[String]) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    for path in paths {
        let file = File::open(path).with_context(|| files::cannot("read", path))?;
        let mut part = Vec::new();
        while (&file).take(PART).read_to_end(&mut part)? > 0 {
            found.extend(rules::secrets::find(&String::from_utf8_lossy(&part), known).into_iter().map(String::from));
            part.drain(..part.len().saturating_sub(OVERLAP));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_where_two_parts_of_a_large_file_meet() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("large");
        let secret = "dummy-of-a-large-file".to_owned();
        files::write(&path, " ".repeat(PART as usize - 5) + &secret).unwrap();
        assert_eq!(secrets_in(&[path], std::slice::from_ref(&secret)).unwrap(), [secret].into());
    }
}
