use std::process::ExitCode;

use clap::Args;

use super::output::say;
use super::{Global, find_issue};
use crate::model::{IssueNumber, Result, Target};

/// Add or remove an issue's labels, for example to approve a draft
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch label 12 ready-for-agent no-new-test")]
pub struct Label {
    /// The issue number
    #[arg(value_name = "N")]
    issue: IssueNumber,
    #[arg(value_name = "LABEL", required = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    labels: Vec<String>,
    /// Remove the labels instead of adding them
    #[arg(long)]
    remove: bool,
}

impl Label {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let project = global.project()?;
        let target = Target::Issue(self.issue);
        let current = find_issue(&project, self.issue)?.issue.labels;
        if self.remove {
            for label in self.labels.iter().filter_map(|label| current.find(label)) {
                project.tracker.remove_label(target, label)?;
            }
        } else {
            let labels: Vec<String> = self.labels.iter().map(|label| label.trim().into()).collect();
            project.tracker.add_labels(target, &labels)?;
        }
        let labels = find_issue(&project, self.issue)?.issue.labels.0;
        say(format!("#{} has {}", self.issue, if labels.is_empty() { "no labels".into() } else { labels.join(", ") }))
    }
}
