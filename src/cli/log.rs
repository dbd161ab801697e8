use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::output::say;
use super::{Global, find_job};
use crate::model::{Blame, Entry, IssueNumber};
use crate::render::progress;

/// Print a task's journal, with the way to each prompt, answer and check output
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch log 12")]
pub struct Log {
    #[arg(value_name = "N")]
    issue: IssueNumber,
    /// Print the journal as it is stored: one JSON object a line
    #[arg(long)]
    json: bool,
}

impl Log {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let project = global.project()?;
        let fault = || {
            Blame::Usage.fault(format!("no task for #{} has run here", self.issue), "`dispatch status` lists the tasks")
        };
        let job = find_job(&project, self.issue)?.ok_or_else(fault)?;
        if self.json {
            return say(job.journal.to_lines()?.trim_end());
        }
        let timeline: Vec<String> = job.journal.entries().iter().flat_map(lines).collect();
        let logs = job.folder.log("");
        say(format!("{}\n\nTimes are UTC. The files in brackets are in {}", timeline.join("\n"), logs.display()))
    }
}

fn lines(entry: &Entry) -> impl Iterator<Item = String> {
    let detail = progress::detail(&entry.event);
    let detail =
        detail.map(|(line, logs)| if logs.is_empty() { line } else { format!("{line} [{}]", logs.join(", ")) });
    progress::headline(&entry.event)
        .into_iter()
        .chain(detail)
        .map(|line| format!("{} {line}", entry.at.format("%m-%d %H:%M:%S")))
}
