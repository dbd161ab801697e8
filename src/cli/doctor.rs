use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Global;

#[derive(Args)]
pub struct Doctor;

impl Doctor {
    pub fn run(self, _global: &Global) -> Result<ExitCode> {
        anyhow::bail!("`dispatch doctor` is not built yet")
    }
}
