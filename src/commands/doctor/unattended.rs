//! What happens while nobody watches: the schedule, its last tick, and the alerts.

use chrono::Utc;

use super::{Diagnosis, Reporter, fail, ok, warn};
use crate::context::Project;
use crate::engine::alerts::Sender;
use crate::engine::planner;
use crate::host::scheduler;
use crate::model::{Alert, AlertKind, LaneKind, Result, Tick};
use crate::render::{status, text};
use crate::rules::watchdog;

const INSTALL: &str = "run `dispatch schedule --install`";

pub fn examine(project: &Project, reporter: &mut Reporter) -> Result<()> {
    reporter.note("schedule", schedule(project))?;
    reporter.note("ticks", ticks(project))?;
    reporter.note("alerts", alerts(project)).map(drop)
}

fn resume(project: &Project) -> String {
    match project.setting.lane {
        LaneKind::Issue => "`dispatch resume`".into(),
        lane => format!("`dispatch resume --lane {lane}`"),
    }
}

fn last_scheduled(ticks: &[Tick]) -> Option<&Tick> {
    ticks.iter().rfind(|tick| tick.scheduled)
}

fn schedule(project: &Project) -> Result<Diagnosis> {
    let names: Vec<String> = scheduler::installed(&project.setting.git_folder, project.setting.lane)?
        .iter()
        .map(ToString::to_string)
        .collect();
    Ok(match &names[..] {
        [one] => ok(format!("{one} has an entry")),
        [] if last_scheduled(&project.store.ticks(2)?).is_some() => ok("no entry of ours, but something has run ticks"),
        [] => warn("none, so a tick runs only when you start one", INSTALL),
        _ => warn(format!("both {} have an entry", names.join(" and ")), INSTALL),
    })
}

/// A scheduler has its own PATH and credentials, so only its ticks can tell whether it works.
fn ticks(project: &Project) -> Result<Diagnosis> {
    let (ticks, now) = (project.store.ticks(2)?, Utc::now());
    let survey = planner::local_state(project)?;
    if let Some(stop) = &survey.lane.stop {
        return Ok(fail(&stop.reason, format!("run {}", resume(project))));
    }
    let Some(tick) = last_scheduled(&ticks).or(ticks.last()) else { return Ok(ok("none has run yet")) };
    let which = if tick.scheduled { "scheduled one" } else { "one, by hand" };
    let seen = format!("the last {which}, {} ago, was {}", text::between(tick.at, now), status::summarize(tick));
    let mend = format!("mend that, then run {}", resume(project));
    let scheduled: Vec<Tick> = ticks.iter().filter(|tick| tick.scheduled).cloned().collect();
    let stopped =
        || watchdog::ailment(&scheduled, &survey, &project.config, now).filter(|ailment| ailment.starts_with("ticks"));
    Ok(match (tick.scheduled, tick.outcome.is_healthy()) {
        (true, false) => fail(seen, mend),
        (false, false) => warn(seen, mend),
        (true, true) if stopped().is_some() => fail(format!("they have stopped: {seen}"), INSTALL),
        (_, true) => ok(seen),
    })
}

/// The heartbeat is not run: it would tell the monitor that ticks are running.
fn alerts(project: &Project) -> Result<Diagnosis> {
    let (settings, setting) = (&project.config.alerts, &project.setting);
    if settings.command.is_none() {
        let fact = "there is no `alerts.command`, so a question or a pause waits until you look";
        return Ok(warn(fact, "set one; docs/recipes.md has Slack and ntfy"));
    }
    let message = "A test from `dispatch doctor`: alerts reach you.".into();
    let alert = Alert { event: AlertKind::Test, message, issue: None, url: None, at: Utc::now() };
    let sent = Sender { settings, checkout: &setting.checkout, lane: setting.lane }.send(&alert);
    Ok(match sent {
        Err(error) if error.is_interrupt() => return Err(error),
        Err(error) => fail(
            error.to_string().trim_end_matches("; the next tick tries again"),
            "try that command in bash, with DISPATCH_MESSAGE set",
        ),
        Ok(()) => ok("`alerts.command` took a test alert; see that it arrived"),
    })
}
