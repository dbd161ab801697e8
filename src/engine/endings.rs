//! `cancel`, `done` and `release`. They always work on this machine, and finish on the forge when they can.

use super::{Observer, force_end, settle};
use crate::context::{Job, Project};
use crate::host::files;
use crate::model::{Ending, Event, Halt, Result, Target, Task, TaskId};
use crate::rules::people::requests::Command;
use crate::rules::people::trusted_text::COMMAND;
use crate::store::LaneLock;

pub enum Ended {
    NoTask,
    /// A tick runs the task, and ends it at its next step.
    Requested,
    Settled(Box<Task>),
    /// It could not be settled. Holds why, and what is left undone on the forge.
    Forced(Vec<String>),
    /// Only on this machine so far, for this reason. Every tick tries to finish it.
    Pending(Halt),
}

pub fn end(
    project: &Project,
    id: TaskId,
    ending: Ending,
    lane: &LaneLock,
    observer: &mut dyn Observer,
) -> Result<Ended> {
    let folder = project.store.task(id);
    // A release that has yet to reach the forge has given the pull request away already.
    let is_given_away = ending == Ending::Cancelled && folder.read_pending_ending() == Some(Ending::Released);
    let ending = if is_given_away { Ending::Released } else { ending };

    let error = match project.coordinator.sync().and_then(|()| attempt(project, id, ending, lane, observer)) {
        Ok(ended) => return Ok(ended),
        Err(error) if error.is_interrupt() || !folder.path.exists() => return Err(error),
        Err(error) => error,
    };

    // A forge that works, but keeps refusing this task, must not hold it for ever.
    let is_repeated = folder.pending_ending().exists();
    if is_repeated && project.lane.overview(project).is_ok() {
        force_end::archive(project, id, ending, lane)?;
        return Ok(Ended::Forced(vec![error.fact()]));
    }

    end_here(project, id, ending, lane)?;
    Ok(Ended::Pending(error))
}

/// Finishes an ending that has not reached the forge yet. Returns its task, if that was settled.
pub fn finish_pending(
    project: &Project,
    id: TaskId,
    lane: &LaneLock,
    observer: &mut dyn Observer,
) -> Result<Option<Task>> {
    let note = project.store.task(id).pending_ending();
    let Some(ending) = files::read_json(&note)? else { return Ok(None) };

    let ended = attempt(project, id, ending, lane, observer)?;
    files::remove(&note)?;
    match ended {
        Ended::Settled(task) => Ok(Some(*task)),
        _ => Ok(None),
    }
}

fn attempt(
    project: &Project,
    id: TaskId,
    ending: Ending,
    lane: &LaneLock,
    observer: &mut dyn Observer,
) -> Result<Ended> {
    match request_and_settle(project, id, ending, lane, observer) {
        Err(error) if error.concerns_one_task() => {
            let mut notes = force_end::end(project, id, ending, lane)?;
            notes.insert(0, error.fact());
            notes.dedup();
            Ok(Ended::Forced(notes))
        }
        ended => ended,
    }
}

fn request_and_settle(
    project: &Project,
    id: TaskId,
    ending: Ending,
    lane: &LaneLock,
    observer: &mut dyn Observer,
) -> Result<Ended> {
    super::renamed_base::follow(project)?;
    let Some(mut job) = Job::open(project, project.store.task(id))? else { return Ok(Ended::NoTask) };
    if ending == Ending::Released {
        post_release(&job)?;
    } else if job.task().progress.requested != Some(ending) || project.coordinator.is_shared() {
        job.request(ending)?;
    }

    Ok(match settle::one(project, id, None, lane, observer)? {
        Some(task) => Ended::Settled(Box::new(task)),
        None if job.task().state().is_finished() => Ended::Settled(Box::new(job.task().clone())),
        None => Ended::Requested,
    })
}

/// The comment that a person would write, since the other lane and other runners act on it too.
fn post_release(job: &Job) -> Result<()> {
    let Some(link) = &job.task().delivery.pull else { return Ok(()) };
    let forge = &job.project.forge;
    let body = format!("{COMMAND} {}", Command::Release);

    let is_retry = job.folder.pending_ending().exists();
    if is_retry && forge.pull(link.number)?.comments.iter().any(|comment| comment.body == body) {
        return Ok(());
    }
    forge.comment(Target::Pull(link.number), &body)
}

/// Needs no forge. The note outlasts a journal that is damaged, or that another runner's copy replaces.
fn end_here(project: &Project, id: TaskId, ending: Ending, lane: &LaneLock) -> Result<()> {
    let folder = project.store.task(id);
    folder.repair()?;
    files::replace_json(&folder.pending_ending(), &ending)?;

    let lock = folder.lock(lane)?;
    let Ok(Some(mut job)) = Job::open(project, folder) else { return Ok(()) };
    if job.task().state().is_finished() {
        return Ok(());
    }
    if job.task().progress.requested != Some(ending) {
        job.record(Event::Requested { ending })?;
    }
    if lock.is_some() {
        job.record(force_end::by_command(ending))?;
    }
    Ok(())
}
