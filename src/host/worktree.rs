//! A detached checkout in which untrusted code may do as it likes.
//!
//! It is not registered with the user's repository. The host works on it through the user's git folder and an index
//! of its own. Whatever runs inside sees a throwaway git folder that borrows the user's objects, and that is made
//! anew after each such run. So a commit, a branch or a setting made in there reaches nothing.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::files;
use super::git::Git;
use super::survivors::Mark;
use crate::model::{Commit, Exit, Result, Sha, bail};
use crate::rules::audit::AGENT_ADDRESS;

pub struct Worktree {
    pub path: PathBuf,
    /// Holds the worktree and all that belongs to it.
    folder: PathBuf,
    repository: PathBuf,
    git: Git,
    /// Files from the user's checkout, which are never committed.
    copies: Vec<PathBuf>,
    /// Patterns that count as if `.gitignore` had them.
    ignored: Vec<String>,
    /// Whether all that may change the files is announced with `disturb`.
    announced: bool,
}

impl Worktree {
    pub fn at(folder: PathBuf, git: &Git, repository: &Path, mark: &Mark, copies: &[String]) -> Self {
        let path = folder.join("worktree");
        let git = git.on_worktree(&path, &folder.join("index"), mark);
        let copies =
            copies.iter().map(|copy| Path::new(copy).components().filter(|part| *part != Component::CurDir).collect());
        let (repository, copies) = (repository.into(), copies.collect());
        Self { path, folder, repository, git, copies, ignored: Vec::new(), announced: false }
    }

    pub fn ignoring(self, patterns: &[String]) -> Self {
        Self { ignored: patterns.iter().map(|pattern| pattern.trim().into()).collect(), ..self }
    }

    /// A promise to call `disturb` before anything else may change the files. Snapshots in between then read none.
    pub fn with_changes_announced(self) -> Self {
        Self { announced: true, ..self }
    }

    pub fn disturb(&self) -> Result<()> {
        files::remove(&self.note("undisturbed"))
    }

    pub fn private_git(&self) -> PathBuf {
        self.folder.join("git")
    }

    /// A note that lasts as long as this worktree does.
    pub fn note(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn exists(&self) -> bool {
        // A power cut can leave the index empty, which git refuses to read.
        let has_index = self.note("index").metadata().is_ok_and(|index| index.len() > 0);
        self.path.is_dir() && self.note("created").exists() && has_index
    }

    /// Inside, the branch `base` stands at `base_commit`.
    pub fn create(&self, commit: &Commit, base: &str, base_commit: &Sha, checkout: &Path) -> Result<()> {
        self.remove()?;
        files::private_folder(&self.path)?;
        self.git.run(&["read-tree", "--reset", "-u", commit.sha.as_str()])?;
        files::write(&self.note("tree"), commit.tree.as_str())?;
        // Tools that work out a version need the tags.
        files::write(
            &self.note("tags"),
            self.git.run(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"])?,
        )?;
        self.set_base(base, base_commit)?;
        for copy in self.copies.iter().filter(|copy| checkout.join(copy).exists()) {
            // The commit may hold a link on the way, which would lead the copy out of the worktree.
            if copy.ancestors().any(|part| self.path.join(part).is_symlink()) {
                bail!("cannot copy {} into the worktree, where its path is a link", copy.display());
            }
            files::copy(&checkout.join(copy), &self.path.join(copy))?;
        }
        self.present(&commit.sha)?;
        files::write(&self.note("created"), "")
    }

    pub fn set_base(&self, base: &str, commit: &Sha) -> Result<()> {
        files::write(
            &self.note("branches"),
            format!("{commit} refs/heads/{base}\n{commit} refs/remotes/origin/{base}\n"),
        )
    }

    pub fn remove(&self) -> Result<()> {
        files::remove(&self.note("created"))?;
        files::remove(&self.folder)
    }

    /// After a kill. No process of ours is left, so the lock is stale.
    pub fn unlock(&self) -> Result<()> {
        files::remove(&self.note("index.lock"))
    }

    /// Whether the files are this commit's, plus edits. They are not when a kill cut a restore or a merge short, or
    /// came before the journal heard of it. A commit of the edits leaves it true, in case the journal loses that commit.
    pub fn stands_on(&self, commit: &Sha) -> bool {
        self.head_note(commit).exists()
    }

    /// There is one for every commit that was presented since git last changed the files.
    fn head_note(&self, commit: &Sha) -> PathBuf {
        self.note("heads").join(commit.as_str())
    }

    /// Makes the git folder that is seen from inside anew, with `head` checked out.
    pub fn present(&self, head: &Sha) -> Result<()> {
        files::write(&self.head_note(head), "")?;
        let private = self.private_git();
        // Submodules and large files are costly to fetch again.
        let kept = |path: &PathBuf| path.ends_with("modules") || path.ends_with("lfs");
        files::list(&private)?.iter().filter(|path| !kept(path)).try_for_each(|path| files::remove(path))?;
        let format = if head.as_str().len() == 64 { "sha256" } else { "sha1" };
        let config = format!(
            "[core]\nrepositoryformatversion = 1\nbare = false\n[extensions]\nobjectformat = {format}\n\
             [user]\nname = dispatch\nemail = {AGENT_ADDRESS}\n[commit]\ngpgsign = false\n"
        );
        let references = [files::read_text(&self.note("branches"))?, files::read_text(&self.note("tags"))?];
        files::write(&private.join("objects/info/alternates"), self.repository.join("objects").as_os_str().as_bytes())?;
        files::private_folder(&private.join("refs"))?;
        files::write(&private.join("config"), config)?;
        files::write(&private.join("HEAD"), format!("{head}\n"))?;
        files::write(&private.join("packed-refs"), references.into_iter().flatten().collect::<String>())?;
        for name in ["shallow", "info/exclude"].into_iter().filter(|name| self.repository.join(name).exists()) {
            files::copy(&self.repository.join(name), &private.join(name))?;
        }
        if !self.ignored.is_empty() {
            let own = files::read_text(&private.join("info/exclude"))?.unwrap_or_default();
            files::write(&private.join("info/exclude"), format!("{own}\n{}\n", self.ignored.join("\n")))?;
        }
        // Git tells a file that changed within the second by the index's own time.
        files::copy(&self.note("index"), &private.join("index"))?;
        fs::File::open(private.join("index"))?.set_modified(self.note("index").metadata()?.modified()?)?;
        files::remove(&self.path.join(".git"))?;
        files::write(&self.path.join(".git"), [b"gitdir: ", private.as_os_str().as_bytes(), b"\n"].concat())
    }

    /// The tree of the files as they are now, less the ignored and the copied ones.
    pub fn snapshot(&self) -> Result<Sha> {
        if let Some(tree) = self.indexed_tree()?.filter(|_| self.announced && self.note("undisturbed").exists()) {
            return Ok(tree);
        }
        let tree = self.read_files()?;
        files::write(&self.note("undisturbed"), "")?;
        Ok(tree)
    }

    fn indexed_tree(&self) -> Result<Option<Sha>> {
        Ok(files::read_text(&self.note("tree"))?.and_then(|tree| tree.parse().ok()))
    }

    /// This uses plumbing, because `git add` would run git inside a nested repository, under settings that the agent wrote.
    fn read_files(&self) -> Result<Sha> {
        let mut arguments = vec!["ls-files", "-z", "--modified", "--others", "--exclude-standard"];
        arguments.extend(self.ignored.iter().flat_map(|pattern| ["--exclude", pattern]));
        let listed = self.git.feed(&arguments, b"")?.stdout;
        let is_copy = |path: &[u8]| self.copies.iter().any(|copy| Path::new(OsStr::from_bytes(path)).starts_with(copy));
        let paths =
            listed.split(|byte| *byte == 0).filter(|path| !path.is_empty() && !path.ends_with(b"/") && !is_copy(path));
        // Backwards, so that what is gone leaves the index before something new takes its name.
        let paths: Vec<&[u8]> = paths.rev().collect();
        if let Some(tree) = self.indexed_tree()?.filter(|_| paths.is_empty()) {
            return Ok(tree);
        }
        files::remove(&self.note("tree"))?;
        // Git refuses to look at a path whose folder has become a link.
        let (gone, changed): (Vec<&[u8]>, Vec<&[u8]>) = paths.iter().partition(|path| {
            let mut folders = Path::new(OsStr::from_bytes(path)).ancestors().skip(1);
            folders.any(|folder| folder != "" && self.path.join(folder).is_symlink())
        });
        if !gone.is_empty() {
            self.git.feed(&["update-index", "--force-remove", "-z", "--stdin"], &gone.join(&0))?;
        }
        self.git.feed(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &changed.join(&0))?;
        let tree: Sha = self.git.run(&["write-tree"])?.parse()?;
        files::write(&self.note("tree"), tree.as_str())?;
        Ok(tree)
    }

    /// Puts the tracked and untracked files back to `commit`. Says whether any differed.
    pub fn restore(&self, commit: &Commit) -> Result<bool> {
        let mut differed = false;
        // Twice at most: putting `.gitignore` back can bring more files to light.
        while self.snapshot()? != commit.tree {
            self.forget_files()?;
            self.git.run(&["read-tree", "--reset", "-u", commit.sha.as_str()])?;
            if std::mem::replace(&mut differed, true) {
                break;
            }
        }
        self.present(&commit.sha)?;
        Ok(differed)
    }

    /// The same, and calls `first` if any differ, since after a kill nothing would tell that they did.
    pub fn undo_edits(&self, commit: &Commit, first: impl FnOnce() -> Result<()>) -> Result<bool> {
        if self.snapshot()? == commit.tree {
            return self.present(&commit.sha).map(|()| false);
        }
        first()?;
        self.restore(commit)
    }

    /// Comes before git changes them.
    fn forget_files(&self) -> Result<()> {
        self.disturb()?;
        files::remove(&self.note("heads"))?;
        files::remove(&self.note("tree"))
    }

    /// Merges `other` into the files, which must be at `head`. Returns the paths left in conflict.
    pub fn merge(&self, head: &Sha, other: &Sha) -> Result<Vec<String>> {
        let bases = self.git.run(&["merge-base", "--all", head.as_str(), other.as_str()])?;
        self.forget_files()?;
        self.git.attempt(&["update-index", "-q", "--refresh"], b"")?;
        let mut arguments = vec!["merge-recursive"];
        arguments.extend(bases.lines().chain(["--", head.as_str(), other.as_str()]));
        let output = self.git.attempt(&arguments, b"")?;
        let unmerged = self.git.run(&["ls-files", "-z", "--unmerged"])?;
        let mut paths: Vec<String> =
            unmerged.split('\0').filter_map(|entry| Some(entry.split_once('\t')?.1.into())).collect();
        paths.dedup();
        if output.exit != Exit::SUCCESS && paths.is_empty() {
            bail!("git cannot merge {}: {}", other.short(), output.stderr);
        }
        // Where a file met a folder, git has put the file aside under another name, and the folder stays.
        let is_submodule =
            |path: &str| unmerged.split('\0').any(|entry| entry.starts_with("160000") && entry.ends_with(path));
        let (folders, files): (Vec<&str>, Vec<&str>) = paths.iter().map(String::as_str).partition(|path| {
            self.path.join(path).symlink_metadata().is_ok_and(|found| found.is_dir()) && !is_submodule(path)
        });
        self.git.feed(&["update-index", "--force-remove", "-z", "--stdin"], folders.join("\0").as_bytes())?;
        self.git.feed(&["update-index", "--add", "--remove", "-z", "--stdin"], files.join("\0").as_bytes())?;
        Ok(paths)
    }
}
