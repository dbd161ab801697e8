use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Global;

#[derive(Args)]
pub struct Manual;

impl Manual {
    pub fn run(self, _global: &Global) -> Result<ExitCode> {
        anyhow::bail!("`dispatch manual` is not built yet")
    }
}
