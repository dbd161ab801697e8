use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::once::Once;
use super::{Global, output};
use crate::forge;
use crate::host::{binary, process, survivors};
use crate::model::{Outcome, Result};

/// Run `dispatch once` repeatedly until Ctrl-C
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch watch --every 1m")]
pub struct Watch {
    /// The time between ticks; there is no wait after a tick that finishes a task
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = gap)]
    every: Duration,
    /// Print only what needs your attention
    #[arg(long, short)]
    quiet: bool,
}

fn gap(text: &str) -> Result<Duration, &'static str> {
    let sensible = |gap: &Duration| !gap.is_zero() && gap.as_secs() <= 86_400;
    humantime::parse_duration(text)
        .ok()
        .filter(sensible)
        .ok_or("expected a duration of up to one day, such as 30s or 10m")
}

impl Watch {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        // A bad configuration is fatal only at the start. Later, it can be fixed while this keeps running.
        if !binary::is_restart() {
            global.project()?;
        }
        let mut once = Once::default();
        once.quiet = self.quiet;
        loop {
            survivors::reap();
            forge::forget_tokens();
            // Skip the tick if an upgraded binary cannot run, because every stage would fail.
            match follow_upgrade().and_then(|()| once.tick(global)) {
                Ok(report) if matches!(report.outcome, Outcome::Ready | Outcome::Merged | Outcome::Blocked) => continue,
                Ok(_) => {}
                Err(error) if error.is_interrupt() => return Err(error),
                Err(error) => _ = output::failure(&error),
            }
            process::sleep_and(self.every, survivors::reap)?;
        }
    }
}

fn follow_upgrade() -> Result<()> {
    if binary::was_replaced() { binary::restart() } else { Ok(()) }
}
