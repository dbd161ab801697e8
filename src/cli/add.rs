use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use super::Global;
use super::output::say;
use crate::model::{Blame, Fault, Halt, Result};
use crate::rules::plan::queue::LONGEST_ISSUE;

/// Create an issue, approve it for the agent, and print its number
#[derive(Args)]
#[command(
    after_help = "Example:\n  dispatch add \"Totals ignore refunds\" --body \"See total() in cart.py.\" --label P1"
)]
pub struct Add {
    #[arg(allow_hyphen_values = true)]
    title: String,
    /// The issue's description
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "body_file")]
    body: Option<String>,
    /// Read the description from a file, or from stdin with "-"
    #[arg(long, value_name = "FILE")]
    body_file: Option<PathBuf>,
    /// Add a label; may be repeated
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// Create the issue without approving it
    #[arg(long)]
    draft: bool,
}

impl Add {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let title = self.title.split_whitespace().collect::<Vec<_>>().join(" ");
        let body = self.body_file.as_deref().map_or(Ok(self.body.unwrap_or_default()), read_body)?;
        if title.is_empty() {
            return Err(Blame::Usage.fault("the title is empty", "describe the change in a few words"));
        } else if title.len() + body.len() > LONGEST_ISSUE {
            return Err(too_long());
        }
        let project = global.enrolled_project()?;
        let approval = (!self.draft).then_some(&project.config.queue.label);
        let labels: Vec<String> = self.labels.iter().chain(approval).map(|label| label.trim().into()).collect();
        let body = body.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        // Not retried: drafts appear in no list that would show whether the first request succeeded.
        let number = project.tracker.create_issue(&title, &body, &labels).map_err(|error| match error {
            Halt::Fault(Fault { unsure: true, fact, .. }) => Blame::Machine.fault(
                format!("{fact}, so the issue may or may not exist"),
                "check the issue list before you add it again",
            ),
            other => other,
        })?;
        say(number.to_string())
    }
}

fn too_long() -> Halt {
    Blame::Usage.fault("the issue is longer than 1 MiB", "commit the long part as a file, and name it in the issue")
}

fn read_body(path: &Path) -> Result<String> {
    let source =
        if path == "-" { std::io::stdin().as_fd().try_clone_to_owned().map(File::from) } else { File::open(path) };
    let mut bytes = Vec::new();
    source.and_then(|file| file.take(LONGEST_ISSUE as u64 + 1).read_to_end(&mut bytes)).map_err(|error| {
        Blame::Usage.fault(format!("cannot read {}: {error}", path.display()), "give `--body-file` a text file")
    })?;
    if bytes.len() > LONGEST_ISSUE {
        return Err(too_long());
    }
    String::from_utf8(bytes)
        .map_err(|_| Blame::Usage.fault(format!("{} is not UTF-8 text", path.display()), "save it as UTF-8"))
}
