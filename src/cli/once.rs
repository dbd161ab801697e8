use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Global;
use super::output::say;
use super::progress::Progress;
use crate::engine;
use crate::model::IssueNumber;
use crate::project::Project;
use crate::render::status;

/// Run one tick: settle what people did, then take one issue as far as it can go
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch once --json --exit-code")]
pub struct Once {
    /// Take no issue but this one
    #[arg(long, value_name = "N")]
    issue: Option<IssueNumber>,
    /// Print one JSON object on stdout
    #[arg(long)]
    json: bool,
    /// Exit 0 only when ready; 20 blocked, 75 waiting, 3 nothing done, 69 paused
    #[arg(long)]
    exit_code: bool,
}

impl Once {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let repository = global.repository()?;
        repository.enrol()?;
        let project = Project::open_or_catch_up(&repository, global.config(), global.lane)?;
        let report = engine::tick(&project, self.issue, &mut Progress::default())?;
        if self.json {
            say(status::json(Some(report.outcome), &report.reason, &report.tasks).to_string())?;
        } else {
            let next_steps = report.tasks.iter().flat_map(status::next_steps).map(|line| format!("\n  {line}"));
            say(format!("{}: {}{}", report.outcome, report.reason, next_steps.collect::<String>()))?;
        }
        Ok(if self.exit_code || !report.outcome.is_healthy() {
            report.outcome.code().into()
        } else {
            ExitCode::SUCCESS
        })
    }
}
