//! `once --dry-run`.

use std::process::ExitCode;

use serde_json::json;

use super::output::{draw, say, tell};
use super::{Global, up_to_date};
use crate::engine::preview;
use crate::model::{Result, TaskId};
use crate::render::terminal::screen::Tone;
use crate::render::terminal::status;
use crate::rules::plan::Plan;

/// With `exit_code`, 0 means that a tick would work on a task.
pub fn run(global: &Global, only: Option<TaskId>, json: bool, exit_code: bool) -> Result<ExitCode> {
    let project = up_to_date(global.project()?);
    project.forge.leave_no_trace()?;
    let overview = project.lane.overview(&project)?;
    project.config_files.notice.iter().for_each(|notice| tell(format!("note: {notice}")));
    if let Some(default) = &overview.default_branch
        && project.setting.config_folder.is_none()
        && *default != project.setting.default_branch
    {
        tell(format!(
            "note: `{}` has new commits on the forge; a tick would fetch them and use that configuration",
            default.0
        ));
    }
    let mut outlook = preview::next_tick(&project, overview, only, false)?;
    let settings = project.config.queue.clone();
    outlook.plan = preview::try_tools(project, outlook.plan)?;
    let sentences = status::dry_run(&outlook, &settings);
    let (would, issue, outcome) = match outlook.plan {
        Plan::Claim(number) => ("take", Some(number), None),
        Plan::Continue(number) => ("continue", Some(number), None),
        Plan::Rest(outcome, _) => ("rest", None, Some(outcome)),
    };
    if json {
        let mut object = status::json(outcome, &sentences.join("; "), &[]);
        object["dry_run"] = json!({ "would": would, "issue": issue });
        say(object.to_string())?;
    } else {
        draw(&sentences.into_iter().map(|sentence| Tone::Plain.line(sentence)).collect::<Vec<_>>())?;
    }
    match outcome {
        Some(outcome) if exit_code => Ok(outcome.code().into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}
