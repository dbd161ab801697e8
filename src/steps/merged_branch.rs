//! Deletes the branch of a merged pull request.

use crate::context::Job;
use crate::model::{Pull, PullState, Result};

/// Only for a branch that dispatch created. A branch that stays does no harm, so a failure is not the task's.
pub fn delete(job: &Job, pull: &Pull) {
    if pull.state == PullState::Merged {
        try_delete(job, pull).ok();
    }
}

fn try_delete(job: &Job, pull: &Pull) -> Result<()> {
    let forge = &job.project.forge;
    // The fetch also keeps the commits here, for `recheck` and `diff`.
    if forge.fetch(&pull.branch)?.as_ref() != Some(&pull.head) {
        return Ok(());
    }
    // The forge would close a pull request that loses its base or its head.
    let others = forge.landing().map(|forge| forge.open_pulls()).transpose()?.unwrap_or_default();
    if others.iter().any(|other| other.base == pull.branch || !other.from_fork && other.pull.branch == pull.branch) {
        return Ok(());
    }
    forge.delete_branch(pull)
}
