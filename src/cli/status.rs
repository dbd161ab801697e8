use std::process::ExitCode;

use anyhow::Result;
use chrono::Utc;
use clap::Args;
use serde_json::json;

use super::Global;
use super::output::{say, tell};
use crate::engine::survey;
use crate::model::{Blame, State};
use crate::render::status;
use crate::rules::watchdog;

/// Show what waits for you, what is running, and the queue
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch status --json")]
pub struct Status {
    /// Print the last outcome and every open task as one JSON object
    #[arg(long)]
    json: bool,
    /// Exit 69 when ticks have stopped, or the lane is paused, stalled or stopped
    #[arg(long)]
    exit_code: bool,
}

impl Status {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let project = global.project()?;
        project.rulebook.notice.iter().for_each(|notice| tell(format!("note: {notice}")));
        let (ticks, now) = (project.store.ticks(2)?, Utc::now());
        let mut survey = survey::survey(&project, Default::default())?;
        let mut ailment = watchdog::ailment(&ticks, &survey, &project.config, now);
        if self.json {
            survey.tasks.retain(|task| task.state != State::Queued);
            let reason = ticks.last().map_or("no tick has run yet", |tick| &tick.reason);
            let mut json = status::json(ticks.last().map(|tick| tick.outcome), reason, &survey.tasks);
            (json["problem"], json["today"]) = (ailment.clone().into(), json!(project.store.spent_today()?));
            json["last_tick"] = json!(ticks.last());
            json["last_scheduled_tick"] = json!(ticks.iter().rfind(|tick| tick.scheduled));
            say(json.to_string())?;
        } else {
            // What is known here is worth showing even when the forge cannot be read.
            let queue = project.forge.overview().and_then(|overview| {
                survey = survey::survey_with_queue(&project, overview)?;
                survey::look_ahead(&project, &mut survey)
            });
            if let Err(error) = queue {
                (survey.forge_unread, ailment) = (true, Some(format!("the queue cannot be read: {error:#}")));
            }
            let footer =
                status::footer(&ticks, project.store.spent_today()?, &project.config.limits, ailment.as_deref(), now);
            say(status::page(&survey, &project.config.queue, now) + &footer)?;
        }
        Ok(if (self.exit_code && ailment.is_some()) || survey.forge_unread {
            Blame::Machine.code().into()
        } else {
            ExitCode::SUCCESS
        })
    }
}
