//! Reads a worktree's files into a git tree.
//!
//! This uses plumbing, because `git add` would run git inside a nested repository, under settings that the agent wrote.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{NO_OUTPUTS, UNDISTURBED, Worktree};
use crate::host::files;
use crate::model::{Result, Sha};
use crate::rules::diff::side_effects::{folder_patterns, ignore_pattern};

/// Patterns for what setup and the checks leave behind.
const LEFT_BEHIND: &str = "left-behind";
/// The untracked git repositories that the last snapshot skipped.
const NESTED: &str = "nested";

impl Worktree {
    /// A tree of the current files, without the ignored and the copied ones.
    pub fn snapshot(&self) -> Result<Sha> {
        if self.is_undisturbed()
            && let Some(tree) = self.indexed_tree()?
        {
            return Ok(tree);
        }
        let tree = self.read_files().or_else(|_| {
            self.make_readable();
            self.read_files()
        })?;
        files::write(&self.note(UNDISTURBED), "")?;
        Ok(tree)
    }

    fn is_undisturbed(&self) -> bool {
        self.announced && self.note(UNDISTURBED).exists()
    }

    /// Like comparing a snapshot with `tree`, but writes no build output to the user's repository. An untracked
    /// repository counts as a difference.
    pub fn matches(&self, tree: &Sha) -> Result<bool> {
        if self.indexed_tree()?.as_ref() != Some(tree) {
            return Ok(false);
        }
        if !self.is_undisturbed() {
            if !self.differing()?.is_empty() {
                return Ok(false);
            }
            files::write(&self.note(UNDISTURBED), "")?;
        }
        Ok(self.nested_repositories()?.is_empty())
    }

    /// Every untracked file and folder, ignored or not. A folder stands for all that it holds.
    pub fn outputs(&self) -> Result<Vec<String>> {
        let known = if self.announced { files::read_text(&self.note(UNDISTURBED))? } else { None };
        if known.as_deref() == Some(NO_OUTPUTS) {
            return Ok(Vec::new());
        }

        let paths = self.list(&["--others", "--directory"])?;
        if paths.is_empty() && known.is_some() {
            files::write(&self.note(UNDISTURBED), NO_OUTPUTS)?;
        }
        Ok(paths.iter().filter_map(|path| path.to_str()).map(String::from).collect())
    }

    /// `.gitignore` patterns for the new files that a snapshot would include, sorted.
    pub fn untracked(&self) -> Result<Vec<String>> {
        let mut patterns = Vec::new();
        for path in self.list_unignored(&["--others", "--directory", "--no-empty-directory"])? {
            let name = path.to_string_lossy();
            let mut files = Vec::new();
            files::walk(&self.path.join(&path), &mut |file, metadata| {
                if !metadata.is_dir() {
                    files.extend(file.file_name().map(|name| name.to_string_lossy().into()));
                }
            });
            patterns.extend(if name.ends_with('/') {
                folder_patterns(&name, &files)
            } else {
                vec![ignore_pattern(&name)]
            });
        }
        patterns.sort();
        patterns.dedup();
        Ok(patterns)
    }

    /// Keeps untracked files that match on disk, and out of every later snapshot. `head` is the tree that is checked out.
    pub fn ignore(&self, patterns: &[String], head: &Sha) -> Result<()> {
        let known = files::read_text(&self.note(LEFT_BEHIND))?.unwrap_or_default();
        let patterns = patterns.iter().map(|pattern| format!("{pattern}\n"));
        let known_lines: std::collections::HashSet<&str> = known.split_inclusive('\n').collect();
        let new: String = patterns.filter(|line| !known_lines.contains(line.as_str())).collect();
        if new.is_empty() {
            return Ok(());
        }
        self.forget_snapshot(head)?;
        files::write(&self.note(LEFT_BEHIND), known.clone() + &new)
    }

    /// Makes the next snapshot start from `head`, the tree that is checked out. The files stay as they are.
    pub fn forget_snapshot(&self, head: &Sha) -> Result<()> {
        self.disturb()?;
        if self.indexed_tree()?.as_ref() != Some(head) {
            files::remove(&self.note("tree"))?;
            self.git.run(&["read-tree", "--reset", head.as_str()])?;
        }
        Ok(())
    }

    /// The patterns that were passed to `ignore`.
    pub fn left_behind(&self) -> Result<Vec<String>> {
        let listed = files::read_text(&self.note(LEFT_BEHIND))?.unwrap_or_default();
        Ok(listed.lines().map(String::from).collect())
    }

    pub(super) fn ignore_patterns(&self) -> Result<Vec<String>> {
        Ok([self.ignored.clone(), self.left_behind()?].concat())
    }

    /// The untracked repositories that the last snapshot left out, each with a slash.
    fn nested_repositories(&self) -> Result<Vec<String>> {
        let listed = files::read_text(&self.note(NESTED))?.unwrap_or_default();
        Ok(listed.split_terminator('\0').map(String::from).collect())
    }

    /// A snapshot that also includes folders where `git init` was run, as plain files, and new submodules.
    pub(super) fn snapshot_with_nested(&self) -> Result<Sha> {
        loop {
            let tree = self.snapshot()?;
            let mut nested = self.nested_repositories()?;
            nested.retain(|folder| self.path.join(folder).join(".git").symlink_metadata().is_ok());
            if nested.is_empty() {
                return Ok(tree);
            }
            self.disturb()?;
            let submodules = files::read_text(&self.path.join(".gitmodules")).ok().flatten().unwrap_or_default();
            for folder in nested.iter().map(|folder| folder.trim_end_matches('/')) {
                if submodules.lines().any(|line| line.trim() == format!("path = {folder}")) {
                    files::remove(&self.note("tree"))?;
                    self.git.run(&["update-index", "--add", "--", folder])?;
                } else {
                    files::remove(&self.path.join(folder).join(".git"))?;
                }
            }
        }
    }

    fn indexed_tree(&self) -> Result<Option<Sha>> {
        Ok(files::read_text(&self.note("tree"))?.and_then(|tree| tree.parse().ok()))
    }

    fn read_files(&self) -> Result<Sha> {
        let mut paths = self.differing()?;
        if paths.is_empty()
            && let Some(tree) = self.indexed_tree()?
        {
            return Ok(tree);
        }
        // In reverse, so that a deleted path leaves the index before a new one takes its name.
        paths.reverse();
        files::remove(&self.note("tree"))?;
        // Git refuses to look at a named pipe, or at a path whose folder has become a link.
        let is_special = |found: fs::Metadata| !found.is_file() && !found.is_dir() && !found.is_symlink();
        let (gone, changed): (Vec<PathBuf>, Vec<PathBuf>) = paths.into_iter().partition(|path| {
            self.is_behind_link(path) || self.path.join(path).symlink_metadata().is_ok_and(is_special)
        });
        if !gone.is_empty() {
            self.git.feed(&["update-index", "--force-remove", "-z", "--stdin"], &joined(&gone))?;
        }
        self.git.feed(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &joined(&changed))?;
        let tree: Sha = self.git.run(&["write-tree"])?.parse()?;
        files::write(&self.note("tree"), tree.as_str())?;
        Ok(tree)
    }

    pub(super) fn is_behind_link(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|folder| folder != "" && self.path.join(folder).is_symlink())
    }

    /// The files that differ from the index, new ones first.
    fn differing(&self) -> Result<Vec<PathBuf>> {
        let mut new = Vec::new();
        let mut modified = Vec::new();
        let mut nested = Vec::new();
        for entry in self.list_unignored(&["-t", "--modified", "--others"])? {
            match entry.as_os_str().as_bytes() {
                [b'?', _, path @ ..] if path.ends_with(b"/") => nested.extend([path, b"\0"].concat()),
                [b'?', _, path @ ..] => new.push(PathBuf::from(OsStr::from_bytes(path))),
                [_, _, path @ ..] => modified.push(PathBuf::from(OsStr::from_bytes(path))),
                _ => {}
            }
        }
        files::write(&self.note(NESTED), nested)?;
        new.extend(self.really_edited(modified)?);
        new.retain(|path| !self.is_copy(path));
        Ok(new)
    }

    /// Git also lists an untouched file that its attributes would now store differently, such as one with CRLF.
    fn really_edited(&self, mut modified: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        if !modified.is_empty() {
            let pristine = self.note("pristine");
            files::remove(&pristine)?;
            let prefix = format!("--prefix={}/", pristine.display());
            self.git.attempt(&["checkout-index", "--quiet", &prefix, "-z", "--stdin"], &joined(&modified))?;
            modified
                .retain(|path| self.is_behind_link(path) || !is_same_file(&self.path.join(path), &pristine.join(path)));
            files::remove(&pristine)?;
        }
        Ok(modified)
    }

    pub(super) fn is_copy(&self, path: &Path) -> bool {
        self.copies.iter().any(|copy| path.starts_with(copy))
    }

    pub(super) fn list_unignored(&self, options: &[&str]) -> Result<Vec<PathBuf>> {
        let left_behind = self.note(LEFT_BEHIND);
        let from_file = left_behind.exists().then(|| format!("--exclude-from={}", left_behind.display()));
        let copies: Vec<String> = self.copies.iter().map(|copy| ignore_pattern(&copy.to_string_lossy())).collect();
        let mut arguments = [options, &["--exclude-standard"]].concat();
        arguments.extend(self.ignored.iter().chain(&copies).flat_map(|pattern| ["--exclude", pattern]));
        arguments.extend(from_file.as_deref());
        self.list(&arguments)
    }

    /// `git ls-files`, without the copied files.
    pub(super) fn list(&self, options: &[&str]) -> Result<Vec<PathBuf>> {
        let list = || self.git.feed(&[&["ls-files", "-z"], options].concat(), b"");
        let mut output = list()?;
        // Git only warns about a folder that it cannot open.
        if output.stderr.contains("Permission denied") {
            self.make_readable();
            output = list()?;
        }
        let paths = output.stdout.split(|byte| *byte == 0).filter(|path| !path.is_empty());
        Ok(paths.map(|path| PathBuf::from(OsStr::from_bytes(path))).filter(|path| !self.is_copy(path)).collect())
    }

    /// Git stores no permission but "executable", so this changes nothing that could be committed.
    pub(super) fn make_readable(&self) {
        files::walk(&self.path, &mut |path, metadata| {
            let mode = metadata.permissions().mode();
            let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
            if !metadata.is_symlink() && mode & needed != needed {
                let _ = fs::set_permissions(path, fs::Permissions::from_mode(mode | needed));
            }
        });
    }
}

pub(super) fn joined(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().map(|path| path.as_os_str().as_bytes()).collect::<Vec<_>>().join(&0)
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let shape = |path: &Path| {
        let metadata = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
        Some((metadata.len(), metadata.permissions().mode() & 0o100))
    };
    let bytes = |path| File::open(path).map(|file| BufReader::new(file).bytes().map_while(Result::ok));
    shape(one).is_some()
        && shape(one) == shape(other)
        && bytes(one).and_then(|one| Ok(one.eq(bytes(other)?))).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::Git;
    use crate::host::survivors::Mark;
    use crate::model::Commit;

    #[test]
    fn no_outputs_are_remembered_only_until_the_files_may_change() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let git = Git::in_folder(root).unwrap().with("GIT_DIR", root);
        git.run(&["init", "--quiet", "--bare"]).unwrap();
        let tree: Sha = git.run(&["mktree"]).unwrap().parse().unwrap();
        let commit = Commit { sha: tree.clone(), tree };
        let worktree = Worktree::at(root.join("notes"), root.join("files"), &git, root, &Mark::of_folder(root), &[]);
        let worktree = worktree.ignoring(&["*.log".into()]).with_changes_announced();
        worktree.create(&commit, "main", &commit.sha, root).unwrap();
        assert!(worktree.outputs().unwrap().is_empty());

        worktree.disturb().unwrap();
        assert!(worktree.outputs().unwrap().is_empty());
        files::write(&worktree.path.join("run.log"), "").unwrap();
        assert!(worktree.matches(&commit.tree).unwrap());
        assert_eq!(worktree.outputs().unwrap(), ["run.log"]);
        assert_eq!(worktree.outputs().unwrap(), ["run.log"]);
    }
}
