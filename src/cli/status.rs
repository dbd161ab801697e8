use std::process::ExitCode;

use chrono::Utc;
use clap::Args;
use serde_json::{Value, json};

use super::Global;
use super::output::{Reader, draw, quiet_if_interrupted, say, tell};
use crate::commands::enrolled::{self, Absence, Enrolled};
use crate::context::Project;
use crate::engine::preview;
use crate::lanes;
use crate::model::{Blame, LaneKind, Result, State};
use crate::render::screen::{Line, Tone};
use crate::render::status;
use crate::rules::watchdog;

/// Show what waits for you, what is running, and the queue
#[derive(Args)]
#[command(after_help = "Examples:\n  dispatch status\n  dispatch status --all --json")]
pub struct Status {
    /// Cover every repository that you run, and each of its lanes
    #[arg(long)]
    all: bool,
    /// Print the last outcome and every open task as one JSON object
    #[arg(long)]
    json: bool,
    /// Exit 69 when ticks have stopped, or the lane is paused, stalled or stopped
    #[arg(long)]
    exit_code: bool,
}

/// Ordered from good to bad.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Well,
    Ailing,
    Unread,
}

/// One lane of one repository, in both forms.
struct Look {
    lines: Vec<Line>,
    json: Value,
    health: Health,
}

impl Status {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let health = if self.all { self.of_all() } else { self.of_one(global) };
        quiet_if_interrupted(health.map(|health| {
            match health == Health::Unread || health == Health::Ailing && self.exit_code {
                true => Blame::Machine.code().into(),
                false => ExitCode::SUCCESS,
            }
        }))
    }

    fn of_one(&self, global: &Global) -> Result<Health> {
        let project = super::up_to_date(global.project()?);
        project.config_files.notice.iter().for_each(|notice| tell(format!("note: {notice}")));
        let look = self.look(&project, None)?;
        if self.json { say(look.json.to_string()).map(drop) } else { draw(&look.lines).map(drop) }?;
        Ok(look.health)
    }

    fn of_all(&self) -> Result<Health> {
        let (mut health, mut objects) = (Health::Well, Vec::new());
        for enrolled in enrolled::all()? {
            let folder = enrolled.folder.display().to_string();
            for (lane, mut look) in self.lanes(enrolled, &folder)? {
                let name = if lane == LaneKind::Issue { folder.clone() } else { format!("{folder}, lane `{lane}`") };
                let gap = (!objects.is_empty()).then(Line::default);
                let heading = gap.into_iter().chain([Tone::Strong.line(name).after(Tone::Faint, "== ")]);
                health = health.max(look.health);
                if !self.json && draw(&heading.chain(look.lines).collect::<Vec<_>>())? == Reader::Gone {
                    return Ok(health);
                }
                (look.json["path"], look.json["lane"]) = (json!(folder), json!(lane));
                objects.push(look.json);
            }
        }
        if self.json {
            say(json!({ "repositories": objects }).to_string())?;
        } else if objects.is_empty() {
            say("You run no repository yet. One is listed from its first `dispatch add` or `dispatch once`.")?;
        }
        Ok(if objects.is_empty() { Health::Ailing } else { health })
    }

    fn lanes(&self, enrolled: Enrolled, folder: &str) -> Result<Vec<(LaneKind, Look)>> {
        let repository = match enrolled.repository {
            Ok(repository) => repository,
            Err(absence) => return Ok(vec![(LaneKind::Issue, absent(&absence))]),
        };
        let (mut looks, mut next) = (Vec::new(), Some(LaneKind::Issue));
        while let Some(lane) = next.take() {
            let look =
                Project::open(&repository, enrolled.config_folder.as_deref(), lanes::of(lane)).and_then(|project| {
                    next = (lane == LaneKind::Issue && project.config.land.is_some()).then_some(LaneKind::Land);
                    self.look(&super::up_to_date(project), Some(folder))
                });
            looks.push((lane, enrolled::caught(look)?.unwrap_or_else(|absence| absent(&absence))));
        }
        Ok(looks)
    }

    /// The JSON comes from this machine's records alone, so that a monitor may ask as often as it likes.
    fn look(&self, project: &Project, folder: Option<&str>) -> Result<Look> {
        let (ticks, today, now) = (project.store.ticks(2)?, project.store.spent_today()?, Utc::now());
        let mut outlook = preview::from_local_state(project)?;
        let mut ailment = watchdog::ailment(&ticks, &outlook.survey, &project.config, now);
        let mut health = if ailment.is_some() { Health::Ailing } else { Health::Well };

        let tasks: Vec<_> = outlook.survey.tasks.iter().filter(|task| task.state() != State::Queued).cloned().collect();
        let reason = ticks.last().map_or("no tick has run yet", |tick| &tick.reason);
        let mut json = status::json(ticks.last().map(|tick| tick.outcome), reason, &tasks);
        (json["problem"], json["today"]) = (json!(ailment), json!(today));
        let damaged = outlook.survey.skipped.iter();
        json["damaged"] = damaged.map(|(number, why)| json!({ "number": number, "reason": why.to_string() })).collect();
        json["last_tick"] = json!(ticks.last());
        json["last_scheduled_tick"] = json!(ticks.iter().rfind(|tick| tick.scheduled));
        if self.json {
            return Ok(Look { lines: Vec::new(), json, health });
        }

        // What is known here is worth showing even when the forge cannot be read.
        let read =
            project.lane.overview(project).and_then(|overview| preview::next_tick(project, overview, None, true));
        match enrolled::caught(read)? {
            Ok(foreseen) => outlook = foreseen,
            Err(why) => {
                (outlook.survey.forge_unread, health) = (true, Health::Unread);
                ailment = Some(format!("the queue cannot be read: {why}"));
            }
        }
        let mut lines = status::page(&outlook, &project.config.queue, folder, now);
        lines.extend(status::footer(&ticks, today, &project.config.limits, ailment.as_deref(), now));
        Ok(Look { lines, json, health })
    }
}

/// It has no `tasks`: a failed read is not an empty list.
fn absent(absence: &Absence) -> Look {
    let (why, gone) = (absence.to_string(), matches!(absence, Absence::Gone(_)));
    Look {
        lines: vec![status::problem(&why)],
        json: json!({ "error": if gone { "gone" } else { "broken" }, "problem": why }),
        health: if gone { Health::Ailing } else { Health::Unread },
    }
}
