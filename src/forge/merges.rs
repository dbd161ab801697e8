//! Asks git whether a branch has been merged, and whether it would merge cleanly.

use std::collections::BTreeSet;

use crate::git::Git;
use crate::model::{Exit, Mergeable, Result, Sha};

/// Paths are passed as arguments, and this many are enough to identify a change.
const MOST_PATHS: usize = 500;
/// How many of the base's newest commits to a branch's files are compared with it line by line.
const MOST_SQUASHES: usize = 20;

/// None when the two share no history, or the head was pruned.
fn fork_point(git: &Git, head: &Sha, base: &Sha) -> Result<Option<Sha>> {
    if !git.has_commit(head)? {
        return Ok(None);
    }
    git.ask(&["merge-base", head.as_str(), base.as_str()])?.map(|fork| fork.parse()).transpose()
}

/// Detects a merge, fast-forward, rebase, cherry-pick or squash, even with small edits. `base_before` is
/// the base when the pull request was last seen open: a branch with nothing newer had no work to merge.
/// `given_up` means that the branch was deleted or is now an ancestor of the base, so weaker evidence is enough.
pub fn is_merged(git: &Git, head: &Sha, base: &Sha, base_before: &Sha, given_up: bool) -> Result<bool> {
    let Some(fork) = fork_point(git, head, base)? else { return Ok(false) };
    if fork == *head {
        return Ok(!git.is_ancestor(head, base_before).unwrap_or(false));
    }
    if fork == *base {
        return Ok(false);
    }
    if git.run(&["cherry", base.as_str(), head.as_str()])?.lines().all(|line| line.starts_with('-')) {
        return Ok(true);
    }
    let paths = git.run(&["diff-tree", "-r", "-z", "--name-only", fork.as_str(), head.as_str()])?;
    let paths = paths.split_terminator('\0').take(MOST_PATHS).collect();
    let work = Work { git, fork: &fork, head, paths };
    Ok(!work.paths.is_empty()
        && (work.was_rewritten(base, given_up)?
            || work.was_squashed(base)?
            || given_up && work.is_mostly_in(&fork, base)?))
}

/// What a branch changed. The base is read only at these paths, since its other files may be of any size.
struct Work<'a> {
    git: &'a Git,
    fork: &'a Sha,
    head: &'a Sha,
    paths: Vec<&'a str>,
}

impl Work<'_> {
    fn at_paths(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        Ok(self.git.feed(&[arguments, &["--"], &self.paths].concat(), input)?.stdout)
    }

    /// One line for each commit to the paths since the fork, newest first.
    fn log(&self, tip: &Sha, format: &str) -> Result<Vec<String>> {
        let (format, range) = (format!("--format={format}"), format!("{}..{tip}", self.fork));
        let log = self.at_paths(&["rev-list", "--no-merges", "--no-commit-header", &format, &range], b"")?;
        Ok(String::from_utf8_lossy(&log).lines().map(String::from).collect())
    }

    /// Whether each commit has its own counterpart on the base. An amend or a rebase keeps the author and the date.
    fn was_rewritten(&self, base: &Sha, any_subject: bool) -> Result<bool> {
        let format = if any_subject { "%at %ae" } else { "%at %ae %s" };
        let (own, mut landed) = (self.log(self.head, format)?, self.log(base, format)?);
        let mut take = |commit| landed.iter().position(|other| other == commit).map(|at| landed.swap_remove(at));
        Ok(!own.is_empty() && own.iter().all(|commit| take(commit).is_some()))
    }

    fn was_squashed(&self, base: &Sha) -> Result<bool> {
        // `git merge --squash` proposes a message that lists the commits.
        let (listed, range) = (format!("--grep=^commit {}$", self.head), format!("{}..{base}", self.fork));
        if !self.at_paths(&["rev-list", "-1", &listed, &range], b"")?.is_empty() {
            return Ok(true);
        }
        // Without context lines, so that changes nearby on the base do not hide the squash.
        let patch_ids = |source: &[&str], input: &str| -> Result<Vec<String>> {
            let patches = self.at_paths(&[&["diff-tree", "-p", "-U0"], source].concat(), input.as_bytes())?;
            let ids = self.git.feed(&["patch-id", "--stable"], &patches)?.text();
            Ok(ids.lines().filter_map(|line| line.split(' ').next()).map(String::from).collect())
        };
        let commits = self.log(base, "%H")?;
        let landed = patch_ids(&["--stdin"], &(commits.join("\n") + "\n"))?;
        if patch_ids(&[self.fork.as_str(), self.head.as_str()], "")?.iter().any(|id| landed.contains(id)) {
            return Ok(true);
        }
        for commit in commits.iter().take(MOST_SQUASHES) {
            let parent = self.git.resolve(&format!("{commit}^"))?;
            if parent.map(|parent| self.is_mostly_in(&parent, &commit.parse()?)).transpose()? == Some(true) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the diff between the commits touches every path, and adds at least half of the branch's new lines.
    fn is_mostly_in(&self, from: &Sha, to: &Sha) -> Result<bool> {
        let changed = self.at_paths(&["diff-tree", "-r", "-z", "--name-only", from.as_str(), to.as_str()], b"")?;
        if changed.iter().filter(|byte| **byte == 0).count() < self.paths.len() {
            return Ok(false);
        }
        let lines = |commit| -> Result<BTreeSet<(usize, String)>> {
            let texts = self.git.read_texts(commit, &self.paths)?;
            let texts = texts.iter().enumerate().filter_map(|(file, text)| Some((file, text.as_ref()?)));
            let lines = texts.flat_map(|(file, text)| text.lines().map(move |line| (file, line.trim().to_owned())));
            // Blank lines and brackets appear in every change.
            Ok(lines.filter(|(_, line)| line.contains(char::is_alphanumeric)).collect())
        };
        let new = &lines(self.head)? - &lines(self.fork)?;
        Ok(!new.is_empty() && new.intersection(&lines(to)?).count() * 2 >= new.len())
    }
}

pub fn mergeable(git: &Git, head: &Sha, base: &Sha) -> Result<Mergeable> {
    let conflicts = match git.attempt(&["merge-tree", "--write-tree", base.as_str(), head.as_str()], b"")?.exit {
        Exit::SUCCESS => false,
        Exit::Code(1) => true,
        // Git before 2.38 has only this form.
        _ => {
            let Some(fork) = fork_point(git, head, base)? else { return Ok(Mergeable::Conflicting) };
            shows_conflict(&git.run(&["merge-tree", fork.as_str(), base.as_str(), head.as_str()])?)
        }
    };
    Ok(if conflicts { Mergeable::Conflicting } else { Mergeable::Yes })
}

/// A file that one side removed and the other changed has no markers, only two versions that differ.
fn shows_conflict(report: &str) -> bool {
    let removed_and_changed = |section: &str| {
        let mut versions = section.lines().skip(1).map(|line| line.split_whitespace().nth(2));
        versions.next() != versions.next()
    };
    let report = format!("\n{report}");
    report.contains("\n+<<<<<<< .our") || report.split("\nremoved in ").skip(1).any(removed_and_changed)
}
