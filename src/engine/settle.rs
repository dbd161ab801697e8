//! Carries out what people did.

use chrono::Utc;

use super::{Observer, promote, tell, workspace};
use crate::config::CiMode;
use crate::context::{Job, Project};
use crate::host::files;
use crate::model::{Digest, Event, Incoming, IssueNumber, LaneKind, Pull, Result, State, Task};
use crate::rules::{ci, land, settle};
use crate::steps::{integrate, mirror};
use crate::store::{LaneLock, TaskLock};

/// The task with its lock, and with nothing left running from a tick that was killed. None while another tick runs it.
pub fn take<'a>(project: &'a Project, number: IssueNumber, lane: &LaneLock) -> Result<Option<(Job<'a>, TaskLock)>> {
    let folder = project.store.task(number);
    let Some(lock) = folder.lock(lane)? else { return Ok(None) };
    let Some(mut job) = Job::open(project, folder)? else { return Ok(None) };
    workspace::end_survivors(&mut job)?;
    Ok(job.caught_up()?.map(|job| (job, lock)))
}

/// Settles one task that is not running, and returns it if that changed it. `stamp` is the overview's.
pub fn one(
    project: &Project,
    number: IssueNumber,
    stamp: Option<&Digest>,
    lane: &LaneLock,
    observer: &mut dyn Observer,
) -> Result<Option<Task>> {
    let Some((mut job, lock)) = take(project, number, lane)? else { return Ok(None) };
    let changed = carry_out(&mut job, stamp, observer);
    if changed.is_ok() && job.task().state().is_finished() {
        job.remove_shared()?;
        workspace::clear(&job)?;
        project.store.archive(job.task(), lane, lock)?;
    } else {
        job.release()?;
    }
    Ok(changed?.then(|| job.task().clone()))
}

fn carry_out(job: &mut Job, stamp: Option<&Digest>, observer: &mut dyn Observer) -> Result<bool> {
    let settled = stamp.map(|stamp| settled_mark(job, stamp));
    if settled.is_some() && settled == files::read_text(&job.folder.settled())? {
        return Ok(false);
    }
    let changed = transitions(job)?;
    tell(job, observer);
    mirror::show(job)?;
    let task = job.task();
    if task.state() == State::Done && !job.is_foreign()? {
        let issues = if task.claim.lane == LaneKind::Land { &task.landing().closes[..] } else { &[task.id()] };
        issues.iter().try_for_each(|issue| promote::promote(job.project, *issue))?;
    } else if let Some(settled) = settled.filter(|_| !task.state().is_finished()) {
        files::write(&job.folder.settled(), settled)?;
    }
    Ok(changed)
}

/// While neither the forge nor the journal has changed, a task need not be read again. The hour is part of it, so that
/// a change which the stamp missed is late, not lost.
fn settled_mark(job: &Job, stamp: &Digest) -> String {
    format!(
        "{stamp} {} {} {}",
        job.project.setting.default_branch.1,
        job.journal.entries().len(),
        Utc::now().format("%F %H")
    )
}

/// After a task's run, so that the ticks which only find it waiting for a person cost one request each.
pub fn note_if_settled(job: &Job) -> Result<()> {
    let Some(stamp) = job.project.forge.overview()?.stamp else { return Ok(()) };
    let snapshot = job.fetch_snapshot()?;
    if settle::transition(job.task(), snapshot.as_ref(), &job.project.config.queue).is_none()
        && failed_ci(job.project, job.task(), pull_of_open_issue(snapshot.as_ref()))?.is_none()
    {
        files::write(&job.folder.settled(), settled_mark(job, &stamp))?;
    }
    Ok(())
}

/// Records every transition that people or CI have caused, and says whether there was one.
pub fn transitions(job: &mut Job) -> Result<bool> {
    let mut changed = false;
    if job.task().claim.lane == LaneKind::Land {
        let snapshot = job.fetch_pull_snapshot()?;
        while let Some(event) = land::transition(job.task(), &snapshot) {
            job.record(event)?;
            changed = true;
        }
        return Ok(reopen_if_red(job, Some(&snapshot.record.pull))? || changed);
    }
    let (snapshot, settings) = (job.fetch_snapshot()?, &job.project.config.queue);
    while let Some(event) = settle::transition(job.task(), snapshot.as_ref(), settings) {
        if let Some(brief) = snapshot.as_ref().and_then(|snapshot| settle::new_brief(job.task(), snapshot, settings)) {
            job.record(Event::Briefed { brief })?;
        }
        job.record(event)?;
        changed = true;
    }
    let pull = pull_of_open_issue(snapshot.as_ref());
    let waits_for_person = pull.is_some() && job.task().state() == State::Ready && !job.task().is_with_land_lane();
    if waits_for_person && integrate::base_was_rewritten(job)? {
        return job.record(Event::Noticed { incoming: Incoming::Base }).map(|()| true);
    }
    Ok(reopen_if_red(job, pull)? || changed)
}

/// Sending back a task whose issue is closed would cancel it, and close a pull request that is a person's to decide on.
pub fn pull_of_open_issue(snapshot: Option<&settle::IssueSnapshot>) -> Option<&Pull> {
    snapshot.filter(|snapshot| snapshot.issue.issue.open)?.pull.as_ref().map(|record| &record.pull)
}

/// The event that sends a ready task back to work because its CI has failed.
pub fn failed_ci(project: &Project, task: &Task, pull: Option<&Pull>) -> Result<Option<Event>> {
    let Some(pull) = pull.filter(|pull| project.ci_mode() == CiMode::Forge && ci::watches(task, pull)) else {
        return Ok(None);
    };
    Ok(ci::after_handoff(task, &project.forge.ci(pull.link.number)?, &project.config.ci.required))
}

fn reopen_if_red(job: &mut Job, pull: Option<&Pull>) -> Result<bool> {
    failed_ci(job.project, job.task(), pull)?.map_or(Ok(false), |event| job.record(event).map(|()| true))
}
