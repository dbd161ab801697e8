//! Gets a task's worktree ready for a stage, whatever happened to it since the last one.

use super::kept_work;
use crate::context::Job;
use crate::host::{files, log, survivors};
use crate::model::{Event, Place, Result, Stage, State, Step};
use crate::steps::{integrate, style};

/// The caller holds the task's lock, so whatever still runs for the task belongs to a tick that was killed.
pub fn end_survivors(job: &mut Job) -> Result<()> {
    // A ready task has a clean checkout only while it is checked against a newer base.
    let was_cut_short = job.task().run.open || job.task().state() == State::Ready && job.clean_checkout().exists();
    // Git also works on the files between two stages.
    if was_cut_short || job.task().state() == State::Working {
        survivors::end(&job.folder.mark())?;
        // Every tick and every call reports a failure of this.
        let _ = job.project.setting.state.parent().map(crate::agent::recover_logins);
        job.journal.refresh()?;
    }
    if was_cut_short {
        mask_unfinished_logs(job)?;
    }
    job.worktree.unlock()?;
    job.worktree.disturb()?;
    let (setting, task) = (&job.project.setting, job.task());
    // On the local forge people move the branch too, so its lock is ours only if we were killed while publishing.
    let publishing = setting.location.is_none() && matches!(task.run.step, Some(Step::Publish | Step::Ci));
    let branch = publishing.then(|| format!("refs/heads/{}", task.claim.branch));
    let mut references = [job.reference(), job.reference() + "-aside"].into_iter().chain(branch);
    references.try_for_each(|reference| files::remove(&setting.git_folder.join(reference + ".lock")))
}

/// A log is masked when its program ends, which those of a stage that was cut short did not get to do.
fn mask_unfinished_logs(job: &Job) -> Result<()> {
    // Without a token, the other secrets are still learnt.
    let _ = job.project.learn_secrets();
    files::list(&job.folder.log(""))?.iter().try_for_each(|path| log::mask(path))
}

pub fn prepare(job: &mut Job) -> Result<()> {
    integrate::before_checkout(job)?;
    if job.task().style.is_none() {
        job.record(Event::StyleRead(style::read(&job.project.git, &job.task().history.base)?))?;
    }
    let task = job.task();
    let fresh_claim = task.stage() == Stage::Ready && task.evidence.steps.is_empty();
    let open_builder = task.builder.open_call.as_ref().filter(|call| call.role.builds());
    let only_read = task.builder.open_call.is_some() && open_builder.is_none();
    // Files that git cannot store have blocked the task once. An answer must be able to get past them.
    let is_stuck =
        || open_builder.is_some_and(|call| call.attempt != task.progress.attempt) && job.worktree.snapshot().is_err();
    if !job.worktree.exists() || is_stuck() || fresh_claim || task.builder.open_call.is_none() && power_was_cut(job) {
        if open_builder.is_some_and(|call| call.input == *task.head()) {
            job.folder.void_open_call(task)?;
        }
        // So that git cannot prune the base if the base branch drops it.
        job.hold(task.head())?;
        job.check_out(&job.worktree)?;
    } else if only_read || !job.worktree.stands_on(task.head()) || check_left_changes(job) {
        job.worktree.undo_edits(&task.history.head, || {
            // What is undone may be the setup's work, such as a lock file.
            job.worktree.forget_setup()?;
            let may_run =
                task.builder.open_call.as_ref().is_some_and(|call| job.project.config.lets_run_code(call.role));
            if may_run { Ok(()) } else { job.folder.void_open_call(task) }
        })?;
    }
    integrate::pending(job)
}

/// Whether the machine went down during the task's work. Files that had not reached the disk then may now be empty.
fn power_was_cut(job: &Job) -> bool {
    let started = job.journal.entries().iter().rfind(|entry| matches!(entry.event, Event::StageStarted { .. }));
    job.task().run.open && started.zip(survivors::boot_time()).is_some_and(|(started, boot)| started.at < boot)
}

/// Whether a kill came during a check, or before the changes of one that may keep none were undone.
fn check_left_changes(job: &Job) -> bool {
    let last = job.journal.entries().iter().rev().find_map(|entry| match &entry.event {
        Event::CheckStarted(_) => Some(true),
        Event::CheckEnded(run) => Some(run.check.place != Place::Worktree),
        Event::StageStarted { .. } | Event::StepEnded { .. } | Event::CallStarted(_) => Some(false),
        _ => None,
    });
    last.unwrap_or(false)
}

/// Removes the files of a finished or requeued task.
pub fn clear(job: &Job) -> Result<()> {
    job.worktree.remove()?;
    job.clean_checkout().remove()?;
    files::remove(&job.folder.tick())?;
    kept_work::release(job)
}
