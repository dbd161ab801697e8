//! Keeps a builder's `git stash` from one call to the next, although its git folder is recreated in between.
//!
//! The builder wrote that folder. So only plain files are copied from it, and git never runs under its settings.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Worktree;
use crate::host::files;
use crate::model::{Result, Sha};

/// The stash's files, laid out as in a git folder.
const SAVED: &str = "stash";
/// Present while the private git folder has the newer stash.
const LENT: &str = "stash-lent";
const ENTRIES: &str = "logs/refs/stash";

impl Worktree {
    /// Call this before a builder's call, after `present`.
    pub fn lend_stash(&self) -> Result<()> {
        if self.note(SAVED).exists() {
            files::copy(&self.note(SAVED), &self.private_git())?;
        }
        files::write(&self.note(LENT), "")
    }

    /// Call this before the private git folder is emptied. After a kill it can start again.
    pub(super) fn take_stash_back(&self) -> Result<()> {
        if !self.note(LENT).exists() {
            return Ok(());
        }

        let saved = self.note(SAVED);
        files::remove(&saved)?;
        self.save_private("logs", |path| path == Path::new(ENTRIES))?;
        match self.stash_entries()?.last() {
            Some(newest) => {
                self.save_private("objects", |path| !path.starts_with("objects/info"))?;
                let borrowed = self.repository.join("objects");
                files::write(&saved.join("objects/info/alternates"), borrowed.as_os_str().as_bytes())?;
                files::write(&saved.join("refs/stash"), format!("{newest}\n"))?;
            }
            None => files::remove(&saved)?,
        }
        files::remove(&self.note(LENT))
    }

    /// The files that the stash has changed, unless `head` has them that way too.
    pub fn stashed(&self, head: &Sha) -> Result<BTreeSet<String>> {
        let objects = self.note(SAVED).join("objects");
        let git = self.git.clone().with("GIT_OBJECT_DIRECTORY", objects).with("GIT_NO_LAZY_FETCH", "1");
        // What git cannot read, no builder could get back either.
        let names = |arguments: &[&str]| -> Result<BTreeSet<String>> {
            let listed = git.attempt(arguments, b"")?.stdout;
            Ok(String::from_utf8_lossy(&listed).split_terminator('\0').map(String::from).collect())
        };
        let differing =
            |from: &str, to: &str| names(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to]);

        let mut paths = BTreeSet::new();
        for entry in self.stash_entries()? {
            let edited = differing(&format!("{entry}^1"), entry.as_str())?;
            paths.extend(&edited & &differing(head.as_str(), entry.as_str())?);

            let of_untracked = format!("{entry}^3");
            let untracked = names(&["ls-tree", "-r", "-z", "--name-only", "--full-tree", &of_untracked])?;
            paths.extend(&untracked & &differing(head.as_str(), &of_untracked)?);
        }
        Ok(paths)
    }

    /// Oldest first.
    fn stash_entries(&self) -> Result<Vec<Sha>> {
        let log = files::read_text(&self.note(SAVED).join(ENTRIES))?.unwrap_or_default();
        Ok(log.lines().filter_map(|line| line.split(' ').nth(1)?.parse().ok()).collect())
    }

    fn save_private(&self, folder: &str, is_wanted: impl Fn(&Path) -> bool) -> Result<()> {
        let private = self.private_git();
        let mut paths = Vec::new();
        files::walk(&private.join(folder), &mut |path, metadata| {
            if metadata.is_file() && fs::File::open(path).is_ok() {
                paths.extend(path.strip_prefix(&private).map(Path::to_owned));
            }
        });

        // The folder itself may have become a file.
        paths.retain(|path| path != Path::new(folder) && is_wanted(path));
        paths.iter().try_for_each(|path| files::copy(&private.join(path), &self.note(SAVED).join(path)))
    }
}
