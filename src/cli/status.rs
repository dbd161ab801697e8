use std::process::ExitCode;

use anyhow::Result;
use chrono::Utc;
use clap::Args;

use super::Global;
use super::output::{say, tell};
use crate::engine::survey;
use crate::model::State;
use crate::render::status;

/// Show what waits for you, what is running, and the queue
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch status --json")]
pub struct Status {
    /// Print the last outcome and every open task as one JSON object
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let project = global.project()?;
        project.rulebook.notice.iter().for_each(|notice| tell(format!("note: {notice}")));
        let last = project.store.last_tick()?;
        if self.json {
            let mut tasks = survey::survey(&project, Default::default())?.tasks;
            tasks.retain(|task| task.state != State::Queued);
            let reason = last.as_ref().map_or("no tick has run yet", |tick| &tick.reason);
            return say(status::json(last.as_ref().map(|tick| tick.outcome), reason, &tasks).to_string());
        }
        let mut survey = survey::survey(&project, project.forge.overview()?)?;
        survey::look_ahead(&project, &mut survey)?;
        say(status::page(&survey, &project.config.queue, last.as_ref(), Utc::now()))
    }
}
