//! Three-way merges of trees. Nothing here needs a worktree, and no `.gitattributes` has a say.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Git;
use crate::host::files;
use crate::model::{Exit, Result, Sha, Version, bail};
use crate::rules::diff::markers;

/// Outranks every other attribute. A merge driver could drop one side in silence, and a filter would change the bytes.
const ATTRIBUTES: &str = "* merge conflict-marker-size=7 -filter -text -ident !eol !working-tree-encoding\n";
/// The label of the first side's lines in a conflict of a replay. `prompts/fix.md` explains it.
const REWRITTEN: &str = "rewritten by a person";

pub struct Merged {
    pub tree: Sha,
    pub conflicts: Vec<String>,
    /// The conflicts that have no markers, as in a binary file or one that a side deleted. The tree has one side.
    pub unmarked: Vec<String>,
}

/// A conflicted path's index entries, as `MODE OBJECT`: the ancestor's, ours and theirs.
type Stages = [Option<String>; 3];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Merge,
    /// A person has rewritten our side, so a file that it deleted stays deleted.
    Replay,
}

impl Git {
    /// Merges two commits.
    pub fn merge(&self, ours: &Sha, theirs: &Sha) -> Result<Merged> {
        let bases = self.run(&["merge-base", "--all", ours.as_str(), theirs.as_str()])?;
        self.three_way(&Vec::from_iter(bases.lines()), ours, theirs, Kind::Merge)
    }

    /// Applies the change from `from` to `to` on top of `onto`. Each is a commit or a tree.
    pub fn replay(&self, from: &Sha, to: &Sha, onto: &Sha) -> Result<Merged> {
        self.three_way(&[from.as_str()], onto, to, Kind::Replay)
    }

    fn three_way(&self, bases: &[&str], ours: &Sha, theirs: &Sha, kind: Kind) -> Result<Merged> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path().join("files");
        let mut git = self.in_scratch_folder(&scratch.path().join("git"), &folder, ours)?;
        if kind == Kind::Replay {
            git = git.with(&format!("GITHEAD_{ours}"), REWRITTEN);
        }

        git.run(&["read-tree", ours.as_str()])?;
        let output =
            git.attempt(&[&["merge-recursive"], bases, &["--", ours.as_str(), theirs.as_str()]].concat(), b"")?;
        let mut unmerged = git.unmerged()?;
        if output.exit != Exit::SUCCESS && unmerged.is_empty() {
            bail!("git cannot merge {}: {}", theirs.short(), output.stderr);
        }
        if kind == Kind::Replay && !unmerged.is_empty() {
            self.follow_renames(&mut unmerged, bases, theirs)?;
        }
        git.stage_conflicts(&unmerged, &folder, kind)?;
        let tree: Sha = git.run(&["write-tree"])?.parse()?;

        let conflicts: Vec<String> = unmerged.keys().map(|path| String::from_utf8_lossy(path).into()).collect();
        let marked = self.with_new_markers(ours, &tree, &conflicts)?;
        let unmarked = conflicts.iter().filter(|path| !marked.contains(path)).cloned().collect();
        Ok(Merged { tree, conflicts, unmarked })
    }

    /// A git with the same objects, an empty worktree, and its own `info/attributes`, which only a git folder can have.
    fn in_scratch_folder(&self, git_folder: &Path, worktree: &Path, sample: &Sha) -> Result<Self> {
        let format = if sample.as_str().len() == 64 { "sha256" } else { "sha1" };
        let config = format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n");
        files::write(&git_folder.join("config"), config)?;
        files::write(&git_folder.join("HEAD"), "ref: refs/heads/none\n")?;
        files::write(&git_folder.join("info/attributes"), ATTRIBUTES)?;
        files::private_folder(&git_folder.join("refs"))?;
        files::private_folder(worktree)?;
        if self.folder().join("shallow").exists() {
            files::copy(&self.folder().join("shallow"), &git_folder.join("shallow"))?;
        }

        let settings = [
            // A partial clone needs its remote, to fetch the files that it lacks.
            ("include.path", self.folder().join("config").display().to_string()),
            ("core.bare", "false".into()),
            ("core.fileMode", "true".into()),
            ("core.symlinks", "true".into()),
            // The other styles also show the ancestor's lines, which a person may have removed.
            ("merge.conflictStyle", "merge".into()),
        ];
        let git = self.configured(&settings.map(|(key, value)| (key.into(), value)));
        Ok(git
            .with("GIT_DIR", git_folder)
            .with("GIT_OBJECT_DIRECTORY", self.folder().join("objects"))
            .with("GIT_WORK_TREE", worktree))
    }

    fn unmerged(&self) -> Result<BTreeMap<Vec<u8>, Stages>> {
        let listed = self.feed(&["ls-files", "-z", "--unmerged"], b"")?.stdout;
        let mut unmerged: BTreeMap<Vec<u8>, Stages> = BTreeMap::new();
        for entry in listed.split(|byte| *byte == 0) {
            let Some(tab) = entry.iter().position(|byte| *byte == b'\t') else { continue };
            let about = String::from_utf8_lossy(&entry[..tab]);
            let Some((version, stage)) = about.rsplit_once(' ') else { continue };
            let Some(stage) = ["1", "2", "3"].iter().position(|number| *number == stage) else { continue };
            unmerged.entry(entry[tab + 1..].into()).or_default()[stage] = Some(version.into());
        }
        Ok(unmerged)
    }

    /// Git lists no ancestor for a file that one side renamed and the other deleted, so it would pass for a new one.
    fn follow_renames(&self, unmerged: &mut BTreeMap<Vec<u8>, Stages>, bases: &[&str], theirs: &Sha) -> Result<()> {
        let options = ["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-only"];
        let renamed = self.feed(&[&options, bases, &[theirs.as_str()]].concat(), b"")?.stdout;
        for path in renamed.split(|byte| *byte == 0) {
            if let Some([ancestor @ None, _, theirs]) = unmerged.get_mut(path) {
                *ancestor = theirs.clone();
            }
        }
        Ok(())
    }

    /// Gives each conflicted path one version: the file that git wrote, or else the side that has one.
    fn stage_conflicts(&self, unmerged: &BTreeMap<Vec<u8>, Stages>, worktree: &Path, kind: Kind) -> Result<()> {
        if unmerged.is_empty() {
            return Ok(());
        }
        let listed = self.feed(&["ls-files", "-z"], b"")?.stdout;
        let is_folder = |path: &[u8]| {
            let prefix = [path, b"/"].concat();
            listed.split(|byte| *byte == 0).any(|other| other.starts_with(&prefix))
        };

        let mut chosen = Vec::new();
        let mut written = Vec::new();
        for (path, [ancestor, ours, theirs]) in unmerged {
            let stays_deleted = kind == Kind::Replay && ancestor.is_some() && ours.is_none();
            // In a file/folder conflict, the folder stays.
            if stays_deleted || is_folder(path) {
                continue;
            }
            let submodule = theirs.as_ref().filter(|version| version.starts_with("160000 "));
            let file = worktree.join(OsStr::from_bytes(path)).symlink_metadata();
            if submodule.is_none() && file.is_ok_and(|file| !file.is_dir()) {
                written.extend([path, &b"\0"[..]].concat());
            } else if let Some(version) = submodule.or(ours.as_ref()).or(theirs.as_ref()) {
                chosen.extend([version.as_bytes(), b"\t", path, b"\0"].concat());
            }
        }

        let all: Vec<&[u8]> = unmerged.keys().map(Vec::as_slice).collect();
        self.feed(&["update-index", "--force-remove", "-z", "--stdin"], &all.join(&0))?;
        self.feed(&["update-index", "-z", "--index-info"], &chosen)?;
        self.feed(&["update-index", "--add", "--replace", "-z", "--stdin"], &written).map(drop)
    }

    /// Those of `paths` that have more conflict markers in `after` than in `before`.
    pub fn with_new_markers(&self, before: &Sha, after: &Sha, paths: &[String]) -> Result<Vec<String>> {
        let count = |commit: &Sha| -> Result<Vec<usize>> {
            let names: Vec<String> = paths.iter().map(|path| format!("{commit}:{path}")).collect();
            Ok(self.read_files(&names)?.iter().map(|file| file.as_deref().map_or(0, markers::count)).collect())
        };
        let counts = count(before)?.into_iter().zip(count(after)?);
        Ok(paths
            .iter()
            .zip(counts)
            .filter(|(_, (before, after))| after > before)
            .map(|(path, _)| path.clone())
            .collect())
    }

    /// The tree of the commit `merge`, with only those edits from `edited` that resolve its `conflicts`.
    pub fn resolution(&self, merge: &Sha, conflicts: &[String], edited: &Sha) -> Result<Sha> {
        let differences = self.differences(merge, edited)?;
        let mut edits = Vec::new();
        for difference in differences.iter().filter(|difference| conflicts.contains(&difference.path)) {
            edits.push((difference.path.as_str(), self.resolved_file(&difference.old, &difference.new)?));
        }
        self.edit_tree(&self.commit_at(merge)?.tree, &edits)
    }

    /// The tree that a merge commit would have with only the merge and the resolution of its conflicts. None for any other
    /// commit, and for a merge of several branches or of unrelated ones.
    pub fn bare_merge(&self, commit: &Sha) -> Result<Option<Sha>> {
        let parents = self.run(&["rev-parse", &format!("{commit}^@")])?;
        let [ours, theirs] = Vec::from_iter(parents.lines())[..] else { return Ok(None) };
        if self.ask(&["merge-base", ours, theirs])?.is_none() {
            return Ok(None);
        }
        let merged = self.merge(&ours.parse()?, &theirs.parse()?)?;
        self.resolution(&merged.tree, &merged.conflicts, commit).map(Some)
    }

    /// Where no markers show which lines conflict, the whole file is the resolution.
    fn resolved_file(&self, conflicted: &Version, edited: &Version) -> Result<Version> {
        if !conflicted.is_file() || !edited.is_file() {
            return Ok(edited.clone());
        }
        let read = |version: &Version| self.feed(&["cat-file", "blob", version.object.as_str()], b"");
        let before = read(conflicted)?.stdout;
        if markers::count(&before) == 0 {
            return Ok(edited.clone());
        }

        let plain = ["diff", "--text", "--no-ext-diff", "--no-textconv", "--no-color", "-U0", "--inter-hunk-context=0"];
        let patch = self.run(&[&plain[..], &[conflicted.object.as_str(), edited.object.as_str()]].concat())?;
        let resolved = markers::resolution(&before, &read(edited)?.stdout, &patch);
        Ok(Version { mode: conflicted.mode.clone(), object: self.store(&resolved)? })
    }
}
