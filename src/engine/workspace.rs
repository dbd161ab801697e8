//! Gets a task's worktree ready for a stage, whatever happened to it since the last one.

use super::kept_work;
use crate::context::Job;
use crate::host::{files, log, survivors};
use crate::model::{Check, Entry, Event, Result, Stage, State, Step};
use crate::steps::{ask, clean, integrate, style};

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
    let setting = &job.project.setting;
    let task = job.task();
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
        let git = job.project.git.clone().keeping_answers_in(job.folder.git_answers());
        job.record(Event::StyleRead(style::read(&git, &job.base()?)?))?;
    }
    let task = job.task();
    let fresh_claim = task.stage() == Stage::Ready && task.evidence.steps.is_empty();
    let open_builder = task.builder.open_call.as_ref().filter(|call| call.role.builds());
    ask::void_if_meddled(job)?;
    // No stage takes over the checkout of another.
    clean::release(job)?;
    // Files that git cannot store have blocked the task once. An answer must be able to get past them.
    let is_stuck =
        || open_builder.is_some_and(|call| call.attempt != task.progress.attempt) && job.worktree.snapshot().is_err();
    let lost_power = power_was_cut(job);
    if lost_power {
        files::remove(&job.folder.base_copy())?;
    }
    if !job.worktree.exists() || is_stuck() || fresh_claim || task.builder.open_call.is_none() && lost_power {
        if open_builder.is_some_and(|call| call.input == *task.head()) {
            job.folder.void_open_call(task)?;
        }
        // So that git cannot prune the base if the base branch drops it.
        job.hold(task.head())?;
        job.check_out(&job.worktree.clone().keeping_answers_in(job.folder.git_answers()))?;
    } else if holds_interrupted_work(job) {
        // No ref holds a snapshot that was never committed, so git may have pruned it.
        job.worktree.forget_snapshot(&task.history.head.tree)?;
    } else {
        if open_builder.is_some() {
            job.folder.void_open_call(task)?;
        }
        job.worktree.restore(&task.history.head)?;
    }
    let head = job.task().head().clone();
    integrate::pending(job)?;
    // The new commits may no longer ignore what an earlier setup installed.
    if *job.task().head() != head {
        job.worktree.restore(&job.task().history.head)?;
    }
    Ok(())
}

/// Whether the machine went down during the task's work. Files that had not reached the disk then may now be empty.
fn power_was_cut(job: &Job) -> bool {
    let started = job.journal.entries().iter().rfind(|entry| matches!(entry.event, Event::StageStarted { .. }));
    job.task().run.open && started.zip(survivors::boot_time()).is_some_and(|(started, boot)| started.at < boot)
}

/// Whether the worktree has edits that a builder or a custom stage was making when it was killed. Any other difference
/// from the head is not the task's change.
fn holds_interrupted_work(job: &Job) -> bool {
    let task = job.task();
    let is_setup = |entry: &Entry| matches!(&entry.event, Event::CheckStarted(check) if check.name == Check::SETUP);
    let was_building = task.builder.open_call.as_ref().is_some_and(|call| call.role.builds());
    let was_in_stage = task.run.open
        && job.project.config_files.replaces_a_stage()
        && !job.journal.entries().last().is_some_and(is_setup);
    (was_building || was_in_stage) && job.worktree.stands_on(task.head())
}

/// Removes the files of a finished or requeued task.
pub fn clear(job: &Job) -> Result<()> {
    job.worktree.remove()?;
    job.clean_checkout().remove()?;
    files::remove(&job.folder.base_copy())?;
    files::remove(&job.folder.tick())?;
    files::remove(&job.folder.example_outbox())?;
    kept_work::release(job)
}
