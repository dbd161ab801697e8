//! Saves all of a worktree's files, ignored ones too, and later puts exactly those back.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Worktree;
use crate::host::files;
use crate::host::mirror::{ChangeTime, mirror};
use crate::model::{Commit, Result, Sha};

/// Written when the files equal the saved ones. Whatever has changed since is not trusted.
const MIRRORED: &str = "mirrored";
/// Present from a `load` until setup has run on what it brought.
const LOADED: &str = "loaded";

impl Worktree {
    pub fn saved_files(folder: &Path) -> PathBuf {
        folder.join("clean")
    }

    /// Adds the folders that tools have marked as their caches to what `save` stored.
    pub fn save_caches(&self, to: &Path) -> Result<()> {
        for folder in self.outputs()?.iter().filter_map(|path| path.strip_suffix('/')).map(Path::new) {
            let saved = Self::saved_files(to).join(folder);
            if self.is_cache(folder) && saved.parent().is_some_and(Path::is_dir) {
                mirror(&self.path.join(folder), &saved, ChangeTime::NEVER)?;
            }
        }
        Ok(())
    }

    /// A tool that keeps a cache knows when that is out of date. Python and Maven are older than the usual mark.
    pub(super) fn is_cache(&self, folder: &Path) -> bool {
        self.path.join(folder).join("CACHEDIR.TAG").is_file()
            || folder.ends_with("__pycache__")
            || folder == Path::new("target")
    }

    pub fn save(&self, to: &Path) -> Result<()> {
        self.make_readable();
        mirror(&self.path, &Self::saved_files(to), ChangeTime::NEVER)?;
        // Setup keeps submodules there.
        mirror(&self.private_git(), &to.join("git"), ChangeTime::NEVER)?;
        files::write(&self.note(MIRRORED), "")
    }

    /// Like `create`, but starts from files that were saved at the tree `saved`. They must have been saved from this
    /// path, since installed tools often record where they are.
    pub fn load(&self, (from, saved): (&Path, &Sha), commit: &Commit, base: (&str, &Sha)) -> Result<()> {
        let stamp = self.note(MIRRORED).metadata().ok();
        if stamp.is_none() || !self.exists() {
            self.remove()?;
        }
        files::remove(&self.note("created"))?;
        let is_kept = |note: &Path| note == self.path || note == self.private_git() || note == self.note("index");
        for note in files::list(&self.folder)?.iter().filter(|note| !is_kept(note)) {
            files::remove(note)?;
        }

        let trusted_until = stamp.as_ref().map_or(ChangeTime::NEVER, ChangeTime::of);
        mirror(&Self::saved_files(from), &self.path, trusted_until)?;
        mirror(&from.join("git"), &self.private_git(), trusted_until)?;
        files::write(&self.note(MIRRORED), "")?;
        files::write(&self.note(LOADED), "")?;

        // So that git rewrites only the files that differ, and build tools redo only those.
        self.git.run(&["read-tree", "--reset", saved.as_str()])?;
        self.git.attempt(&["update-index", "-q", "--refresh"], b"")?;
        self.reset_to(&commit.tree)?;
        self.furnish(commit, base.0, base.1)
    }

    /// Whether the files came from `load`. Says so only once.
    pub fn take_loaded(&self) -> Result<bool> {
        let was_loaded = self.note(LOADED).exists();
        files::remove(&self.note(LOADED))?;
        Ok(was_loaded)
    }

    /// Deletes untracked files and folders, by their paths from `outputs`.
    pub fn remove_outputs(&self, paths: &[String]) -> Result<()> {
        let paths: HashSet<&String> = paths.iter().collect();
        for path in self.outputs()?.iter().filter(|path| paths.contains(path)) {
            files::remove(&self.path.join(path.trim_end_matches('/')))?;
        }
        Ok(())
    }
}
