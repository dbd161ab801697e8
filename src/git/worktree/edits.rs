//! Tells what a builder did during its call from what the worktree held already.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Worktree;
use super::snapshot::joined;
use crate::host::{files, mirror};
use crate::model::{Exit, Result, Sha};

const INVENTORY: &str = "inventory.json";
const LEFT_OUT: &str = "left-out";
const SUBMODULE: &str = "160000";

/// One version of one file. It stays the same when the file or its folder moves, and changes when it is written.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Identity(u64, u64, i64, i64);

impl Identity {
    fn of(file: &fs::Metadata) -> Self {
        Self(file.ino(), file.len(), file.mtime(), file.mtime_nsec())
    }
}

/// The files before a call.
#[derive(Default, Serialize, Deserialize)]
struct Inventory {
    /// Those that are neither tracked nor an earlier call's work.
    foreign: HashSet<Identity>,
    /// Every path that differs from a tracked one only in letter case, or that is inside a submodule.
    watched: BTreeSet<String>,
}

/// By path, the mode that git has for it.
type Modes = BTreeMap<PathBuf, String>;

impl Worktree {
    /// Call this before a builder's call, when the tracked files are at `head`.
    pub fn take_inventory(&self, head: &Sha) -> Result<()> {
        let tracked = self.modes_of(head)?;
        let spellings = spellings(&tracked);
        let own: HashSet<PathBuf> = self.left_out()?.unwrap_or_default().into_iter().collect();

        let mut inventory = Inventory::default();
        for (path, identity) in self.all_files() {
            if tracked.contains_key(&path) || own.contains(&path) {
                continue;
            }
            inventory.foreign.insert(identity);
            if submodule_of(&tracked, &path).is_some() || spellings.contains_key(&lower_case(&path)) {
                inventory.watched.insert(path.to_string_lossy().into());
            }
        }
        files::write(&self.note(INVENTORY), serde_json::to_vec(&inventory)?)
    }

    /// The tree of `head` with the builder's edits. Whatever else it wrote is noted for `left_out`.
    pub fn builders_tree(&self, head: &Sha) -> Result<Sha> {
        let before: Inventory = files::read_json(&self.note(INVENTORY)).ok().flatten().unwrap_or_default();
        let tracked = self.modes_of(head)?;
        let staged = self.staged(head)?.unwrap_or_else(|| tracked.clone());
        let now = self.all_files();
        let is_foreign = |path: &Path| now.get(path).is_some_and(|identity| before.foreign.contains(identity));
        let untracked: Vec<&PathBuf> = now.keys().filter(|path| !tracked.contains_key(*path)).collect();
        self.disturb()?;

        // The builder may have moved an old install, or the `.gitignore` that covered it.
        if untracked.iter().any(|path| is_foreign(path)) {
            let mut uncovered = self.list_unignored(&["--others"])?;
            uncovered.retain(|path| is_foreign(path) && !staged.contains_key(path));
            self.delete(&uncovered)?;
        }
        self.follow_letter_case(&untracked, &tracked, &now, &before)?;
        self.follow_index(&staged, &tracked, &now)?;
        let tree = self.snapshot_with_nested()?;

        let committed = self.modes_of(&tree)?;
        let mut left_out: BTreeSet<PathBuf> = BTreeSet::new();
        let written = untracked.into_iter().filter(|path| !is_foreign(path) && !committed.contains_key(*path));
        left_out.extend(written.cloned());
        let deleted = before.watched.iter().map(PathBuf::from).filter(|path| !now.contains_key(path));
        left_out.extend(deleted.filter(|path| submodule_of(&committed, path).is_some()));
        self.note_left_out(left_out, head, &tree, &committed)?;
        Ok(tree)
    }

    /// The files that builders wrote here, and that no commit took. None if no builder has worked in this worktree.
    pub fn left_out(&self) -> Result<Option<Vec<PathBuf>>> {
        let note = self.note(LEFT_OUT);
        Ok(files::if_present(fs::read(&note), &note)?.map(|listed| split(&listed)))
    }

    pub fn set_left_out(&self, paths: &[PathBuf]) -> Result<()> {
        files::write(&self.note(LEFT_OUT), joined(paths))
    }

    pub fn submodules(&self) -> Result<Vec<PathBuf>> {
        let tracked = modes(&self.git.feed(&["ls-files", "-z", "--stage"], b"")?.stdout);
        Ok(tracked.into_iter().filter(|(_, mode)| mode == SUBMODULE).map(|(path, _)| path).collect())
    }

    fn note_left_out(&self, mut paths: BTreeSet<PathBuf>, head: &Sha, tree: &Sha, committed: &Modes) -> Result<()> {
        // Checking out another commit in a submodule rewrites its files, and the tree has that commit.
        if paths.iter().any(|path| submodule_of(committed, path).is_some()) {
            let changed: Vec<PathBuf> =
                self.git.differences(head, tree)?.into_iter().map(|it| it.path.into()).collect();
            paths.retain(|path| {
                submodule_of(committed, path).is_none_or(|folder| !changed.iter().any(|it| it == folder))
            });
        }
        if !paths.is_empty() {
            let never_committed = self.never_committed()?;
            // Maven does not mark its folder, but nobody writes a file there to deliver it.
            let is_built = |folder: &Path| self.is_cache(folder) || folder == "target";
            let mut is_cache: HashMap<PathBuf, bool> = HashMap::new();
            let mut is_in_cache = |path: &Path| {
                let mut folders = path.ancestors().skip(1).filter(|folder| *folder != "");
                folders.any(|folder| *is_cache.entry(folder.into()).or_insert_with(|| is_built(folder)))
            };
            paths.retain(|path| !self.is_copy(path) && !never_committed.contains(path) && !is_in_cache(path));
        }
        self.set_left_out(&Vec::from_iter(paths))
    }

    /// The untracked files that the repository's own rules do not ignore.
    pub fn not_ignored_by_repository(&self) -> Result<HashSet<PathBuf>> {
        Ok(self.list(&["--others", "--exclude-standard"])?.into_iter().collect())
    }

    /// The untracked files that `workspace.ignore` matches.
    fn never_committed(&self) -> Result<HashSet<PathBuf>> {
        if self.ignored.is_empty() {
            return Ok(HashSet::new());
        }
        let mut options = vec!["--others", "--ignored"];
        options.extend(self.ignored.iter().flat_map(|pattern| ["--exclude", pattern]));
        Ok(self.list(&options)?.into_iter().collect())
    }

    /// Where the disk ignores letter case, git finds a renamed file under its old name and sees no change.
    fn follow_letter_case(
        &self,
        untracked: &[&PathBuf],
        tracked: &Modes,
        now: &BTreeMap<PathBuf, Identity>,
        before: &Inventory,
    ) -> Result<()> {
        let spellings = spellings(tracked);
        let git = self.git.configured(&[("core.ignoreCase".into(), "false".into())]);
        for new in untracked.iter().filter(|path| !before.watched.contains(&*path.to_string_lossy())) {
            let Some(old) = spellings.get(&lower_case(new)).filter(|old| !now.contains_key(**old)) else { continue };
            files::remove(&self.note("tree"))?;
            git.feed(&["update-index", "--force-remove", "-z", "--stdin"], old.as_os_str().as_bytes())?;
            git.feed(&["update-index", "--add", "--replace", "-z", "--stdin"], new.as_os_str().as_bytes())?;
        }
        Ok(())
    }

    /// Does what the builder asked of its own index, and the files alone do not show: `git add -f`,
    /// `git update-index --chmod` and `git rm --cached`.
    fn follow_index(&self, staged: &Modes, tracked: &Modes, now: &BTreeMap<PathBuf, Identity>) -> Result<()> {
        let mut added = Vec::new();
        for (path, mode) in staged.iter().filter(|(path, _)| now.contains_key(*path)) {
            match tracked.get(path) {
                Some(old) if old == mode => {}
                Some(_) => self.set_mode(path, mode)?,
                None if self.is_copy(path) => {}
                None => added.push(path.clone()),
            }
        }
        if !added.is_empty() {
            let never_committed = self.never_committed()?;
            added.retain(|path| !never_committed.contains(path));
            files::remove(&self.note("tree"))?;
            self.git.feed(&["update-index", "--add", "--replace", "-z", "--stdin"], &joined(&added))?;
        }

        let is_unstaged = |path: &PathBuf| !staged.contains_key(path) && now.contains_key(path);
        if tracked.keys().any(is_unstaged) {
            // One that is not ignored would come straight back with `git add`.
            let mut ignored = self.list(&["--cached", "--ignored", "--exclude-standard"])?;
            ignored.retain(|path| tracked.contains_key(path) && is_unstaged(path));
            self.delete(&ignored)?;
        }
        Ok(())
    }

    fn set_mode(&self, path: &Path, mode: &str) -> Result<()> {
        let path = self.path.join(path);
        let bits = match mode {
            "100755" => 0o755,
            "100644" => 0o644,
            _ => return Ok(()),
        };
        if !path.is_symlink() {
            fs::set_permissions(path, fs::Permissions::from_mode(bits))?;
        }
        Ok(())
    }

    /// The builder's index. None if it is gone, damaged, or still the copy of `head` that it was given. Only its list is
    /// read, under dispatch's own settings.
    fn staged(&self, head: &Sha) -> Result<Option<Modes>> {
        let index = self.private_git().join("index");
        if !index.symlink_metadata().is_ok_and(|file| file.is_file()) {
            return Ok(None);
        }
        let is_at_head = files::read_text(&self.note("tree"))?.as_deref() == Some(head.as_str());
        if is_at_head && mirror::is_same(&index, &self.note("index")) {
            return Ok(None);
        }

        let listed = self.git.clone().with("GIT_INDEX_FILE", index).attempt(&["ls-files", "-z", "--stage"], b"")?;
        Ok((listed.exit == Exit::SUCCESS).then(|| modes(&listed.stdout)))
    }

    fn modes_of(&self, tree: &Sha) -> Result<Modes> {
        Ok(modes(&self.git.listing(tree)?))
    }

    /// Every file and link, except git's own.
    fn all_files(&self) -> BTreeMap<PathBuf, Identity> {
        let mut found = BTreeMap::new();
        files::walk(&self.path, &mut |path, metadata| {
            let Ok(path) = path.strip_prefix(&self.path) else { return };
            if (metadata.is_file() || metadata.is_symlink()) && path.iter().all(|part| part != ".git") {
                found.insert(path.to_owned(), Identity::of(metadata));
            }
        });
        found
    }
}

/// Reads the output of `ls-tree` or `ls-files --stage`.
fn modes(listed: &[u8]) -> Modes {
    let entry = |entry: &[u8]| {
        let tab = entry.iter().position(|byte| *byte == b'\t')?;
        let mode = String::from_utf8_lossy(entry.get(..SUBMODULE.len())?).into_owned();
        Some((PathBuf::from(OsStr::from_bytes(&entry[tab + 1..])), mode))
    };
    listed.split(|byte| *byte == 0).filter_map(entry).collect()
}

fn split(listed: &[u8]) -> Vec<PathBuf> {
    let paths = listed.split(|byte| *byte == 0).filter(|path| !path.is_empty());
    paths.map(|path| PathBuf::from(OsStr::from_bytes(path))).collect()
}

fn submodule_of<'a>(tree: &Modes, path: &'a Path) -> Option<&'a Path> {
    path.ancestors().find(|folder| tree.get(*folder).is_some_and(|mode| mode == SUBMODULE))
}

fn lower_case(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
}

/// Each tracked path, by its form in lower case.
fn spellings(tracked: &Modes) -> HashMap<String, &PathBuf> {
    tracked.keys().map(|path| (lower_case(path), path)).collect()
}
