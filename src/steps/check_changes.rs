//! Decides whether what the checks have changed is committed. A formatter may fail because it had to change files. But
//! what is made from work that goes back to the builder, such as a snapshot, would outlast that work.

use super::{clean, commit, red_base};
use crate::context::Job;
use crate::model::{CheckRun, Exit, Place, Result, Selection, Sha, Task, TestProof};
use crate::render::commits::Purpose;

/// A formatter or a lock file settles after one pass.
pub const PASSES: usize = 4;

/// The tree that the checks have made, if they pass with it. `red` are their runs that have just failed.
pub fn wanted(job: &mut Job, checks: &[(&str, &str)], red: &[CheckRun]) -> Result<Option<Sha>> {
    if !clean::is_for_checks(job)? || red.iter().any(|run| run.exit == Some(Exit::TimedOut)) {
        return Ok(None);
    }
    match commit::tree_after_checks(job)? {
        tree if red.is_empty() => Ok(tree),
        Some(tree) => match settle(job, checks, tree)? {
            None => beside_red_base(job, checks, red),
            tree => Ok(tree),
        },
        None => refreshed(job, checks),
    }
}

/// What the other checks make by themselves, if one fails only as it does on the base.
fn beside_red_base(job: &mut Job, checks: &[(&str, &str)], red: &[CheckRun]) -> Result<Option<Sha>> {
    let mut others = checks.to_vec();
    let mut has_own_failure = false;
    for run in red {
        if red_base::is_inherited(job, &run.check)? {
            others.retain(|(name, _)| *name != run.check.name);
        } else {
            has_own_failure = true;
        }
    }
    if !has_own_failure || others.len() == checks.len() || clean::for_checks(job, Place::Worktree)?.is_some() {
        return Ok(None);
    }

    let head = job.task().history.head.tree.clone();
    Ok(settle(job, &others, head.clone())?.filter(|tree| *tree != head))
}

/// A file that is stale on the base is left out of the builder's commit too, but it may be all that the work lacks.
fn refreshed(job: &mut Job, checks: &[(&str, &str)]) -> Result<Option<Sha>> {
    let worktree = job.clean_checkout();
    let head = job.task().history.head.tree.clone();
    if !has_changed_nothing(job.task()) || worktree.matches(&head)? {
        return Ok(None);
    }
    let tree = worktree.snapshot()?;
    if tree == head { Ok(None) } else { settle(job, checks, tree) }
}

/// Whether the builder's last call gave no commit.
fn has_changed_nothing(task: &Task) -> bool {
    let head = &task.history.head.tree;
    let is_test_alone =
        matches!(&task.evidence.test, Some(TestProof::Red { run, .. }) if run.check.commit.tree == *head);
    is_test_alone || task.round.start.as_ref() == Some(head)
}

/// Runs the checks on `tree`, and on what they make of it, until they all pass. Returns that tree.
fn settle(job: &mut Job, checks: &[(&str, &str)], mut tree: Sha) -> Result<Option<Sha>> {
    clean::release(job)?;
    for _ in 0..PASSES {
        // A check may ask git whether anything is left to commit.
        let trial = job.make_commit(&tree, std::slice::from_ref(job.task().head()), Purpose::Leftovers)?;
        job.clean_checkout().restore(&trial)?;
        let mut all_pass = true;
        for (name, command) in checks {
            all_pass &= clean::run_again(job, &trial, name, command, &Selection::All)?;
        }
        if all_pass {
            return Ok(Some(tree));
        }
        match commit::tree_after_checks(job)? {
            Some(next) if next != tree => tree = next,
            _ => break,
        }
    }
    Ok(None)
}
