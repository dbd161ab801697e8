use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Global;

#[derive(Args)]
pub struct Init;

impl Init {
    pub fn run(self, _global: &Global) -> Result<ExitCode> {
        anyhow::bail!("`dispatch init` is not built yet")
    }
}
