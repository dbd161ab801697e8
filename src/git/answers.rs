//! Saves starting git for what is already known. Starting it is most of what a task costs.

use std::io::{ErrorKind, Write};
use std::path::Path;

use super::Git;
use crate::model::{Digest, Result, Sha};

/// The audit reads every kept answer twice for each call and check, so a large one would cost more than it saves.
const LARGEST_KEPT: usize = 256 << 10;

/// Git searches a longer list faster than it can be read.
const LARGEST_PACKED_REFS: u64 = 1 << 20;

impl Git {
    /// For a question whose answer holds for the whole tick, as one about objects does. Its steps ask git only once.
    pub(super) fn once_a_tick(&self, arguments: &[&str], ask: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        if let Some(answer) = self.kept_answer(arguments) {
            return Ok(answer);
        }

        let answer = ask()?;
        if let Some(folder) = &self.answers
            && answer.len() <= LARGEST_KEPT
        {
            // It is only a saving.
            let _ = keep(folder, &folder.join(Digest::of(arguments).as_str()), &answer);
        }
        Ok(answer)
    }

    /// What `once_a_tick` has already learnt.
    pub(super) fn kept_answer(&self, arguments: &[&str]) -> Option<Vec<u8>> {
        std::fs::read(self.answers.as_ref()?.join(Digest::of(arguments).as_str())).ok()
    }

    /// The output of a command that only reads objects, all named by their ids.
    pub(super) fn about_objects(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.once_a_tick(arguments, || Ok(self.feed(arguments, b"")?.stdout))
    }

    pub fn branch_head(&self, branch: &str) -> Result<Option<Sha>> {
        let name = format!("refs/heads/{branch}");
        match self.loose_head(branch) {
            None if !self.has_no_trace_of(&name) => self.resolve(&name),
            head => Ok(head),
        }
    }

    /// Whether refs are kept in files here, and none of those could hold this one. False means "ask git".
    pub fn has_no_trace_of(&self, name: &str) -> bool {
        let is_missing = |error: std::io::Error| error.kind() == ErrorKind::NotFound;
        let packed = self.folder().join("packed-refs");
        let is_not_packed = |list: std::fs::Metadata| {
            let lacks_it = |text: String| !text.contains(&format!(" {name}\n"));
            list.len() <= LARGEST_PACKED_REFS && std::fs::read_to_string(&packed).is_ok_and(lacks_it)
        };
        self.folder().join("refs/heads").is_dir()
            && self.folder().join(name).symlink_metadata().map_or_else(is_missing, |found| found.is_dir())
            && packed.metadata().map_or_else(is_missing, is_not_packed)
    }

    /// The branch's head, if it is in a file of its own, which git prefers to any other place. None means "ask git".
    pub fn loose_head(&self, branch: &str) -> Option<Sha> {
        let file = self.folder().join("refs/heads").join(branch);
        let is_plain = !branch.starts_with('/') && !branch.contains("..") && file.symlink_metadata().ok()?.is_file();
        is_plain.then(|| std::fs::read_to_string(file).ok()?.parse().ok())?
    }
}

fn keep(folder: &Path, file: &Path, answer: &[u8]) -> std::io::Result<()> {
    let mut whole = tempfile::NamedTempFile::new_in(folder)?;
    whole.write_all(answer)?;
    whole.persist(file)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::bail;

    #[test]
    fn a_branch_is_read_as_git_reads_it_wherever_it_is_stored() {
        let folder = tempfile::tempdir().unwrap();
        let git = Git::in_folder(folder.path()).unwrap();
        git.run(&["init", "--quiet", "--bare"]).unwrap();
        let identity = [("user.name", "a"), ("user.email", "a@b"), ("commit.gpgsign", "false")];
        let git = git.configured(&identity.map(|(key, value)| (key.into(), value.into())));
        let tree = git.run(&["mktree"]).unwrap().parse().unwrap();
        let [old, new] = ["Old", "New"].map(|message| git.commit(&tree, &[], message).unwrap().sha);
        for branch in ["refs/heads/packed", "refs/heads/a/moved"] {
            git.run(&["update-ref", branch, old.as_str()]).unwrap();
        }
        git.run(&["pack-refs", "--all"]).unwrap();
        git.run(&["update-ref", "refs/heads/a/moved", new.as_str()]).unwrap();
        git.run(&["symbolic-ref", "refs/heads/alias", "refs/heads/a/moved"]).unwrap();

        let rows = [("packed", Some(&old)), ("a/moved", Some(&new)), ("alias", Some(&new)), ("a", None), ("b", None)];
        for (branch, head) in rows {
            assert_eq!(git.branch_head(branch).unwrap().as_ref(), head, "{branch}");
            assert_eq!(git.has_no_trace_of(&format!("refs/heads/{branch}")), head.is_none(), "{branch}");
        }
        std::fs::write(folder.path().join("refs/heads/damaged"), "").unwrap();
        assert!(!git.has_no_trace_of("refs/heads/damaged"));
    }

    #[test]
    fn an_answer_is_kept_by_its_question_and_a_failure_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let git = Git::in_folder(folder.path()).unwrap().keeping_answers_in(folder.path().into());

        assert!(git.once_a_tick(&["a", "b"], || bail!("no")).is_err());
        assert_eq!(git.once_a_tick(&["a", "b"], || Ok(vec![1])).unwrap(), [1]);
        assert_eq!(git.once_a_tick(&["a", "b"], || Ok(vec![2])).unwrap(), [1]);
        assert_eq!(git.once_a_tick(&["ab"], || Ok(vec![3])).unwrap(), [3]);
    }
}
