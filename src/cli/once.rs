use std::ffi::OsString;
use std::process::ExitCode;

use clap::Args;

use super::output::{OUR_BUG, say, tell};
use super::progress::Progress;
use super::{Global, dry_run};
use crate::context::Project;
use crate::engine::{self, Report};
use crate::host::detached;
use crate::lanes;
use crate::model::{AlertKind, Result, TaskId};
use crate::render::terminal::status;

/// Run one tick: pick up replies and merges, then take one issue as far as possible
#[derive(Args, Default)]
#[command(after_help = "Examples:\n  dispatch once --dry-run\n  dispatch once --json --exit-code")]
pub struct Once {
    /// Work only on this issue
    #[arg(long, value_name = "N")]
    issue: Option<TaskId>,
    /// Show what the tick would do and why, without changing anything
    #[arg(long, conflicts_with = "quiet")]
    dry_run: bool,
    /// Print only what needs your attention, once per event
    #[arg(long, short)]
    pub quiet: bool,
    /// Print one JSON object on stdout
    #[arg(long)]
    json: bool,
    /// Exit with the outcome: 0 ready, 20 question, 75 waiting, 3 nothing done, 69 paused or stalled
    #[arg(long)]
    exit_code: bool,
    /// Start the tick in the background and exit, for a scheduler that never overlaps a job
    #[arg(long, conflicts_with_all = ["issue", "dry_run", "json", "exit_code"])]
    detach: bool,
}

impl Once {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        if self.dry_run {
            return dry_run::run(global, self.issue, self.json, self.exit_code);
        }
        if self.detach {
            return self.start_in_background(global).map(|()| ExitCode::SUCCESS);
        }
        let report = self.tick(global)?;
        Ok(match report.outcome.code() {
            _ if report.our_bug => OUR_BUG.into(),
            code if self.exit_code || !report.outcome.is_healthy() => code.into(),
            _ => ExitCode::SUCCESS,
        })
    }

    fn start_in_background(&self, global: &Global) -> Result<()> {
        let mut arguments: Vec<OsString> = vec!["-C".into(), std::env::current_dir()?.into()];
        if let Some(folder) = global.config() {
            arguments.extend(["--config".into(), std::path::absolute(folder)?.into()]);
        }
        arguments.extend(["--lane".into(), global.lane.to_string().into(), "once".into()]);
        if self.quiet {
            arguments.push("--quiet".into());
        }
        detached::start_dispatch(&arguments)
    }

    pub fn tick(&self, global: &Global) -> Result<Report> {
        let repository = global.repository()?;
        repository.enrol()?;
        // Do this first: until the login is restored, the user may be logged out of their agent.
        if let Some(Err(error)) = repository.state()?.parent().map(crate::agent::recover_logins) {
            warn(&[error.to_string()]);
        }
        let project = Project::open_or_catch_up(&repository, global.config(), lanes::of(global.lane));
        let report = project.and_then(|project| engine::tick(&project, self.issue, &mut Progress::new(self.quiet)));
        let report = report.inspect_err(|error| {
            if !error.is_interrupt() {
                warn(&engine::cannot_start(&repository, global.lane, error).unwrap_or_default());
            }
        })?;
        warn(&report.complaints);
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

fn warn(complaints: &[String]) {
    complaints.iter().for_each(|complaint| tell(format!("warning: {complaint}")));
}

fn with_next_steps<'a>(line: &str, tasks: impl IntoIterator<Item = &'a crate::model::Task>) -> String {
    tasks.into_iter().flat_map(status::next_steps).fold(line.into(), |text, step| format!("{text}\n  {step}"))
}
