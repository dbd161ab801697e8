//! Finds out whether a failure is one task's or the lane's, by the rule in `rules/health/blame.rs`.

use chrono::Utc;

use super::{planner, preflight};
use crate::context::{Job, Project};
use crate::forge::Remote;
use crate::host::{files, secrets};
use crate::model::{Blame, Fault, Halt, Result, StepResult, TaskId, Verdict, bail};
use crate::rules::health::blame::{self, Failure, Retry, Suspect};
use crate::rules::plan::queue::Skip;
use crate::steps;

/// Sets the task aside and says why, or fails with what pauses the lane.
pub fn judge(project: &Project, id: TaskId, error: Halt, retry: Retry) -> Result<Skip> {
    if !error.may_be_one_tasks() {
        return Err(error);
    }
    let reason = secrets::mask(&planner::why_stuck(project, id, &error));
    let result = steps::result_for(error)?;

    let mut how = None;
    match blame::suspect(&result) {
        Suspect::Lane => bail!(result),
        Suspect::Task => {}
        Suspect::Either => {
            try_without_task(project).map_err(|control| confirmed(&result, control))?;
            // So that ending one of two tasks that fail alike always ends the pause.
            if !project.store.task(id).pending_ending().exists() {
                how = Some(blame::signature(&result.reason));
            }
        }
    }

    let failure = Failure { task: id, reason, how, retry };
    let twin = project.coordinator.change_lane_state(|lane| blame::set_aside(lane, &failure, Utc::now()))?;
    if let Some(twin) = twin {
        let command = project.setting.lane.command();
        bail!(Verdict::Pause.because(format!(
            "{}; #{twin} and #{id} failed the same way, so the cause is probably this machine or the forge \
             (if it is the tasks, run `{command} cancel {id}`)",
            result.reason
        )));
    }
    Ok(Skip::Damaged(failure.reason))
}

/// If the disk is short, removes the task's files that can be made again, so that the trial measures it without them.
pub fn make_room(job: &Job) -> Result<()> {
    let project = job.project;
    if project.store.require_free_disk(project.config.limits.free_disk_mb).is_ok() {
        return Ok(());
    }

    job.clean_checkout().remove()?;
    files::remove(&job.folder.base_copy())?;
    let may_hold_work = job.task().builder.open_call.is_some() || project.config_files.replaces_a_stage();
    if may_hold_work { Ok(()) } else { job.worktree.remove() }
}

/// Uses all that every task needs: the disk, the forge, the remote, the sandbox and the tools.
fn try_without_task(project: &Project) -> Result<()> {
    let setting = &project.setting;
    project.store.require_free_disk(project.config.limits.free_disk_mb)?;
    project.lane.overview(project)?;

    let base = project.fetch_base()?;
    if let Some(location) = setting.location.clone() {
        Remote::new(location, &project.config, &project.git, &setting.checkout, setting.lane).try_push(&base)?;
    }
    preflight::tools(project)
}

/// The pause for a failure that `control`, which involved no task, has shown to be the lane's.
fn confirmed(failure: &StepResult, control: Halt) -> Halt {
    let is_explained = matches!(control, Halt::Fault(Fault { blame: Blame::Machine, until: None, .. }));
    if !is_explained && !control.may_be_one_tasks() {
        return control;
    }

    let mut reason = failure.reason.clone();
    if !reason.contains(&control.fact()) {
        reason += &format!("; without the task, too: {control}");
    }
    Verdict::Pause.because(reason).into()
}
