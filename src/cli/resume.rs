use std::process::ExitCode;

use anyhow::Result;
use chrono::Utc;
use clap::Args;

use super::Global;
use super::output::say;
use crate::forge;
use crate::host::files;
use crate::model::{Ending, Event};
use crate::project::Job;
use crate::rules::lane;

/// End a pause, a stop, or the second lane's hold after a failed deploy
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch resume")]
pub struct Resume;

impl Resume {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let project = global.enrolled_project()?;
        files::remove(&forge::rate_limit_file(&project.setting.state))?;
        let was_paused = project.store.change_lane_state(|state| lane::resume(state, Utc::now()))?;
        let mut released = false;
        for number in project.store.open_tasks()? {
            if let Some(mut job) =
                Job::open(&project, project.store.task(number)).ok().flatten().filter(|job| job.task().holds_merges())
            {
                job.record(Event::Requested { ending: Ending::Done })?;
                released = true;
            }
        }
        say(if was_paused || released {
            "Resumed. The next tick tries again."
        } else {
            "Nothing is paused or stopped."
        })
    }
}
