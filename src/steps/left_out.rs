//! Finds the files that the builder wrote and that the head lacks, so that none is dropped without a word.

use std::path::{Path, PathBuf};

use super::clean;
use crate::checks::base_copy;
use crate::context::Job;
use crate::host::mirror;
use crate::model::{Event, Result};

const MOST_RECORDED: usize = 100;
/// Follows the name of a file that only `git stash` holds.
const STASHED: &str = " (stashed)";

fn without_output(job: &Job, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let made = if clean::is_for_checks(job)? { job.clean_checkout().path } else { base_copy::files(job) };
    let submodules = job.worktree.submodules()?;
    let not_ignored = job.worktree.not_ignored_by_repository()?;
    let is_output = |path: &Path| {
        if submodules.iter().any(|folder| path.starts_with(folder)) {
            false
        } else if not_ignored.contains(path) {
            // The builder could expect it to be committed, so nothing of its own may be in there.
            mirror::is_same(&job.worktree.path.join(path), &made.join(path))
        } else {
            made.join(path).symlink_metadata().is_ok()
        }
    };
    paths.retain(|path| !is_output(path));
    Ok(paths)
}

/// Call this after the head's checks. What they and setup also make is output, not work.
pub fn record(job: &mut Job) -> Result<()> {
    // In a new worktree, the record of the files is all that is left of them.
    let Some(mut paths) = job.worktree.left_out()? else { return Ok(()) };
    if !paths.is_empty() {
        paths = without_output(job, paths)?;
        job.worktree.set_left_out(&paths)?;
    }

    // Hand-written files tend to be near the top, and the output of a tool deep down.
    paths.sort_by_key(|path| path.components().count());
    let name = |path: &PathBuf| path.to_string_lossy().into_owned();
    let paths = with_stashed(job, paths.iter().map(name))?;
    if paths.is_empty() && job.task().evidence.left_out.paths.is_empty() {
        return Ok(());
    }
    job.record(Event::LeftOut { commit: job.task().head().clone(), paths })
}

/// Call this before a builder's call. An earlier one may have ended, or been killed, with its work in the stash.
pub fn record_stash(job: &mut Job) -> Result<()> {
    if job.worktree.left_out()?.is_none() {
        return Ok(());
    }

    let known = &job.task().evidence.left_out.paths;
    let paths = with_stashed(job, known.iter().filter(|path| !path.ends_with(STASHED)).cloned())?;
    if paths == *known {
        return Ok(());
    }
    job.record(Event::LeftOut { commit: job.task().head().clone(), paths })
}

fn with_stashed(job: &Job, others: impl Iterator<Item = String>) -> Result<Vec<String>> {
    let stashed = job.worktree.stashed(job.task().head())?.into_iter().map(|path| path + STASHED);
    Ok(stashed.chain(others).take(MOST_RECORDED).collect())
}
