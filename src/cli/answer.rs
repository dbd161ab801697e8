use std::process::ExitCode;

use clap::Args;

use super::output::say;
use super::{Global, find_issue, find_job};
use crate::context::Job;
use crate::forge::reading_before_retry;
use crate::model::{Blame, LaneKind, PullNumber, Result, State, Target, TaskId, label};
use crate::rules::trusted_text::COMMAND;

/// Answer an issue's question, or send its pull request back with what to change
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch answer 12 \"Round half up, as the invoices do.\"")]
pub struct Answer {
    #[arg(value_name = "N")]
    issue: TaskId,
    #[arg(allow_hyphen_values = true)]
    text: String,
}

impl Answer {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let number = self.issue;
        if self.text.trim().is_empty() {
            return Err(Blame::Usage.fault("the answer is empty", "say what should happen"));
        }
        let project = super::up_to_date(global.project()?);
        if let Ok(Some(job)) = Job::open(&project, project.store.task(number)) {
            job.require_own_repository()?;
        }
        let body = format!("{COMMAND} {}", self.text.trim());
        if global.lane == LaneKind::Land {
            project.forge.comment(Target::Pull(number.as_pull()), &body)?;
            return say(format!("Said on PR {number}. If the lane has it, the next tick starts a new attempt."));
        }
        let before = find_issue(&project, number.as_issue())?;
        if !before.issue.open {
            return Err(Blame::Usage.fault(format!("issue #{number} is closed"), "file a new one with `dispatch add`"));
        }
        // The second lane reads only the pull request.
        let task = find_job(&project, number)?.map(|job| job.task().clone());
        if let Some(pull) = task
            .filter(|task| task.state() == State::Ready && task.is_with_land_lane())
            .and_then(|task| task.delivery.pull)
        {
            project.forge.comment(Target::Pull(pull.number), &body)?;
            return say(format!("Said on PR {}, which is with the second lane. It starts a new attempt.", pull.number));
        }
        reading_before_retry(|| {
            let posted = find_issue(&project, number.as_issue())?
                .comments
                .iter()
                .skip(before.comments.len())
                .any(|comment| comment.body == body);
            if posted { Ok(()) } else { project.forge.comment(Target::Issue(number.as_issue()), &body) }
        })?;
        say(match find_job(&project, number)?.map(|job| job.task().state()) {
            Some(State::Blocked) => format!("Answered. The next tick goes on with #{number}."),
            Some(State::Ready) => format!("Sent back. The next tick starts a new attempt at #{number}."),
            Some(State::Working | State::Waiting) => {
                format!("Noted. #{number} starts a new attempt with it, before its next model call.")
            }
            _ if before.issue.labels.has(label::NEEDS_INFO) => format!(
                "Noted on #{number}, but no task for it is open here. To let a new one start and read it, run \
                 `dispatch label {number} {} --remove`.",
                label::NEEDS_INFO
            ),
            _ => format!("Noted on #{number}. No task for it is open here; one that starts will read it."),
        })
    }
}
