//! Asks git whether a branch has been merged, and whether it would merge cleanly.

mod patch;
#[cfg(test)]
mod tests;

use patch::Patch;

use crate::git::{Git, Overlap};
use crate::model::{Difference, Exit, Mergeable, Result, Sha, Version};

/// Paths are passed as arguments. This many are enough to find the commits that are then compared in full.
const MOST_PATHS: usize = 500;

/// None when the two share no history, or the head was pruned.
pub(super) fn fork_point(git: &Git, head: &Sha, base: &Sha) -> Result<Option<Sha>> {
    match git.ask(&["merge-base", head.as_str(), base.as_str()]) {
        Err(_) if !git.has_commit(head)? => Ok(None),
        fork => fork?.map(|fork| fork.parse()).transpose(),
    }
}

/// Whether it is proven that the base took all of `head`: it is an ancestor, merging it would have changed nothing, or
/// the base has the same patches. Work that was edited on its way there has no proof.
/// `tried` is an earlier base for which the answer was no.
pub fn is_merged(git: &Git, head: &Sha, base: &Sha, tried: Option<&Sha>) -> Result<bool> {
    let Some(mut fork) = fork_point(git, head, base)? else { return Ok(false) };
    if fork == *head {
        return Ok(true);
    }
    if fork == *base {
        return Ok(false);
    }

    // Commits that the base has since dropped are not the branch's work.
    if let Some(tried) = tried
        && let Some(earlier) = fork_point(git, tried, head)?
        && git.is_ancestor(&fork, &earlier)?
    {
        fork = earlier;
    }

    let files = git.differences(&fork, head)?;
    // A branch that undoes its own work would change nothing either.
    if files.is_empty() {
        return Ok(false);
    }

    let work = Work { git, fork: &fork, head, files };
    Ok(work.is_in_a_commit_of(base, tried)? || work.has_same_patches_on(base)?)
}

/// What a branch changed. The base is read only at these paths, since its other files may be of any size.
struct Work<'a> {
    git: &'a Git,
    fork: &'a Sha,
    head: &'a Sha,
    files: Vec<Difference>,
}

/// A commit, with an id that ignores white space and where its lines are. Equal ids are worth a comparison, no more.
struct Candidate {
    id: String,
    commit: Sha,
}

impl Work<'_> {
    fn paths(&self) -> Vec<&str> {
        self.files.iter().map(|file| file.path.as_str()).collect()
    }

    fn at_paths(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut paths = self.paths();
        paths.truncate(MOST_PATHS);
        Ok(self.git.feed(&[arguments, &["--"], &paths].concat(), input)?.stdout)
    }

    /// Later commits may have changed the same lines again, so the tip alone cannot tell.
    fn is_in_a_commit_of(&self, base: &Sha, tried: Option<&Sha>) -> Result<bool> {
        let mut arguments = vec!["rev-list", "--ignore-missing", base.as_str(), "--not", self.head.as_str()];
        arguments.extend(tried.map(Sha::as_str));
        let listed = String::from_utf8_lossy(&self.at_paths(&arguments, b"")?).into_owned();
        let earlier = listed.lines().filter(|commit| *commit != base.as_str());

        for commit in [base.as_str()].into_iter().chain(earlier) {
            if self.would_not_change(&commit.parse()?)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Merges file by file, which works with every git, and which no merge driver in `.gitattributes` can sway.
    fn would_not_change(&self, commit: &Sha) -> Result<bool> {
        let theirs = self.git.differences(self.fork, commit)?;
        let version = |path: &str| theirs.iter().find(|file| file.path == path).map(|file| &file.new);
        let Some(versions) = self.files.iter().map(|file| version(&file.path)).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };

        for (edit, mut file) in self.files.iter().zip(versions) {
            if edit.new.is_file() && !file.is_file() {
                file = self.new_name(&edit.path, commit)?.and_then(|path| version(&path)).unwrap_or(file);
            }
            if !self.has_edit(file, edit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Where a merge would put an edit to a file that the base has renamed.
    fn new_name(&self, path: &str, commit: &Sha) -> Result<Option<String>> {
        let options = ["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status"];
        let listed = self.git.run(&[&options[..], &[self.fork.as_str(), commit.as_str()]].concat())?;
        let fields: Vec<&str> = listed.split('\0').collect();
        Ok(fields.chunks_exact(3).find(|rename| rename[1] == path).map(|rename| rename[2].to_owned()))
    }

    fn has_edit(&self, file: &Version, edit: &Difference) -> Result<bool> {
        if edit.old.mode != edit.new.mode && file.mode != edit.new.mode {
            return Ok(false);
        }
        if file.object == edit.new.object || edit.old.object == edit.new.object && file.is_file() {
            return Ok(true);
        }
        Ok(self.git.apply_edit(file, &edit.old, &edit.new, Overlap::Refuse)?.as_ref() == Some(file))
    }

    /// Proves a squash or a rebase that was resolved against a change next to it, where merging again would conflict.
    fn has_same_patches_on(&self, base: &Sha) -> Result<bool> {
        let mut landed = self.commits(base, self.head)?;
        if landed.is_empty() {
            return Ok(false);
        }

        let whole = Patch::between(self.git, self.fork, self.head, &self.paths())?;
        let diff = self.patch_ids(&[self.fork.as_str(), self.head.as_str()], b"")?;
        if let Some(squash) = diff.first()
            && self.find(&whole, &squash.id, &landed)?.is_some()
        {
            return Ok(true);
        }

        let mut patches = Vec::new();
        for own in self.commits(self.head, self.fork)? {
            let Some(patch) = self.patch_of(&own.commit)? else { return Ok(false) };
            let Some(position) = self.find(&patch, &own.id, &landed)? else { return Ok(false) };
            landed.remove(position);
            patches.push(patch);
        }
        // A rebase leaves out merge commits, with any work that they hold.
        Ok(whole.is_sum_of(&patches))
    }

    /// The position of the commit that makes this patch.
    fn find(&self, patch: &Patch, id: &str, among: &[Candidate]) -> Result<Option<usize>> {
        for (position, candidate) in among.iter().enumerate().filter(|(_, candidate)| candidate.id == id) {
            if let Some(other) = self.patch_of(&candidate.commit)?
                && patch.is_made_by(self.git, &other)?
            {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    fn patch_of(&self, commit: &Sha) -> Result<Option<Patch>> {
        let parent = self.git.resolve(&format!("{commit}^"))?;
        parent.map(|parent| Patch::between(self.git, &parent, commit, &self.paths())).transpose()
    }

    /// The commits to the paths that `tip` has and `other` lacks.
    fn commits(&self, tip: &Sha, other: &Sha) -> Result<Vec<Candidate>> {
        let listed = self.at_paths(&["rev-list", "--no-merges", "--full-history", &format!("{other}..{tip}")], b"")?;
        self.patch_ids(&["--stdin"], &listed)
    }

    fn patch_ids(&self, source: &[&str], input: &[u8]) -> Result<Vec<Candidate>> {
        let patches = self.at_paths(&[&["diff-tree", "-p", "-U0"], source].concat(), input)?;
        let listed = self.git.feed(&["patch-id", "--stable"], &patches)?.text();
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(id, commit)| Ok(Candidate { id: id.into(), commit: commit.parse()? })).collect()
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
