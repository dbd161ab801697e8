//! `cancel`, `close` and `done`.

use std::process::ExitCode;

use clap::Args;

use super::output::{say, tell};
use super::progress::Progress;
use super::{Global, find_issue, find_job};
use crate::context::Project;
use crate::engine::endings::{self, Ended};
use crate::engine::kept_work;
use crate::lanes::issue::promote;
use crate::model::{Blame, Context, Ending, LaneKind, Resolution, Result, State, Task, TaskId};
use crate::rules::land;
use crate::steps::mirror;

#[derive(Args)]
pub struct End {
    /// The issue number
    #[arg(value_name = "N")]
    issue: TaskId,
}

impl End {
    pub fn close(self, global: &Global) -> Result<ExitCode> {
        let project = global.enrolled_project()?;
        let number = self.issue.as_issue();
        if project.setting.lane == LaneKind::Land {
            return Err(Blame::Usage.fault("`close` closes an issue, not a pull request", "leave out `--lane land`"));
        }
        find_issue(&project, number)?;

        self.run(global, Ending::Cancelled)?;
        // Only now, since the task may have turned out to be merged, and closed the issue as delivered.
        if find_issue(&project, number)?.issue.open {
            project.tracker.close_as_not_planned(number)?;
        }
        say(format!("#{number} is closed."))
    }

    pub fn run(self, global: &Global, ending: Ending) -> Result<ExitCode> {
        let project = global.enrolled_project()?;
        let number = self.issue;
        let lane = project.store.lock()?.context("a running tick has held the lock for a minute; try again")?;
        let state = if ending == Ending::Done { "done" } else { "cancelled" };

        match endings::end(&project, number, ending, &lane, &mut Progress::default())? {
            Ended::NoTask => without_task(&project, number, ending),
            Ended::Requested => {
                say(format!("#{number} is running. It will end before its next model call, push or handoff."))
            }
            Ended::Settled(task) => say(describe(&project, &task)?),
            Ended::Forced(notes) => {
                for note in notes {
                    tell(format!("note: {note}"));
                }
                say(format!("#{number} is {state}. Check its labels on the forge, which may be out of date."))
            }
            Ended::Pending(error) => {
                tell(format!("note: {error}"));
                say(format!("#{number} is {state} on this machine. A later tick updates the forge."))
            }
        }
    }
}

fn describe(project: &Project, task: &Task) -> Result<String> {
    let mut report = format!("#{} is {}.", task.id(), task.state());
    if task.state() == State::Done && !task.resolves_issues() {
        report = partly_done(task.id());
    }
    if let Some(job) = find_job(project, task.id())? {
        let reference = job.reference();
        if kept_work::holds(project, &reference, task.head())? {
            report += &format!(" Its work is kept at commit {}, in {reference}.", task.head().short());
        }
    }
    Ok(report)
}

fn partly_done(id: TaskId) -> String {
    format!("#{id} is partly done, so its issue stays open.")
}

/// The issue is only queued, or its task's state is not on this machine.
fn without_task(project: &Project, number: TaskId, ending: Ending) -> Result<ExitCode> {
    if project.setting.lane == LaneKind::Land {
        return Err(Blame::Usage.fault(
            format!("the land lane has no task for PR {number}"),
            "to take it out of the queue, remove its `agent-review:needed` label",
        ));
    }
    let number = number.as_issue();
    let forge = &*project.forge;
    let record = find_issue(project, number)?;
    mirror::withdraw_approval(&*project.tracker, &record, &project.config.queue)?;
    let mut is_partial = false;
    for pull in project.overview()?.pulls.iter().filter(|pull| pull.issue() == Some(number)) {
        let body = forge.pull(pull.link.number)?.body;
        if land::own_issue(pull, &body) == Some(number) {
            is_partial |= land::remaining(pull, &body).is_some();
            forge.close_pull(pull.link.number)?;
        }
    }
    if ending == Ending::Done && is_partial {
        return say(partly_done(number.into()));
    }
    if ending == Ending::Done && project.tracker.resolution(number)? != Some(Resolution::Delivered) {
        project.tracker.close_issue(number)?;
        promote::promote(project, number)?;
    }
    say(format!("#{number} is {}.", if ending == Ending::Done { "closed" } else { "out of the queue" }))
}
