use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Global;
use super::output::say;
use crate::model;

/// Stop the lane until `dispatch resume`; a running task keeps its work
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch stop")]
pub struct Stop;

impl Stop {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let stop = model::Stop {
            reason: "a person ran `dispatch stop`; `dispatch resume` starts it again".into(),
            alarm: false,
        };
        global.enrolled_project()?.store.change_lane_state(|lane| lane.stop = lane.stop.take().or(Some(stop)))?;
        say("Stopped. A running task halts before its next model call, push or handoff. To go on: dispatch resume")
    }
}
