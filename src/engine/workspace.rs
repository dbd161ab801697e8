//! Gets a task's worktree ready for a stage, whatever happened to it since the last one.

use anyhow::Result;

use crate::host::{files, survivors};
use crate::model::{Stage, State};
use crate::project::Job;
use crate::steps::take_in;

/// The caller holds the task's lock, so a stage that has not ended belongs to a tick that was killed.
pub fn end_survivors(job: &mut Job) -> Result<()> {
    if job.task().run.open {
        survivors::end(&job.folder.mark())?;
        job.journal.refresh()?;
    }
    job.worktree.unlock()?;
    files::remove(&job.project.setting.git_folder.join(job.reference() + ".lock"))
}

pub fn prepare(job: &mut Job) -> Result<()> {
    let task = job.task();
    let fresh_claim = task.stage == Stage::Ready && task.evidence.steps.is_empty();
    let made_anew = !job.worktree.exists() || fresh_claim;
    if made_anew {
        job.check_out(&job.worktree)?;
    }
    // A killed call's answer is worth adopting only with the files as the call should have left them.
    if let Some(call) = &task.open_call {
        let spoilt = if call.role.builds() {
            made_anew && call.input == *task.head()
        } else {
            job.worktree.restore(&task.history.head)?
        };
        if spoilt {
            files::remove(&job.folder.log(&format!("{}.out", call.log)))?;
        }
    }
    if let Some(incoming) = task.incoming {
        let moved = take_in::take_in(job, incoming)?;
        take_in::record(job, moved)?;
    }
    Ok(())
}

/// A finished task's files go. Its commits go too, but only once they are merged: unpublished work is never dropped.
pub fn clear(job: &Job) -> Result<()> {
    job.worktree.remove()?;
    job.clean_checkout().remove()?;
    files::remove(&job.folder.tick())?;
    let task = job.task();
    if task.state == State::Done
        && (task.published.as_ref() == Some(task.head())
            || task.landing.merged.is_some() && task.published == task.verified)
    {
        let input = format!("delete {0}\ndelete {0}-aside\n", job.reference());
        job.project.git.feed(&["update-ref", "--stdin"], input.as_bytes())?;
    }
    Ok(())
}
