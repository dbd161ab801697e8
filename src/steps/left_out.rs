//! Finds the files that the builder wrote and that the head lacks, so that none is dropped without a word.

use std::path::{Path, PathBuf};

use super::clean;
use crate::checks::base_copy;
use crate::context::Job;
use crate::model::{Event, Result};

const MOST_RECORDED: usize = 100;

/// Call this after the head's checks. What they and setup also make is output, not work.
pub fn record(job: &mut Job) -> Result<()> {
    // In a new worktree, the record of the files is all that is left of them.
    let Some(mut paths) = job.worktree.left_out()? else { return Ok(()) };
    let checked = clean::is_for_checks(job)?.then(|| job.clean_checkout().path);
    let is_output = |path: &Path| {
        base_copy::has(job, path) || checked.as_ref().is_some_and(|folder| folder.join(path).symlink_metadata().is_ok())
    };
    let submodules = if paths.is_empty() { Vec::new() } else { job.worktree.submodules()? };
    let is_in_submodule = |path: &Path| submodules.iter().any(|folder| path.starts_with(folder));
    paths.retain(|path| is_in_submodule(path) || !is_output(path));
    job.worktree.set_left_out(&paths)?;

    // Hand-written files tend to be near the top, and the output of a tool deep down.
    paths.sort_by_key(|path| path.components().count());
    let name = |path: &PathBuf| path.to_string_lossy().into_owned();
    let paths: Vec<String> = paths.iter().take(MOST_RECORDED).map(name).collect();
    if paths.is_empty() && job.task().evidence.left_out.paths.is_empty() {
        return Ok(());
    }
    job.record(Event::LeftOut { commit: job.task().head().clone(), paths })
}
