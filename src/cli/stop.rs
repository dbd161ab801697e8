use std::process::ExitCode;

use clap::Args;

use super::Global;
use super::output::{say, tell};
use crate::context::Project;
use crate::model::Result;
use crate::store::Store;
use crate::{lanes, model};

/// Stop all work in this lane until `dispatch resume`; no work is lost
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch stop")]
pub struct Stop;

impl Stop {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let dispatch = global.lane.command();
        let reason = format!("a person ran `{dispatch} stop`; run `{dispatch} resume` to continue");
        let stop = model::Stop { reason, alarm: false };
        // Stopping must work even when the configuration is broken.
        let repository = global.repository()?;
        repository.enrol()?;
        Store::at(repository.state()?, global.lane)
            .change_lane_state(|lane| lane.stop = lane.stop.take().or(Some(stop)))?;
        if let Ok(Project { coordinator, .. }) = Project::open(&repository, global.config(), lanes::of(global.lane)) {
            let shared = coordinator.sync().and_then(|()| coordinator.change_shared_lane(|_| Ok(())).unwrap_or(Ok(())));
            shared.inspect_err(|_| tell("Stopped on this machine, but the other runners could not be notified."))?;
        }
        say(format!(
            "Stopped. A running task halts before its next model call, push or handoff. To continue: {dispatch} resume"
        ))
    }
}
