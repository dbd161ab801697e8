use std::process::ExitCode;

use chrono::Utc;
use clap::Args;

use super::Global;
use super::output::say;
use crate::context::Job;
use crate::forge;
use crate::host::files;
use crate::model::{Ending, LaneState, Result};
use crate::rules::health::lane;

/// Continue after a pause, `dispatch stop` or a failed deploy
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch resume")]
pub struct Resume {
    /// Continue open tasks at the remote's new address, after the repository was renamed or moved
    #[arg(long)]
    moved: bool,
}

impl Resume {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let project = global.enrolled_project()?;
        files::remove(&forge::rate_limit_file(&project.setting.state))?;
        project.coordinator.sync()?;
        let resume = |state: &mut LaneState| lane::resume(state, Utc::now());
        let shared = project.coordinator.change_shared_lane(|lane| Ok(resume(&mut lane.state)));
        let was_paused = shared.unwrap_or_else(|| project.store.change_lane_state(resume))?;
        let mut released = false;
        for number in project.store.open_tasks()? {
            let Ok(Some(mut job)) = Job::open(&project, project.store.task(number)) else { continue };
            if self.moved {
                released |= job.confirm_move()?;
            } else if job.task().holds_merges() && !job.is_foreign()? {
                job.request(Ending::Done)?;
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
