use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::Global;
use super::output::say;
use crate::engine::doctor::{self, Chart, Diagnosis, Status};
use crate::host::secrets;
use crate::render::text;

/// Check all that a task needs, and say how to mend what fails; no model is called
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch doctor --json")]
pub struct Doctor {
    /// Print one JSON object on stdout
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let mut checks: Vec<(String, Diagnosis)> = Vec::new();
        let mut hear = |name: &str, mut diagnosis: Diagnosis| {
            diagnosis.message = text::line(&secrets::mask(&diagnosis.message), 1000);
            if !self.json {
                say(line(name, &diagnosis))?;
            }
            checks.push((name.into(), diagnosis));
            Ok(())
        };
        doctor::examine(global.repository(), global.config(), global.lane, &mut Chart(&mut hear))?;

        let with = |status| checks.iter().map(|(_, diagnosis)| diagnosis).filter(move |found| found.status == status);
        let (failures, warnings) = (with(Status::Fail).count(), with(Status::Warn).count());
        if self.json {
            let object = |(name, found): &(String, Diagnosis)| json!({"name": name, "status": found.status, "message": found.message, "remedy": found.remedy});
            say(json!({"ok": failures == 0, "checks": checks.iter().map(object).collect::<Vec<_>>()}).to_string())?;
        } else {
            let start = if failures == 0 { "Ready for a task".into() } else { text::count(failures, "failure") };
            say(format!("\n{start}, with {}.", text::count(warnings, "warning")))?;
        }
        Ok(with(Status::Fail).next().map_or(ExitCode::SUCCESS, |first| first.blame.code().into()))
    }
}

fn line(name: &str, diagnosis: &Diagnosis) -> String {
    let status = if diagnosis.status == Status::Fail { "FAIL".into() } else { diagnosis.status.to_string() };
    let hint = diagnosis.remedy.as_ref().map(|remedy| format!("\n{:20}hint: {remedy}", "")).unwrap_or_default();
    format!("{status:<5}{:<14} {}{hint}", text::line(name, 40), diagnosis.message)
}
