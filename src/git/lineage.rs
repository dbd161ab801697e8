//! Lists and copies the commits of a branch.

use std::collections::BTreeSet;

use super::Git;
use crate::host::files;
use crate::model::{Commit, Context, Result, Sha};

/// How far back a reflog is read.
const MOST_FORMER_HEADS: &str = "--max-count=500";

impl Git {
    /// The commits that `tips` have and `others` lack, children first. A commit that git has pruned counts for nothing.
    pub fn commits(&self, tips: &[&Sha], others: &[&Sha]) -> Result<Vec<Sha>> {
        self.rev_list(&[], tips, others)
    }

    /// Like `commits`, but parents first and without the merges.
    pub fn commits_to_replay(&self, tip: &Sha, others: &[&Sha]) -> Result<Vec<Sha>> {
        self.rev_list(&["--reverse", "--no-merges"], &[tip], others)
    }

    /// Like `commits_to_replay`, but with the merges that hold edits of their own. Each comes after what its change
    /// starts from.
    pub fn changes_to_replay(&self, tip: &Sha, others: &[&Sha]) -> Result<Vec<(Sha, Sha)>> {
        let ordinary = self.commits_to_replay(tip, others)?;
        let mut changes = Vec::new();
        for commit in self.rev_list(&["--reverse"], &[tip], others)? {
            if ordinary.contains(&commit) {
                changes.push((self.before(&commit)?, commit));
            } else if let Some(bare) = self.bare_merge(&commit)?
                && bare != self.commit_at(&commit)?.tree
            {
                changes.push((bare, commit));
            }
        }
        Ok(changes)
    }

    /// The paths that the merge commits of `tip`, but not of `others`, edit, besides merging and resolving.
    pub fn edited_in_merges(&self, tip: &Sha, others: &[&Sha]) -> Result<BTreeSet<String>> {
        let mut paths = BTreeSet::new();
        for merge in self.rev_list(&["--merges"], &[tip], others)? {
            if let Some(bare) = self.bare_merge(&merge)? {
                paths.extend(self.differences(&bare, &merge)?.into_iter().map(|file| file.path));
            }
        }
        Ok(paths)
    }

    fn rev_list(&self, options: &[&str], tips: &[&Sha], others: &[&Sha]) -> Result<Vec<Sha>> {
        let tips = tips.iter().map(|tip| format!("{tip}\n"));
        let input: String = tips.chain(others.iter().map(|other| format!("^{other}\n"))).collect();
        let arguments = [&["rev-list", "--ignore-missing", "--topo-order"], options, &["--stdin"]].concat();
        self.feed(&arguments, input.as_bytes())?.text().lines().map(str::parse).collect()
    }

    /// Whether a shallow clone hides a part of `tip`'s history, in which `older` might be.
    pub fn may_hide(&self, tip: &Sha, older: &Sha) -> Result<bool> {
        let Some(cuts) = files::read_text(&self.folder().join("shallow"))? else { return Ok(false) };
        if self.contains(tip, older)? {
            return Ok(false);
        }
        Ok(self.commits(&[tip], &[older])?.iter().any(|commit| cuts.lines().any(|cut| cut == commit.as_str())))
    }

    /// Where the refs that match point, and where their reflogs say that they pointed.
    pub fn former_heads(&self, patterns: &[String]) -> Result<Vec<Sha>> {
        let mut arguments = vec!["for-each-ref", "--format=%(objectname) %(refname)"];
        arguments.extend(patterns.iter().map(String::as_str));

        let mut heads = Vec::new();
        for (head, name) in self.run(&arguments)?.lines().filter_map(|line| line.split_once(' ')) {
            let logged = self.attempt(&["rev-list", "--walk-reflogs", MOST_FORMER_HEADS, name, "--"], b"")?.text();
            heads.extend(logged.lines().chain([head]).filter_map(|commit| commit.parse::<Sha>().ok()));
        }
        Ok(heads)
    }

    /// What a commit's change starts from: its first parent, or the empty tree.
    pub fn before(&self, commit: &Sha) -> Result<Sha> {
        match self.resolve(&format!("{commit}^"))? {
            Some(parent) => Ok(parent),
            None => self.run(&["mktree"])?.parse(),
        }
    }

    /// A commit with the author, date and message of `original`.
    pub fn copy_commit(&self, original: &Sha, tree: &Sha, parents: &[Sha]) -> Result<Commit> {
        let format = "--pretty=format:%an%x00%ae%x00%ad%x00%B";
        let about = self.run(&["log", "-1", "--no-show-signature", "--date=raw", format, original.as_str(), "--"])?;
        let fields: Option<[&str; 4]> = Vec::from_iter(about.splitn(4, '\0')).try_into().ok();
        let [name, address, date, message] = fields.with_context(|| format!("git cannot read commit {original}"))?;

        let author = self.clone().with("GIT_AUTHOR_NAME", name).with("GIT_AUTHOR_EMAIL", address);
        author.with("GIT_AUTHOR_DATE", format!("@{date}")).commit(tree, parents, message)
    }
}
