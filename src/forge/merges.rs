//! Asks git whether a person has merged a branch, and whether they could.

use crate::host::git::Git;
use crate::model::{Exit, Mergeable, Result, Sha};

/// By a merge or a fast-forward, by a rebase or a cherry-pick, or by a squash. `base_before` is the base when the
/// pull request was last seen open: a branch that holds nothing newer has no work to have merged.
pub fn is_merged(git: &Git, head: &Sha, base: &Sha, base_before: &Sha) -> Result<bool> {
    let fork = git.merge_base(head, base)?;
    if fork == *head {
        return Ok(!git.is_ancestor(head, base_before).unwrap_or(false));
    }
    if fork == *base {
        return Ok(false);
    }
    if git.run(&["cherry", base.as_str(), head.as_str()])?.lines().all(|line| line.starts_with('-')) {
        return Ok(true);
    }
    // Without context lines, so that changes nearby on the base do not hide the squash.
    let patch_ids = |patches: &[u8]| -> Result<Vec<String>> {
        let ids = git.feed(&["patch-id", "--stable"], patches)?.text();
        Ok(ids.lines().filter_map(|line| line.split(' ').next()).map(String::from).collect())
    };
    let whole = patch_ids(&git.feed(&["diff-tree", "-p", "-U0", fork.as_str(), head.as_str()], b"")?.stdout)?;
    let paths = git.run(&["diff-tree", "-r", "-z", "--name-only", fork.as_str(), head.as_str()])?;
    let first_path = paths.split('\0').next().filter(|path| !path.is_empty()).unwrap_or(".");
    let commits = git.run(&["rev-list", "--no-merges", &format!("{fork}..{base}"), "--", first_path])?;
    let landed = patch_ids(&git.feed(&["diff-tree", "-p", "-U0", "--stdin"], commits.as_bytes())?.stdout)?;
    Ok(whole.iter().any(|id| landed.contains(id)))
}

pub fn mergeable(git: &Git, head: &Sha, base: &Sha) -> Result<Mergeable> {
    let conflicts = match git.attempt(&["merge-tree", "--write-tree", base.as_str(), head.as_str()], b"")?.exit {
        Exit::SUCCESS => false,
        Exit::Code(1) => true,
        // Before git 2.38 there is only this form.
        _ => {
            let fork = git.merge_base(head, base)?;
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
