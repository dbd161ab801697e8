//! The base's files as setup left them, with the caches that its checks filled. Only the base's own code has ever run in
//! them. A verdict on another tree inherits just the caches and installs, which their tools keep up to date.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::context::Job;
use crate::git::worktree::Worktree;
use crate::host::{files, mirror};
use crate::model::{Commit, Digest, Result, Sha};
use crate::rules::diff::side_effects::{Reuse, reuse};

#[derive(Serialize, Deserialize)]
struct BaseCopy {
    tree: Sha,
    settings: Digest,
    installed: Installed,
    has_caches: bool,
}

/// What setup did on the base.
#[derive(Default, Serialize, Deserialize)]
pub struct Installed {
    pub outputs: Vec<String>,
    pub edits_tracked_files: bool,
}

/// Whether a checkout has what setup makes.
#[derive(Clone, Copy, PartialEq)]
pub enum Setup {
    /// It ran on this very tree.
    Done,
    /// It ran on the base, and made only installs and caches that still fit, or just what it makes for the head.
    Inherited,
    Needed,
}

impl Installed {
    /// Call this just after setup has run in `worktree`, which held `tree`. Its new files are ignored from then on.
    pub fn observe(job: &Job, worktree: &Worktree, tree: &Sha) -> Result<Self> {
        if job.project.config.workspace.setup.is_none() {
            return Ok(Self::default());
        }
        worktree.ignore(&worktree.untracked()?, tree)?;
        Ok(Self { outputs: worktree.outputs()?, edits_tracked_files: !worktree.matches(tree)? })
    }
}

fn record_file(job: &Job) -> PathBuf {
    job.folder.base_copy().join("copy.json")
}

/// Stands for all that setup's work depends on, besides the files.
pub fn settings(job: &Job) -> Digest {
    let workspace = &job.project.config.workspace;
    let settings = workspace.setup.iter().chain(&workspace.env).chain(&workspace.copy);
    let settings = settings.chain(workspace.network.iter().flatten()).chain(&workspace.folder);
    // Cron's PATH is not the terminal's, and may lead to other tools or to none.
    let path = std::env::var("PATH").unwrap_or_default();
    let tools = path.split(':').filter(|folder| !Path::new(folder).starts_with(job.folder.tick()));
    Digest::of(settings.map(String::as_str).chain(tools).chain([job.project.inputs().as_str()]))
}

fn read(job: &Job) -> Option<BaseCopy> {
    let copy: BaseCopy = files::read_json(&record_file(job)).ok()??;
    (copy.settings == settings(job)).then_some(copy)
}

/// Saves the clean checkout, just after setup has run on the base.
pub fn save(job: &Job, base: &Commit, installed: Installed) -> Result<()> {
    // The record goes first and comes back last, so that half a copy is never used.
    files::remove(&record_file(job))?;
    job.clean_checkout().save(&job.folder.base_copy())?;
    write(job, &BaseCopy { tree: base.tree.clone(), settings: settings(job), installed, has_caches: false })
}

/// It is not synced, since the files that it describes are not. Half a record reads as none.
fn write(job: &Job, copy: &BaseCopy) -> Result<()> {
    files::write(&record_file(job), serde_json::to_vec(copy)?)
}

/// Call this after the base's checks. Any other file of theirs could stand in for one that a commit fails to make.
pub fn save_caches(job: &Job, base: &Commit) -> Result<()> {
    let Some(mut copy) = read(job).filter(|copy| copy.tree == base.tree) else { return Ok(()) };
    files::remove(&record_file(job))?;
    copy.has_caches |= job.clean_checkout().save_caches(&job.folder.base_copy())?;
    write(job, &copy)
}

pub fn files(job: &Job) -> PathBuf {
    Worktree::saved_files(&job.folder.base_copy())
}

pub fn is_of(job: &Job, tree: &Sha) -> bool {
    read(job).is_some_and(|copy| copy.tree == *tree)
}

fn same_setup_file(job: &Job) -> PathBuf {
    job.folder.base_copy().join("same-setup")
}

/// Call this just after setup has run on the head in the clean checkout. Notes whether it made just what the copy has.
pub fn compare_setup(job: &Job, installed: &Installed) -> Result<()> {
    let history = &job.task().history;
    let checkout = job.clean_checkout().path;
    let copy = files(job);
    let is_same = |path: &String| {
        let path = path.trim_end_matches('/');
        mirror::is_same(&checkout.join(path), &copy.join(path))
    };
    let Some(on_base) = read(job).map(|copy| copy.installed) else { return Ok(()) };
    if !installed.edits_tracked_files && installed.outputs.iter().chain(&on_base.outputs).all(is_same) {
        files::write(&same_setup_file(job), format!("{} {}", history.base, history.head.tree))?;
    }
    Ok(())
}

/// Whether the task's change was seen to make no difference to what setup makes.
pub fn has_same_setup(job: &Job) -> Result<bool> {
    let history = &job.task().history;
    Ok(files::read_text(&same_setup_file(job))? == Some(format!("{} {}", history.base, history.head.tree)))
}

/// Whether setup alone explains these outputs of a checkout.
pub fn has_only_setups_files(job: &Job, outputs: &[String]) -> bool {
    outputs.is_empty() || read(job).is_some_and(|copy| copy.installed.outputs == outputs)
}

/// Makes the clean checkout hold `commit` and what it can use of the copy, whatever ran there before.
pub fn check_out(job: &Job, commit: &Commit) -> Result<Setup> {
    let task = job.task();
    let worktree = job.clean_checkout();
    let checkout = &job.project.setting.checkout;
    let Some((copy, reuse)) = usable_for(job, commit) else {
        worktree.create(commit, &task.claim.base, &task.history.base, checkout)?;
        return Ok(Setup::Needed);
    };

    worktree.load(&job.folder.base_copy(), commit, (&task.claim.base, &task.history.base))?;
    let is_of_task = commit.tree == task.history.head.tree || commit.sha == task.history.base;
    let makes_the_same = copy.tree == commit.tree || reuse == Reuse::BOTH && is_of_task && has_same_setup(job)?;
    let has_outputs = copy.has_caches || !copy.installed.outputs.is_empty();
    let has_removed = has_outputs && !makes_the_same && worktree.keep_only(reuse)?;
    Ok(if has_removed || reuse != Reuse::BOTH || copy.installed.edits_tracked_files {
        Setup::Needed
    } else if copy.tree == commit.tree {
        Setup::Done
    } else {
        Setup::Inherited
    })
}

fn usable_for(job: &Job, commit: &Commit) -> Option<(BaseCopy, Reuse)> {
    let copy = read(job)?;
    // Git may have pruned the tree of a base that was rewritten.
    let differences = job.project.git.differences(&copy.tree, &commit.tree).ok()?;
    Some((copy, reuse(&differences)))
}
