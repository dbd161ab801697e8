use std::process::ExitCode;

use clap::Args;

use super::Global;
use super::output::say;
use crate::model::Result;

/// Print the JSON Schema of .dispatch/config.toml, for an editor
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch schema > .dispatch/config.schema.json")]
pub struct Schema;

impl Schema {
    pub fn run(self, _global: &Global) -> Result<ExitCode> {
        say(format!("{:#}", crate::config::schema()))
    }
}
