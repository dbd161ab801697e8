use std::process::ExitCode;

use anyhow::Result;
use chrono::Utc;
use clap::Args;

use super::Global;
use super::output::say;
use crate::forge;
use crate::host::files;

/// End a pause or a stop now
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch resume")]
pub struct Resume;

impl Resume {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let project = global.enrolled_project()?;
        files::remove(&forge::rate_limit_file(&project.setting.state))?;
        let was_paused = project.store.change_lane_state(|lane| {
            let pauses = lane.pause.iter_mut().chain(lane.red_base.iter_mut().map(|(_, pause)| pause));
            // The pause stays on record until a tick goes well, which is what tells a recovery.
            pauses.map(|pause| (pause.until, pause.count) = (Utc::now(), 0)).count() + lane.stop.take().iter().count()
                > 0
        })?;
        say(if was_paused { "Resumed. The next tick tries again." } else { "Nothing is paused or stopped." })
    }
}
