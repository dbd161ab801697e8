//! The real bubblewrap, with real toolchains and the real Claude Code inside.

mod claude;
mod large_files;
mod logins;
mod samples;
mod shortcuts;
mod unreadable;
mod walls;

use crate::support::{Builder, Output, World};

/// The scripted agent keeps its notes in `agent/`, so that is where a test looks for what happened inside.
fn sandboxed(builder: Builder) -> Builder {
    builder.tool("bwrap").config("[workspace]\nsandbox = 'bubblewrap'\nwritable = ['$WORLD/agent']")
}

#[track_caller]
fn shell(world: &World, line: &str) -> Output {
    let mut command = world.command(world.path("bin/bash"));
    command.args(["-ec", line]);
    world.start(command).finish().ok()
}
