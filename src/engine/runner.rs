//! Runs a task's stages until it is ready, is blocked, or has to wait.

use std::time::Instant;

use chrono::Utc;

use super::{Observer, settle, stage, tell, workspace};
use crate::checks::audit;
use crate::context::Job;
use crate::model::{Event, Next, Result, Ruling, State, Verdict};
use crate::rules::gate;
use crate::rules::health::lane;
use crate::steps::{self, commit, mirror, quote, still_failing};
use crate::store::TaskLock;

/// Returns the last ruling.
pub fn run(job: &mut Job, _lock: &TaskLock, observer: &mut dyn Observer) -> Result<Ruling> {
    job.project.learn_secrets()?;
    job.project.write_tick_files(&job.folder)?;
    loop {
        mirror::show(job)?;
        let ruling = run_stage(job, observer)?;
        let was_changed_outside =
            ruling.next == Next::Wait && (settle::apply_changes(job)? || job.task().progress.incoming.is_some());
        tell(job, observer);
        let state = job.task().state();
        if state == State::Queued {
            workspace::clear(job)?;
        }
        if !(state == State::Working || was_changed_outside && state.can_move()) {
            // It is made again for every use, and may be large.
            job.clean_checkout().remove()?;
            job.project.forget_git_answers(&job.folder)?;
            return Ok(ruling);
        }
    }
}

fn run_stage(job: &mut Job, observer: &mut dyn Observer) -> Result<Ruling> {
    let start = Instant::now();
    // Integrating commits can change the stage. A failure to get ready counts against that stage.
    let prepared = job.require_commits().and_then(|()| workspace::prepare(job));
    let stage = job.task().stage();
    job.record(Event::StageStarted { stage })?;
    tell(job, observer);
    let has_run = prepared.is_ok();
    let ran = prepared.and_then(|()| stage::run(job, observer));
    if ran.as_ref().is_err_and(|error| error.is_interrupt()) {
        // Or what a person changes before the next tick would be blamed on the agent. If this fails, that tick audits.
        let _ = audit::overdue(job);
    }
    let reported = ran.or_else(steps::result_for)?;
    let ruling = gate::rule(job.task(), &job.project.config, reported.clone(), Utc::now());
    let ruling = job.project.coordinator.change_lane_state(|state| {
        let mut ruling = ruling.clone();
        lane::blame_machine(state, job.task(), &reported, &mut ruling);
        ruling
    })?;
    if ruling.next == Next::Blocked {
        quote::record(job, &ruling.result.reason)?;
        still_failing::record(job)?;
    }
    job.record(Event::StageEnded { stage, millis: start.elapsed().as_millis() as u64, ruling: ruling.clone() })?;
    // A stage that passed has had its edits committed. Those of any other would be gone before the next one starts.
    if has_run
        && reported.verdict != Verdict::Pass
        && ruling.next != Next::Requeue
        && job.task().builder.open_call.is_none()
    {
        commit::leftovers(job)?;
    }
    Ok(ruling)
}
