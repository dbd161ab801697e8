//! `retry` and `release`, which post the same comment as a person on the forge would.

use std::process::ExitCode;

use clap::Args;

use super::Global;
use super::output::{say, tell};
use super::progress::Progress;
use crate::context::{Job, Project};
use crate::engine::endings::{self, Ended};
use crate::model::{Blame, Context, Ending, LaneKind, Result, State, Target, TaskId, label};
use crate::rules::people::requests::Command;
use crate::rules::people::trusted_text::COMMAND;
use crate::steps::mirror;

#[derive(Args)]
pub struct TaskCommand {
    /// The issue number
    #[arg(value_name = "N")]
    issue: TaskId,
}

impl TaskCommand {
    pub fn run(self, global: &Global, command: Command) -> Result<ExitCode> {
        let project = super::up_to_date(global.enrolled_project()?);
        let number = self.issue;
        let refuse = |fact: String, remedy: &str| Err(Blame::Usage.fault(fact, remedy));
        let job = match Job::open(&project, project.store.task(number)) {
            Err(error) if command == Command::Release && error.concerns_one_task() => {
                return release(&project, number, &format!("The work on #{number}"));
            }
            job => job?,
        };
        let Some(job) = job else {
            return refuse(format!("#{number} has no open task"), "run `dispatch status` to list the tasks");
        };
        job.require_own_repository()?;
        let task = job.task();
        let body = format!("{COMMAND} {command}");
        let pull = task.delivery.pull.as_ref().map(|link| link.number);
        // The land lane knows whether its own task is blocked.
        let is_passed_on = task.state() == State::Ready && task.is_with_land_lane();
        match (command, pull) {
            (Command::Retry, _) if task.state() != State::Blocked && !is_passed_on => {
                return refuse(
                    format!("#{number} is {}, not blocked", task.state()),
                    "run `dispatch status` to see what it waits for",
                );
            }
            (Command::Retry, _) if !mirror::is_shown(task) => {
                return refuse(format!("the question on #{number} is not posted yet"), "run `dispatch once` first");
            }
            (Command::Release, None) => {
                return refuse(
                    format!("#{number} has no pull request yet"),
                    &format!("to stop the work, run `dispatch cancel {number}`"),
                );
            }
            (Command::Release, _) if task.landing().merged.is_some() => {
                return refuse(
                    format!("PR {number} is merged"),
                    &format!("to accept its deploy, run `dispatch --lane land done {number}`"),
                );
            }
            (Command::Release, Some(_)) => return release(&project, number, &task.pull_name()),
            (Command::Retry, _) if global.lane == LaneKind::Issue && !is_passed_on && !task.asks_on_pull() => {
                project.tracker.comment(Target::Issue(number.as_issue()), &body)?
            }
            (_, pull) => project.forge.comment(Target::Pull(pull.context("the task has no pull request")?), &body)?,
        }

        let rest = if is_passed_on {
            "If the land lane is blocked on it, its next tick continues"
        } else {
            "The next tick continues"
        };
        say(format!("Asked for a retry of #{number}. {rest} from where it stopped."))
    }
}

fn release(project: &Project, number: TaskId, pull: &str) -> Result<ExitCode> {
    let lane = project.store.lock()?.context("a running tick has held the lock for a minute; try again")?;

    say(match endings::end(project, number, Ending::Released, &lane, &mut Progress::default())? {
        Ended::Settled(task) if task.progress.released => {
            format!("{} is yours. dispatch will not touch it again.", task.pull_name())
        }
        Ended::Settled(task) => format!("#{number} is {}.", task.state()),
        Ended::Requested => {
            format!("#{number} is running. It will be released before its next model call, push or merge.")
        }
        Ended::NoTask => format!("#{number} has no open task."),
        Ended::Forced(notes) => {
            for note in notes {
                tell(format!("note: {note}"));
            }
            format!("{pull} is yours. If the pull request still has the label `{}`, remove that.", label::ORIGIN)
        }
        Ended::Pending(error) => {
            tell(format!("note: {error}"));
            format!("{pull} is released on this machine. A later tick updates the forge.")
        }
    })
}
