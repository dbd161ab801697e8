use std::process::ExitCode;

use clap::Args;
use serde_json::json;

use super::Global;
use super::output::{draw, say};
use crate::commands::doctor::{self, Diagnosis, Reporter, Status};
use crate::host::secrets;
use crate::model::Result;
use crate::render::terminal::screen::{Line, Tone};
use crate::render::text;

/// Check the setup and show how to fix any problems, without calling a model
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
        let mut record = |name: &str, mut diagnosis: Diagnosis| {
            diagnosis.message = text::line(&secrets::mask(&diagnosis.message), 1000);
            diagnosis.remedy = diagnosis.remedy.as_deref().map(secrets::mask);
            if !self.json {
                draw(&lines(name, &diagnosis))?;
            }
            checks.push((name.into(), diagnosis));
            Ok(())
        };
        doctor::examine(global.repository(), global.config(), global.lane, &mut Reporter(&mut record))?;

        let with = |status| checks.iter().map(|(_, diagnosis)| diagnosis).filter(move |found| found.status == status);
        let failures = with(Status::Fail).count();
        let warnings = with(Status::Warn).count();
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

fn lines(name: &str, diagnosis: &Diagnosis) -> Vec<Line> {
    let (tone, status) = match diagnosis.status {
        Status::Ok => (Tone::Good, "ok   "),
        Status::Warn => (Tone::Warning, "warn "),
        Status::Fail => (Tone::Bad, "FAIL "),
        Status::Skip => (Tone::Faint, "skip "),
    };
    let name = format!("{:<14} ", text::line(name, 40));
    let hint = diagnosis.remedy.iter().map(|remedy| Tone::Plain.line(remedy).after(Tone::Faint, "hint: ").indented(20));
    let result = Tone::Plain.line(&diagnosis.message).after(Tone::Strong, name).after(tone, status);
    [result].into_iter().chain(hint).collect()
}
