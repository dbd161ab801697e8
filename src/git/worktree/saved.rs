//! Saves all of a worktree's files, ignored ones too, and later puts exactly those back. Knows which of
//! them another tree may inherit.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Worktree;
use crate::host::files;
use crate::host::mirror::{ChangeTime, mirror};
use crate::model::{Commit, Result, Sha};
use crate::rules::diff::side_effects::{Reuse, reuse};

/// Written when the files equal the saved ones. Whatever has changed since is not trusted.
const MIRRORED: &str = "mirrored";
/// Present from a `load` until setup has run on what it brought.
const LOADED: &str = "loaded";

/// Where the package managers of JavaScript and Ruby install.
const INSTALL_FOLDERS: &[&str] = &["node_modules", ".yarn", ".yarn/cache", ".yarn/unplugged", "vendor/bundle"];
/// What an install under any name holds: a virtual environment, Conda's, Composer's or Bundler's.
const INSTALL_MARKS: &[&str] = &["pyvenv.cfg", "conda-meta", "composer/installed.json", "bundle/ruby"];

impl Worktree {
    pub fn saved_files(folder: &Path) -> PathBuf {
        folder.join("clean")
    }

    /// Adds the folders that tools have marked as their caches to what `save` stored. Says whether there was any.
    pub fn save_caches(&self, to: &Path) -> Result<bool> {
        let mut has_caches = false;
        for folder in self.outputs()?.iter().filter_map(|path| path.strip_suffix('/')).map(Path::new) {
            let saved = Self::saved_files(to).join(folder);
            if self.is_cache(folder) && saved.parent().is_some_and(Path::is_dir) {
                mirror(&self.path.join(folder), &saved, ChangeTime::NEVER)?;
                has_caches = true;
            }
        }
        Ok(has_caches)
    }

    /// A tool that keeps a cache knows when that is out of date. Python is older than the usual mark.
    pub(super) fn is_cache(&self, folder: &Path) -> bool {
        self.path.join(folder).join("CACHEDIR.TAG").is_file() || folder.ends_with("__pycache__")
    }

    fn is_install(&self, folder: &Path) -> bool {
        INSTALL_FOLDERS.iter().any(|name| folder.ends_with(name))
            || INSTALL_MARKS.iter().any(|mark| self.path.join(folder).join(mark).exists())
    }

    /// Deletes every untracked file but the caches and installs that `reuse` allows. Says whether there was any.
    pub fn keep_only(&self, reuse: Reuse) -> Result<bool> {
        // An install comes first, since uv also marks a virtual environment as a cache.
        let is_kept = |folder: &Path| {
            if self.is_install(folder) { reuse.installs } else { reuse.caches && self.is_cache(folder) }
        };
        let mut has_removed = false;
        for path in self.outputs()? {
            if !path.strip_suffix('/').map(Path::new).is_some_and(is_kept) {
                has_removed |= self.remove_output(Path::new(path.trim_end_matches('/')))?;
            }
        }
        Ok(has_removed)
    }

    /// Deletes the outputs that `before` lacks, apart from caches and installs.
    pub fn remove_outputs_since(&self, before: &[String]) -> Result<()> {
        let before: HashSet<&String> = before.iter().collect();
        for path in self.outputs()?.iter().filter(|path| !before.contains(path) && self.is_built(path)) {
            self.remove_output(Path::new(path.trim_end_matches('/')))?;
        }
        Ok(())
    }

    /// Whether this one of the `outputs` is neither a cache nor an install.
    pub fn is_built(&self, output: &str) -> bool {
        !output.strip_suffix('/').map(Path::new).is_some_and(|folder| self.is_cache(folder) || self.is_install(folder))
    }

    /// Call this before the tracked files change in place. Caches always stay, or each reverted hunk could cost a build.
    pub fn leave_tree(&self, from: &Sha, to: &Sha) -> Result<()> {
        if from != to {
            self.keep_only(Reuse { caches: true, ..reuse(&self.git.differences(from, to)?) })?;
        }
        Ok(())
    }

    pub fn save(&self, to: &Path) -> Result<()> {
        self.make_readable();
        mirror(&self.path, &Self::saved_files(to), ChangeTime::NEVER)?;
        mirror_fetched(&self.private_git(), &to.join("git"), ChangeTime::NEVER)?;
        mirror(&self.note("index"), &to.join("index"), ChangeTime::NEVER)?;
        files::write(&self.note(MIRRORED), "")
    }

    /// Like `create`, but starts from saved files. They must have been saved from this path, since installed tools often
    /// record where they are.
    pub fn load(&self, from: &Path, commit: &Commit, base: (&str, &Sha)) -> Result<()> {
        let stamp = self.note(MIRRORED).metadata().ok();
        let is_new = stamp.is_none() || !self.exists();
        if is_new {
            self.remove()?;
        }
        files::remove(&self.note("created"))?;
        let is_kept = |note: &Path| note == self.path || note == self.private_git() || note == self.tools();
        for note in files::list(&self.folder)?.iter().filter(|note| !is_kept(note)) {
            files::remove(note)?;
        }

        let trusted_until = stamp.as_ref().map_or(ChangeTime::NEVER, ChangeTime::of);
        mirror(&Self::saved_files(from), &self.path, trusted_until)?;
        mirror_fetched(&from.join("git"), &self.private_git(), trusted_until)?;
        files::write(&self.note(MIRRORED), "")?;
        files::write(&self.note(LOADED), "")?;

        // So that git rewrites only the files that differ, and build tools redo only those.
        mirror(&from.join("index"), &self.note("index"), ChangeTime::NEVER)?;
        if is_new {
            self.git.attempt(&["update-index", "-q", "--refresh"], b"")?;
            // In two steps, so that a kill cannot leave half an index there.
            mirror(&self.note("index"), &from.join("index.new"), ChangeTime::NEVER)?;
            std::fs::rename(from.join("index.new"), from.join("index"))?;
        }
        self.reset_to(&commit.tree)?;
        self.furnish(commit, base.0, base.1)
    }

    /// Call this before setup. If the files came from `load`, it deletes what setup has to make again, and says so once.
    pub fn take_loaded(&self) -> Result<bool> {
        let was_loaded = self.note(LOADED).exists();
        if was_loaded {
            self.keep_only(Reuse::BOTH)?;
        }
        files::remove(&self.note(LOADED))?;
        Ok(was_loaded)
    }

    /// Deletes untracked files and folders, by their paths from `outputs`.
    pub fn remove_outputs(&self, paths: &[String]) -> Result<()> {
        let paths: HashSet<&String> = paths.iter().collect();
        for path in self.outputs()?.iter().filter(|path| paths.contains(path)) {
            self.remove_output(Path::new(path.trim_end_matches('/')))?;
        }
        Ok(())
    }

    /// Spares the files of `workspace.copy`. Says whether there was anything else.
    fn remove_output(&self, path: &Path) -> Result<bool> {
        let place = self.path.join(path);
        if self.is_copy(path) {
            return Ok(false);
        }
        if !super::is_folder(&place) || !self.copies.iter().any(|copy| copy.starts_with(path)) {
            return files::remove(&place).map(|()| true);
        }

        let mut has_removed = false;
        for entry in files::list(&place)? {
            has_removed |= self.remove_output(&path.join(entry.file_name().unwrap_or_default()))?;
        }
        Ok(has_removed)
    }
}

/// The parts of a private git folder that setup fills. `present` makes the others.
fn mirror_fetched(from: &Path, to: &Path, trusted_until: ChangeTime) -> Result<()> {
    if !super::is_folder(to) {
        files::remove(to)?;
        files::private_folder(to)?;
    }
    for name in super::private::FETCHED {
        if super::is_folder(&from.join(name)) {
            mirror(&from.join(name), &to.join(name), trusted_until)?;
        } else {
            files::remove(&to.join(name))?;
        }
    }
    Ok(())
}
