//! The refs that hold a task's commits after it has ended.

use crate::context::Job;
use crate::model::{Result, State};

/// Deletes them once the work is merged. Unpublished work is never dropped.
pub fn release(job: &Job) -> Result<()> {
    let task = job.task();
    let is_merged = task.state() == State::Done
        && (task.delivery.published.as_ref() == Some(task.head())
            || task.landing().merged.is_some() && task.delivery.published == task.delivery.verified);
    if is_merged || task.history.known.len() == 1 {
        let input = format!("delete {0}\ndelete {0}-aside\n", job.reference());
        job.project.git.feed(&["update-ref", "--stdin"], input.as_bytes())?;
    }
    Ok(())
}
