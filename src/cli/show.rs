use std::process::ExitCode;

use clap::Args;

use super::output::say;
use super::{Global, find_issue, find_job};
use crate::model::{Result, State, TaskId};
use crate::render::{comments, recheck};

/// Show an issue's open question, or its pull request's description
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch show 12")]
pub struct Show {
    /// The issue number
    #[arg(value_name = "N")]
    issue: TaskId,
}

impl Show {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let project = super::up_to_date(global.project()?);
        let mut job = find_job(&project, self.issue)?;
        match &job {
            // The number now names another repository's issue.
            Some(old) if old.task().state().is_finished() && old.is_foreign()? => job = None,
            Some(job) => job.require_own_repository()?,
            None => {}
        }
        if let Some(job) = job.as_ref().filter(|job| job.task().state() == State::Blocked) {
            let question = comments::question(job.task(), &|name| job.read_log(name));
            return say(format!("# {}\n\n{question}", job.task().claim.brief.title));
        }
        let task = job.as_ref().map(|job| job.task());
        let status = task
            .filter(|task| task.state() != State::Ready)
            .map(|task| comments::status(task) + "\n\n")
            .unwrap_or_default();
        if let Some(link) = task.and_then(|task| task.delivery.pull.as_ref()) {
            let record = project.forge.pull(link.number)?;
            return say(format!("# {}\n\n{status}{}", record.title, recheck::without_markers(&record.body)));
        }
        let issue = find_issue(&project, self.issue.as_issue())?.issue;
        let state = if issue.open { "Open" } else { "Closed" };
        say(format!("# {}\n\n{status}{state}. Labels: {}\n\n{}", issue.title, issue.labels.0.join(", "), issue.body)
            .trim_end())
    }
}
