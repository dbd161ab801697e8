//! A detached checkout that untrusted code may change freely.
//!
//! It is not registered with the user's repository. dispatch works on it through the user's git folder and a separate
//! index. Code that runs inside sees a throwaway git folder, which borrows the user's objects and is recreated after
//! each run. So a commit, branch or setting made inside has no effect outside.

mod agent_view;
mod edits;
mod merge;
mod overlay;
mod private;
mod saved;
mod setup;
mod snapshot;
mod stash;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

pub use merge::Merged;
use setup::SETUP_EDITED_FILES;

use super::Git;
use crate::host::survivors::Mark;
use crate::host::{files, log};
use crate::model::{Commit, Result, Sha, bail};

/// Present while the files are known to be those of the index, apart from ignored ones.
const UNDISTURBED: &str = "undisturbed";
/// What that note says if there are no ignored ones either.
const NO_OUTPUTS: &str = "no outputs";

#[derive(Clone)]
pub struct Worktree {
    pub path: PathBuf,
    /// Holds its index, its private git folder and its notes.
    folder: PathBuf,
    repository: PathBuf,
    git: Git,
    /// Files from the user's checkout, which are never committed.
    copies: Vec<PathBuf>,
    /// Patterns that count as if `.gitignore` had them.
    ignored: Vec<String>,
    /// Whether the caller promises to call `disturb` before the files may change.
    announced: bool,
}

impl Worktree {
    /// The files go to `path`, which is usually inside `folder`.
    pub fn at(folder: PathBuf, path: PathBuf, git: &Git, repository: &Path, mark: &Mark, copies: &[String]) -> Self {
        let git = git.on_worktree(&path, &folder.join("index"), mark);
        let copies =
            copies.iter().map(|copy| Path::new(copy).components().filter(|part| *part != Component::CurDir).collect());
        let repository = repository.into();
        let copies = copies.collect();
        Self { path, folder, repository, git, copies, ignored: Vec::new(), announced: false }
    }

    pub fn ignoring(self, patterns: &[String]) -> Self {
        // Finder writes one into any folder that it shows.
        let patterns = patterns.iter().map(|pattern| pattern.trim()).chain([".DS_Store"]);
        Self { ignored: patterns.map(String::from).collect(), ..self }
    }

    /// The caller promises to call `disturb` before the files may change. Until then, a snapshot need not read them.
    pub fn with_changes_announced(self) -> Self {
        Self { announced: true, ..self }
    }

    /// See [`Git::keeping_answers_in`].
    pub fn keeping_answers_in(self, folder: PathBuf) -> Self {
        Self { git: self.git.keeping_answers_in(folder), ..self }
    }

    pub fn disturb(&self) -> Result<()> {
        files::remove(&self.note(UNDISTURBED))
    }

    /// The path of a file that lasts as long as this worktree does.
    pub fn note(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// A folder that `create` and `load` leave alone, since writing its files again would take long. Whoever uses it has
    /// to check what it holds.
    pub fn tools(&self) -> PathBuf {
        self.note("reporters")
    }

    pub fn exists(&self) -> bool {
        // A power cut can leave the index empty, which git refuses to read.
        let has_index = self.note("index").metadata().is_ok_and(|index| index.len() > 0);
        let is_here = fs::read(self.note("created")).is_ok_and(|place| place == self.place());
        self.path.is_dir() && is_here && has_index
    }

    /// Inside the worktree, the branch `base` points at `base_commit`.
    pub fn create(&self, commit: &Commit, base: &str, base_commit: &Sha, checkout: &Path) -> Result<()> {
        // The folder itself stays, since a running stage may have it as its working directory.
        files::remove(&self.note("created"))?;
        let kept = is_folder(&self.path).then_some(&self.path);
        let inside = kept.map(|path| files::list(path)).transpose()?.unwrap_or_default();
        let is_old = |note: &PathBuf| Some(note) != kept && *note != self.tools();
        let mut old = files::list(&self.folder)?.into_iter().filter(is_old).chain(inside);
        old.try_for_each(|path| files::remove(&path))?;
        [&self.folder, &self.path].into_iter().try_for_each(|folder| files::private_folder(folder))?;
        self.git.run(&["read-tree", "--reset", "-u", commit.tree.as_str()])?;
        self.copy_in(checkout)?;
        self.furnish(commit, base, base_commit)?;
        files::write(&self.note(UNDISTURBED), if self.copies.is_empty() { NO_OUTPUTS } else { "" })
    }

    fn copy_in(&self, checkout: &Path) -> Result<()> {
        for copy in self.copies.iter().filter(|copy| checkout.join(copy).exists()) {
            // The commit may have a symlink in this path, which would send the copy outside the worktree.
            if copy.ancestors().any(|part| self.path.join(part).is_symlink()) {
                bail!("cannot copy {} into the worktree: part of that path is a symbolic link there", copy.display());
            }
            files::copy(&checkout.join(copy), &self.path.join(copy))?;
        }
        Ok(())
    }

    /// Adds the git folder and the notes, once the files are there.
    fn furnish(&self, commit: &Commit, base: &str, base_commit: &Sha) -> Result<()> {
        files::write(&self.note("tree"), commit.tree.as_str())?;
        // Tools that work out a version need the tags.
        let list = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"];
        let tags = self.git.once_a_tick(&list, || Ok(self.git.feed(&list, b"")?.stdout))?;
        files::write(&self.note("tags"), tags)?;
        self.set_base(base, base_commit)?;
        self.present(&commit.sha)?;
        files::write(&self.note("created"), self.place())
    }

    /// Tells the worktree from one that an earlier `workspace.folder` left.
    fn place(&self) -> &[u8] {
        if self.path.starts_with(&self.folder) { b"" } else { self.path.as_os_str().as_bytes() }
    }

    pub fn set_base(&self, base: &str, commit: &Sha) -> Result<()> {
        let references = format!("{commit} refs/heads/{base}\n{commit} refs/remotes/origin/{base}\n");
        files::write(&self.note("branches"), references)
    }

    pub fn remove(&self) -> Result<()> {
        files::remove(&self.note("created"))?;
        files::remove(&self.path)?;
        files::remove(&self.folder)
    }

    /// Removes the index lock after a kill. None of our processes is left, so the lock is stale.
    pub fn unlock(&self) -> Result<()> {
        files::remove(&self.note("index.lock"))
    }

    /// Whether the files are this commit's, plus edits. False if a kill interrupted a restore or a merge, or came
    /// before the journal recorded it. Committing the edits keeps it true, in case the journal loses that commit.
    pub fn stands_on(&self, commit: &Sha) -> bool {
        self.head_note(commit).exists()
    }

    /// One exists for each commit passed to `present` since git last changed the files.
    fn head_note(&self, commit: &Sha) -> PathBuf {
        self.note("heads").join(commit.as_str())
    }

    /// Resets the files to `commit`, and deletes every other file that is not ignored. Nothing of theirs is stored.
    pub fn restore(&self, commit: &Commit) -> Result<()> {
        if !self.matches(&commit.tree)? {
            self.reset_to(&commit.tree)?;
            // Only now, since the commit's own `.gitignore` decides what stays.
            self.delete(&self.list_unignored(&["--others"])?)?;
            files::write(&self.note("tree"), commit.tree.as_str())?;
        }
        self.present(&commit.sha)
    }

    /// Also deletes the folders that this leaves empty.
    fn delete(&self, paths: &[PathBuf]) -> Result<()> {
        for path in paths {
            files::remove(&self.path.join(path.components().as_path()))?;
            for folder in path.ancestors().skip(1).filter(|folder| *folder != "") {
                if fs::remove_dir(self.path.join(folder)).is_err() {
                    break;
                }
            }
        }
        Ok(())
    }

    fn reset_to(&self, tree: &Sha) -> Result<()> {
        self.forget_files()?;
        let reset = || self.git.run(&["read-tree", "--reset", "-u", tree.as_str()]);
        if reset().is_err() {
            self.make_readable();
            reset()?;
        }
        // Git leaves a submodule at its old commit, which would then look like an edit. Setup checks it out again.
        if self.path.join(".gitmodules").exists() {
            for path in
                self.list(&["--modified"])?.iter().map(|path| self.path.join(path)).filter(|path| is_folder(path))
            {
                self.forget_setup()?;
                files::list(&path)?.iter().try_for_each(|entry| files::remove(entry))?;
            }
        }
        Ok(())
    }

    /// Call this before git changes the files.
    fn forget_files(&self) -> Result<()> {
        if self.note(SETUP_EDITED_FILES).exists() {
            self.forget_setup()?;
        }
        self.disturb()?;
        files::remove(&self.note("heads"))?;
        files::remove(&self.note("tree"))
    }

    /// The free bytes on its disk.
    pub fn room(&self) -> Result<u64> {
        Ok(log::room(&fs::File::open(&self.folder)?))
    }

    /// Whether the disk is full, and this worktree uses most of the `room` that was free before.
    pub fn has_filled_disk(&self, room: u64) -> bool {
        let mut bytes = 0;
        if fs::File::open(&self.folder).is_ok_and(|folder| log::require_room(&folder).is_err()) {
            files::walk(&self.path, &mut |_, metadata| bytes += metadata.blocks() * 512);
        }
        bytes > room.max(log::LEAST_ROOM) / 2
    }
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}
