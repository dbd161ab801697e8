//! Merges another commit into a worktree.

use super::{Worktree, is_folder};
use crate::host::files;
use crate::model::{Exit, Result, Sha, bail};

pub struct Merged {
    /// The result of merging the two commits. Other files in the folder are not part of it.
    pub tree: Sha,
    pub conflicts: Vec<String>,
    /// The conflicts that have no markers, as in a binary file or one that a side deleted. Git kept one side.
    pub unmarked: Vec<String>,
}

impl Worktree {
    /// The files must be at `head`. `fork` replaces the merge base that git would choose.
    pub fn merge(&self, head: &Sha, other: &Sha, fork: Option<&Sha>) -> Result<Merged> {
        let find_bases = || self.git.run(&["merge-base", "--all", head.as_str(), other.as_str()]);
        let bases = fork.map_or_else(find_bases, |fork| Ok(fork.to_string()))?;
        self.forget_files()?;
        self.git.attempt(&["update-index", "-q", "--refresh"], b"")?;
        // These only look edited because of their git attributes, but git would refuse to merge over them.
        for path in self.list(&["--modified"])?.iter().filter(|path| !self.is_behind_link(path)) {
            files::remove(&self.path.join(path))?;
        }
        let mut arguments = vec!["merge-recursive"];
        arguments.extend(bases.lines().chain(["--", head.as_str(), other.as_str()]));
        let output = self.git.attempt(&arguments, b"")?;
        let unmerged = self.git.run(&["ls-files", "-z", "--unmerged"])?;
        let entries = || unmerged.split('\0').filter_map(|entry| entry.split_once('\t'));
        let mut conflicts: Vec<String> = entries().map(|(_, path)| path.into()).collect();
        conflicts.dedup();
        if output.exit != Exit::SUCCESS && conflicts.is_empty() {
            bail!("git cannot merge {}: {}", other.short(), output.stderr);
        }
        // In a file/folder conflict, git renames the file and keeps the folder.
        let (folders, plain): (Vec<&str>, Vec<&str>) =
            conflicts.iter().map(String::as_str).partition(|path| is_folder(&self.path.join(path)));
        self.git.feed(&["update-index", "--force-remove", "-z", "--stdin"], folders.join("\0").as_bytes())?;
        self.git.feed(&["update-index", "--add", "--remove", "-z", "--stdin"], plain.join("\0").as_bytes())?;
        // A submodule that both sides moved takes the other side's commit, not what its folder happens to hold.
        for (entry, path) in entries() {
            if let Some(commit) = entry.strip_prefix("160000 ").and_then(|entry| entry.strip_suffix(" 3")) {
                self.git.run(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{path}")])?;
            }
        }
        let tree: Sha = self.git.run(&["write-tree"])?.parse()?;
        self.reset_to(&tree)?;
        let mut unmarked = Vec::new();
        for path in &conflicts {
            let search = ["grep", "-qI", "-e", "^<<<<<<< ", tree.as_str(), "--", path];
            unmarked.extend(self.git.ask(&search)?.is_none().then(|| path.clone()));
        }
        Ok(Merged { tree, conflicts, unmarked })
    }
}
