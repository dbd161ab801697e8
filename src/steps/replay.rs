//! Moves a task's commits onto a branch or a base that a person has rewritten.

use crate::context::Job;
use crate::git::Git;
use crate::git::worktree::Merged;
use crate::model::{Commit, Copies, Origin, Result, Sha};
use crate::render::commits::Purpose;

/// The person's head is the truth, so only commits that were never published go on top. An unpublished merge of the
/// base is left out, and made again when it is needed.
pub fn onto_branch(job: &Job, onto: &Commit, merge_base: Sha) -> Result<(Commit, Origin)> {
    let git = &job.project.git;
    let history = &job.task().history;
    let mut others = vec![&onto.sha];
    others.extend(history.pushed.iter().map(|pushed| &pushed.local).chain(&history.bases));

    let mut tip = onto.clone();
    let mut result = Merged { tree: onto.tree.clone(), conflicts: Vec::new(), unmarked: Vec::new() };
    for commit in git.commits_to_replay(&history.accepted, &others)? {
        result = followed_by(git, result, &git.before(&commit)?, &commit)?;
        // From the first conflict on, the work goes into one draft, which the resolution replaces.
        if result.conflicts.is_empty() && result.tree != tip.tree {
            tip = git.copy_commit(&commit, &result.tree, &[tip.sha])?;
        }
    }
    if history.has_drafts() {
        result = followed_by(git, result, &history.accepted, &history.head.sha)?;
    }

    let Merged { tree, conflicts, unmarked } = with_older_conflicts(job, result, &onto.sha)?;
    let head = job.on_top_of(&tip, &tree, Purpose::Fix(None))?;
    Ok((head, Origin::Replayed { onto: onto.sha.clone(), merge_base, accepted: tip.sha, conflicts, unmarked }))
}

fn followed_by(git: &Git, mut result: Merged, from: &Sha, to: &Sha) -> Result<Merged> {
    let next = git.replay(from, to, &result.tree)?;
    result.tree = next.tree;
    result.conflicts.extend(next.conflicts);
    result.unmarked.extend(next.unmarked);
    Ok(result)
}

/// Markers that the builder has not resolved yet move with the work.
fn with_older_conflicts(job: &Job, mut result: Merged, onto: &Sha) -> Result<Merged> {
    result.conflicts.extend(job.project.git.with_new_markers(onto, &result.tree, &job.task().history.conflicts)?);
    result.conflicts.sort();
    result.conflicts.dedup();
    Ok(result)
}

/// Copies each of the branch's own commits, whoever wrote it. The files at the end come from the task's whole diff,
/// which has what earlier merges resolved.
pub fn onto_base(job: &Job, onto: &Commit) -> Result<(Commit, Origin)> {
    let git = &job.project.git;
    let task = job.task();
    let history = &task.history;
    let goal = with_older_conflicts(job, git.replay(&history.base, &history.head.sha, &onto.sha)?, &onto.sha)?;

    let mut others = vec![&onto.sha];
    others.extend(&history.bases);
    let mut commits = Vec::new();
    if let Some(pushed) = &history.pushed {
        commits = git.changes_to_replay(&pushed.local, &others)?;
        others.push(&pushed.local);
    }
    let published = commits.len();
    commits.extend(git.changes_to_replay(&history.accepted, &others)?);

    let mut unsettled = changed_paths(git, &history.accepted, &history.head.sha)?;
    unsettled.extend_from_slice(&goal.conflicts);
    let chain = copy_all(git, &commits, onto, &goal.tree, &unsettled)?;
    let after = |count: usize| chain[..count].last().unwrap_or(onto);

    let accepted = after(chain.len());
    let pushed = history.pushed.as_ref().map(|_| after(published).sha.clone());
    let copies = Some(Copies { pushed, accepted: accepted.sha.clone() });

    let purpose = if task.evidence.scope.is_some() { Purpose::Fix(None) } else { Purpose::Change(None) };
    let head = job.on_top_of(accepted, &goal.tree, purpose)?;
    Ok((head, Origin::Rebased { onto: onto.clone(), conflicts: goal.conflicts, unmarked: goal.unmarked, copies }))
}

/// The new tip after each commit. No copy has conflict markers, or lines that the base dropped: a file that conflicts
/// stays as it was, until the last commit that changes it brings the version in `goal`, unless that is `unsettled`.
fn copy_all(git: &Git, commits: &[(Sha, Sha)], onto: &Commit, goal: &Sha, unsettled: &[String]) -> Result<Vec<Commit>> {
    let changes = commits.iter().map(|(before, commit)| changed_paths(git, before, commit));
    let changes = changes.collect::<Result<Vec<_>>>()?;

    let mut chain = Vec::new();
    let mut tip = onto.clone();
    for (position, (before, commit)) in commits.iter().enumerate() {
        let Merged { tree, conflicts, .. } = git.replay(before, commit, &tip.tree)?;
        let changes_later = |path: &String| changes[position + 1..].iter().flatten().any(|later| later == path);
        let (postponed, settled): (Vec<&String>, Vec<&String>) =
            conflicts.iter().partition(|path| unsettled.contains(path) || changes_later(path));
        let tree = with_files_of(git, &tree, &tip.tree, &postponed)?;
        let tree = with_files_of(git, &tree, goal, &settled)?;

        let is_on_base_already = tree == tip.tree && conflicts.is_empty() && !changes[position].is_empty();
        if !is_on_base_already {
            tip = git.copy_commit(commit, &tree, &[tip.sha])?;
        }
        chain.push(tip.clone());
    }
    Ok(chain)
}

fn changed_paths(git: &Git, from: &Sha, to: &Sha) -> Result<Vec<String>> {
    Ok(git.differences(from, to)?.into_iter().map(|difference| difference.path).collect())
}

/// `tree`, with these paths as `source` has them.
fn with_files_of(git: &Git, tree: &Sha, source: &Sha, paths: &[&String]) -> Result<Sha> {
    if paths.is_empty() {
        return Ok(tree.clone());
    }
    let differences = git.differences(tree, source)?;
    let wanted = differences.iter().filter(|difference| paths.contains(&&difference.path));
    git.edit_tree(tree, &Vec::from_iter(wanted.map(|difference| (&*difference.path, difference.new.clone()))))
}
