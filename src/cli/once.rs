use std::process::ExitCode;

use clap::Args;

use super::output::{OUR_BUG, say, tell};
use super::progress::Progress;
use super::{Global, dry_run};
use crate::context::Project;
use crate::engine::{self, Report};
use crate::lanes;
use crate::model::{AlertKind, Result, TaskId};
use crate::render::status;

/// Run one tick: settle what people did, then take one issue as far as it can go
#[derive(Args, Default)]
#[command(after_help = "Examples:\n  dispatch once --dry-run\n  dispatch once --json --exit-code")]
pub struct Once {
    /// Take no issue but this one
    #[arg(long, value_name = "N")]
    issue: Option<TaskId>,
    /// Say what a tick would take and why, and write nothing
    #[arg(long, conflicts_with = "quiet")]
    dry_run: bool,
    /// Print only when a person must act, and each such thing once
    #[arg(long, short)]
    pub quiet: bool,
    /// Print one JSON object on stdout
    #[arg(long)]
    json: bool,
    /// Exit 0 only when ready; 20 blocked, 75 waiting, 3 nothing done, 69 paused or stalled
    #[arg(long)]
    exit_code: bool,
}

impl Once {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        if self.dry_run {
            return dry_run::run(global, self.issue, self.json, self.exit_code);
        }
        let report = self.tick(global)?;
        Ok(match report.outcome.code() {
            _ if report.our_bug => OUR_BUG.into(),
            code if self.exit_code || !report.outcome.is_healthy() => code.into(),
            _ => ExitCode::SUCCESS,
        })
    }

    pub fn tick(&self, global: &Global) -> Result<Report> {
        let repository = global.repository()?;
        repository.enrol()?;
        // Before anything that can fail: until this is done, the user may be logged out.
        if let Some(Err(error)) = repository.state()?.parent().map(crate::agent::recover_logins) {
            complain(&[error.to_string()]);
        }
        let project = Project::open_or_catch_up(&repository, global.config(), lanes::of(global.lane));
        let report = project.and_then(|project| engine::tick(&project, self.issue, &mut Progress::new(self.quiet)));
        let report = report.inspect_err(|error| {
            if !error.is_interrupt() {
                complain(&engine::cannot_start(&repository, global.lane, error).unwrap_or_default());
            }
        })?;
        complain(&report.complaints);
        if self.json {
            say(status::json(Some(report.outcome), &report.reason, &report.tasks).to_string())?;
        } else if self.quiet {
            for alert in report.alerts.iter().filter(|alert| alert.event != AlertKind::Recovered) {
                let task = report.tasks.iter().find(|task| Some(task.id()) == alert.issue);
                say(with_next_steps(&alert.message, task))?;
            }
        } else {
            say(with_next_steps(&format!("{}: {}", report.outcome, report.reason), &report.tasks))?;
        }
        Ok(report)
    }
}

fn complain(complaints: &[String]) {
    complaints.iter().for_each(|complaint| tell(format!("warning: {complaint}")));
}

fn with_next_steps<'a>(line: &str, tasks: impl IntoIterator<Item = &'a crate::model::Task>) -> String {
    tasks.into_iter().flat_map(status::next_steps).fold(line.into(), |text, step| format!("{text}\n  {step}"))
}
