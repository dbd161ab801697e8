use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Global;

#[derive(Args)]
pub struct Eject;

impl Eject {
    pub fn run(self, _global: &Global) -> Result<ExitCode> {
        anyhow::bail!("`dispatch eject` is not built yet")
    }
}
