use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Global;

#[derive(Args)]
pub struct Schedule;

impl Schedule {
    pub fn run(self, _global: &Global) -> Result<ExitCode> {
        anyhow::bail!("`dispatch schedule` is not built yet")
    }
}
