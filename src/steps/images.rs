//! The images that trusted people attached to the issue, saved for the agent.

use std::path::PathBuf;

use crate::context::Job;
use crate::host::files;
use crate::model::{Digest, Result};

/// Downloads them once for each attempt, and again when the issue's text has changed.
pub fn fetch(job: &Job) -> Result<()> {
    let task = job.task();
    let folder = job.folder.images();
    let Some(issue) = task.issue() else { return Ok(()) };
    let version = Digest::of([serde_json::to_vec(&(task.progress.attempt, &task.claim.brief))?]);
    let note = folder.with_extension("fetched");
    if files::read_text(&note)?.as_deref() == Some(version.as_str()) {
        return Ok(());
    }
    let images = job.project.tracker.images(issue, &task.claim.brief)?;
    files::remove(&folder)?;
    for (position, image) in images.iter().enumerate() {
        files::write(&folder.join(format!("{:02}.{}", position + 1, image.extension)), &image.bytes)?;
    }
    files::write(&note, version.as_str())
}

pub fn saved(job: &Job) -> Result<Vec<PathBuf>> {
    let mut paths = files::list(&job.folder.images())?;
    paths.sort();
    Ok(paths)
}
