//! Commits what the task caused in its worktree, and nothing else.

use std::collections::HashMap;

use super::base::{self, SideEffects};
use crate::context::Job;
use crate::git::Overlap;
use crate::git::worktree::Worktree;
use crate::model::{Difference, Origin, Result, Sha, Version};
use crate::render::commits::Purpose;
use crate::rules::diff::side_effects::{Keep, asks_for_dependencies, keep};
use crate::rules::diff::volatile::{Rewrite, Runs};

/// Runs before a builder's call, so that every later difference is the builder's.
pub fn before_builder(job: &Job) -> Result<()> {
    let head = &job.task().history.head;
    job.worktree.restore(head)?;
    job.worktree.lend_stash()?;
    job.worktree.take_inventory(&head.tree)
}

/// Commits what the builder did during its call, and says whether there was anything.
pub fn builders_edits(job: &mut Job, purpose: Purpose) -> Result<bool> {
    let head = job.task().history.head.clone();
    let effects = base::side_effects(job)?;
    // The builder runs setup and the checks too.
    job.worktree.ignore(&effects.created, &head.tree)?;
    let tree = job.worktree.builders_tree(&head.tree)?;
    let own = without_side_effects(job, &tree, &effects, &Origin::Builder)?;

    let is_meant = !matches!(purpose, Purpose::Test) && own == head.tree && was_asked_for(job, &tree)?;
    let has_changed = job.commit_tree(if is_meant { &tree } else { &own }, Origin::Builder, purpose)?;
    job.worktree.restore(&job.task().history.head)?;
    Ok(has_changed)
}

/// `tree` has only side effects. The issue or a reviewer may ask for just that, such as refreshing a stale lock file.
fn was_asked_for(job: &Job, tree: &Sha) -> Result<bool> {
    let task = job.task();
    if *task.head() == task.history.base {
        return Ok(true);
    }
    let is_named = |edit: &Difference| task.round.findings.iter().any(|finding| finding.path == edit.path);
    Ok(*tree != task.history.head.tree && job.project.git.differences(task.head(), tree)?.iter().any(is_named))
}

/// Commits what a custom stage has changed in the worktree, and says whether there was anything.
pub fn leftovers(job: &mut Job) -> Result<bool> {
    if !job.project.config_files.replaces_a_stage() {
        return Ok(false);
    }
    match changed_tree(job, &job.worktree.clone())? {
        Some(tree) => job.commit_tree(&tree, Origin::Stage, Purpose::Leftovers),
        None => Ok(false),
    }
}

/// The head with what setup and the checks have changed in the clean checkout. None if that is nothing.
pub fn tree_after_checks(job: &mut Job) -> Result<Option<Sha>> {
    changed_tree(job, &job.clean_checkout())
}

/// Commits such a tree.
pub fn changes_of_checks(job: &mut Job, tree: &Sha) -> Result<()> {
    job.commit_tree(tree, Origin::Stage, Purpose::Leftovers)?;
    job.worktree.restore(&job.task().history.head)
}

fn changed_tree(job: &mut Job, worktree: &Worktree) -> Result<Option<Sha>> {
    let head = job.task().history.head.tree.clone();
    if worktree.matches(&head)? {
        return Ok(None);
    }
    let effects = base::side_effects(job)?;
    worktree.ignore(&effects.created, &head)?;
    let tree = without_side_effects(job, &worktree.snapshot()?, &effects, &Origin::Stage)?;
    Ok((tree != head).then_some(tree))
}

/// `tree`, without what setup and the checks also change on the base.
fn without_side_effects(job: &Job, tree: &Sha, effects: &SideEffects, origin: &Origin) -> Result<Sha> {
    let Some(changed) = &effects.changed else { return Ok(tree.clone()) };
    let git = &job.project.git;
    let on_base = git.differences(&effects.base, changed)?;
    let on_base: HashMap<&str, _> = on_base.iter().map(|difference| (&*difference.path, difference)).collect();
    let whole = git.differences(&effects.base, tree)?;
    let manifest_changed =
        whole.iter().any(|edit| asks_for_dependencies(&edit.path) && on_base.get(&*edit.path) != Some(&edit));
    let edits = git.differences(job.task().head(), tree)?;
    let mut replaced = Vec::new();
    for edit in &edits {
        let Some(effect) = on_base.get(&*edit.path) else { continue };
        let version = match (keep(edit, effect, manifest_changed), origin) {
            (Keep::Everything, _) => continue,
            (_, Origin::Builder) => own_part(job, tree, edit, effect, effects)?,
            (Keep::Nothing, _) => edit.old.clone(),
            (Keep::TheRest, _) if is_newly_stamped(job, edit, effect, effects)? => {
                own_part(job, tree, edit, effect, effects)?
            }
            // A check would change the overlap again on every pass.
            (Keep::TheRest, _) => {
                git.apply_edit(&edit.new, &effect.new, &effect.old, Overlap::Refuse)?.unwrap_or(edit.old.clone())
            }
        };
        replaced.push((&*edit.path, version));
    }
    git.edit_tree(tree, &replaced)
}

/// Whether each run writes this file differently, and the last commit did not take it from a run already. One that
/// differs in more than timestamps would otherwise never settle.
fn is_newly_stamped(job: &Job, edit: &Difference, effect: &Difference, effects: &SideEffects) -> Result<bool> {
    let was_just_taken = job.task().history.head_is_by_stage && edit.old != effect.old;
    // One that the builder has deleted stays so.
    if was_just_taken || edit.old.is_absent() {
        return Ok(false);
    }
    Ok(runs(job, effect, effects)?.is_some_and(|runs| runs.first != runs.second.content))
}

/// The edited file, less what provably equals the `effect` on the base. What cannot be separated stays.
fn own_part(job: &Job, tree: &Sha, edit: &Difference, effect: &Difference, effects: &SideEffects) -> Result<Version> {
    let git = &job.project.git;
    let file = with_committed_lines(job, (tree, &edit.new), effect, effects)?;
    let tree = if file == edit.new { tree.clone() } else { git.edit_tree(tree, &[(&edit.path, file.clone())])? };
    let steady = as_in_first_run(job, (&tree, &file), effect, effects)?;
    if steady == as_in_first_run(job, (job.task().head(), &edit.old), effect, effects)? {
        return Ok(edit.old.clone());
    }
    if steady == effect.new {
        return Ok(effect.old.clone());
    }

    if let Some(rest) = git.apply_edit(&steady, &effect.new, &effect.old, Overlap::Refuse)? {
        return Ok(rest);
    }
    Ok(git.apply_edit(&file, &effect.new, &effect.old, Overlap::KeepFile)?.unwrap_or(file))
}

/// A tree's `file`, with the task's own lines back where a command has stamped over them.
fn with_committed_lines(
    job: &Job,
    (tree, file): (&Sha, &Version),
    effect: &Difference,
    effects: &SideEffects,
) -> Result<Version> {
    if !file.is_file() {
        return Ok(file.clone());
    }
    let Some(runs) = runs(job, effect, effects)? else { return Ok(file.clone()) };
    let version = |tree: &Sha| rewrite(job, tree, &effect.path, effects);
    let (Some(base), Some(head), Some(own)) = (version(&effects.base)?, version(job.task().head())?, version(tree)?)
    else {
        return Ok(file.clone());
    };

    let content = runs.keep_committed(&base.content, &head, &own);
    Ok(Version { mode: file.mode.clone(), object: job.project.git.store(&content)? })
}

/// A tree's `file`, with the timestamps and the like that the first run on the base gave it.
fn as_in_first_run(
    job: &Job,
    (tree, file): (&Sha, &Version),
    effect: &Difference,
    effects: &SideEffects,
) -> Result<Version> {
    if !file.is_file() {
        return Ok(file.clone());
    }
    let Some(runs) = runs(job, effect, effects)? else { return Ok(file.clone()) };
    let Some(own) = rewrite(job, tree, &effect.path, effects)? else { return Ok(file.clone()) };
    Ok(Version { mode: file.mode.clone(), object: job.project.git.store(&runs.undo(&own))? })
}

/// What two runs on the base made of the file. None if all runs write the same.
fn runs(job: &Job, effect: &Difference, effects: &SideEffects) -> Result<Option<Runs>> {
    let (Some(changed), Some(rerun)) = (&effects.changed, &effects.rerun) else { return Ok(None) };
    if changed == rerun || !effect.new.is_file() {
        return Ok(None);
    }

    let first = rewrite(job, changed, &effect.path, effects)?;
    let second = rewrite(job, rerun, &effect.path, effects)?;
    Ok(first.zip(second).map(|(first, second)| Runs { first: first.content, second }))
}

/// A tree's file, and how it differs from what the first run on the base wrote.
fn rewrite(job: &Job, tree: &Sha, path: &str, effects: &SideEffects) -> Result<Option<Rewrite>> {
    let git = &job.project.git;
    let content = git.read_files(&[format!("{tree}:{path}")])?.remove(0);
    let (Some(changed), Some(content)) = (&effects.changed, content) else { return Ok(None) };
    let hunks = git.changes_in(changed, tree, &[path])?.into_iter().flat_map(|change| change.hunks).collect();
    Ok(Some(Rewrite { content, hunks }))
}
