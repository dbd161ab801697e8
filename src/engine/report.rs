//! The end of a tick: run the watchdog, record the outcome and send alerts.

use std::time::Duration;

use chrono::{TimeDelta, Utc};

use super::alerts::Sender;
use super::planner;
use crate::context::{Project, Repository};
use crate::host::secrets;
use crate::model::{Alert, Entry, Halt, LaneKind, LaneState, Outcome, Result, Task, Tick, Watch};
use crate::rules::health::watchdog::{self, milestones, sleep};
use crate::rules::health::{blame, clock, lane, outbox};
use crate::rules::plan::PlanInput;
use crate::store::Store;

pub struct Report {
    pub outcome: Outcome,
    pub reason: String,
    /// The tasks that the tick worked on.
    pub tasks: Vec<Task>,
    /// The alerts that the tick raised.
    pub alerts: Vec<Alert>,
    /// What went wrong in recording or alerting. It never changes the outcome.
    pub complaints: Vec<String>,
    /// A panic ended the work.
    pub our_bug: bool,
}

/// `schedule` sets the variable. A hand-written cron line is recognised by `--quiet` with no terminal.
fn is_scheduled() -> bool {
    use std::io::IsTerminal;
    let quiet = std::env::args_os().any(|argument| argument == "--quiet" || argument == "-q");
    std::env::var_os("DISPATCH_SCHEDULED").is_some_and(|value| !value.is_empty())
        || quiet && !std::io::stderr().is_terminal()
}

/// A schedule that is slower than the usual one gives its interval as that variable's value, such as `1h`.
fn stated_interval() -> Option<u32> {
    humantime::parse_duration(&std::env::var("DISPATCH_SCHEDULED").ok()?).ok()?.as_secs().try_into().ok()
}

fn tick_now(outcome: Outcome, reason: &str) -> Tick {
    Tick { at: Utc::now(), outcome, reason: secrets::mask(reason), scheduled: is_scheduled() }
}

fn failed_tick(error: &Halt) -> Tick {
    tick_now(Outcome::Paused, &error.to_string())
}

/// `seen` is what the tick's last plan saw, and `ran` how long the tick was awake.
pub fn finish(project: &Project, seen: PlanInput, outcome: Outcome, reason: &str, ran: Duration) -> Report {
    let (mut report, healthy) = review(project, seen, tick_now(outcome, reason), ran);
    // When alerts reach nobody, a missing heartbeat is the only way left to tell the owner.
    let in_trouble = |lane: LaneState| outbox::reaches_nobody(&lane.watch) || lane.stop.is_some_and(|stop| stop.alarm);
    if healthy && !project.store.lane_state().is_ok_and(in_trouble) {
        report.complaints.extend(sender(project).heartbeat().err().map(|error| error.to_string()));
    }
    report
}

/// Records a tick that was killed during a stage, so the watchdog still runs if every tick is killed.
pub fn cut_short(project: &Project, task: &Task) -> Vec<String> {
    let reason = format!("an earlier tick was interrupted while #{} was in {}", task.id(), task.stage().title());
    let (report, _) = review(project, planner::unread(project), tick_now(Outcome::Busy, &reason), Duration::ZERO);
    report.complaints
}

/// Queues the alerts `merged` and `deployed`. It must come before the task is archived, since nothing reads it then.
/// They are not among a report's alerts, because nobody has to act on them.
pub fn announce(project: &Project, task: &Task, entries: &[Entry]) -> Result<()> {
    let Some(land) = &project.config.land else { return Ok(()) };
    let reached = milestones::reached(task, entries, land, Utc::now());
    if reached.is_empty() {
        return Ok(());
    }
    let watch = project.store.lane_state()?.watch;
    if reached.iter().any(|alert| milestones::is_new(&watch, alert)) {
        project.coordinator.change_lane_state(|lane| milestones::raise(&mut lane.watch, &reached))?;
    }
    Ok(())
}

fn sender(project: &Project) -> Sender<'_> {
    Sender { settings: &project.config.alerts, checkout: &project.setting.checkout, lane: project.setting.lane }
}

/// The watchdog may change the outcome to `stalled`. Also returns whether the tick was healthy and could be reviewed.
fn review(project: &Project, mut seen: PlanInput, unreviewed: Tick, ran: Duration) -> (Report, bool) {
    let mut tick = unreviewed.clone();
    let mut alerts = Vec::new();
    // Without them no sleep is detected, which can only make an alert early.
    let earlier = project.store.ticks(2).unwrap_or_default();
    let watched = project.coordinator.close_tick(project.config.alerts.command.is_some(), |state| {
        tick = unreviewed.clone();
        // Read under this lock, so that a tick which ends at the same moment cannot raise the same alert.
        planner::read_tasks(project, &mut seen)?;
        clock::correct(state, Utc::now());
        if tick.scheduled {
            state.watch.interval_seconds = stated_interval();
        }
        sleep::note(&mut state.watch, &earlier, TimeDelta::from_std(ran).unwrap_or_default(), tick.at);
        lane::after_tick(state, &seen, tick.outcome);
        if tick.outcome != Outcome::Paused {
            blame::forget_recovered(state, &seen, tick.at);
        }
        alerts = watchdog::review(state, &seen, &project.config, &mut tick);
        Ok(tick.clone())
    });
    let healthy = tick.outcome.is_healthy() && watched.is_ok();
    let complaints = deliver(&project.store, &sender(project), &tick, watched, &alerts, Some(project));
    let Tick { outcome, reason, .. } = tick;
    (Report { outcome, reason, tasks: Vec::new(), alerts, complaints, our_bug: false }, healthy)
}

/// `watched` says whether this tick should send the outbox. Returns what went wrong.
fn deliver(
    store: &Store,
    sender: &Sender,
    tick: &Tick,
    watched: Result<bool>,
    alerts: &[Alert],
    project: Option<&Project>,
) -> Vec<String> {
    let change = |change: &dyn Fn(&mut Watch)| {
        let change = |lane: &mut LaneState| change(&mut lane.watch);
        project.map_or_else(|| store.change_lane_state(change), |project| project.coordinator.change_lane_state(change))
    };
    let recorded = store.record_tick(tick).and_then(|first_today| if first_today { store.prune() } else { Ok(()) });
    // With a full disk or a damaged record there is no outbox, and an alert on every tick is better than none.
    let send = |alerts: &[Alert]| alerts.iter().map(|alert| sender.send(alert)).fold(Ok(()), Result::and);
    let sent = match &watched {
        Ok(true) => sender.empty_outbox(store, change),
        Ok(false) => Ok(()),
        Err(_) if !alerts.is_empty() => send(alerts),
        Err(error) => send(&watchdog::review_failure(&mut Watch::default(), &failed_tick(error))),
    };
    [watched.map(drop), recorded, sent].into_iter().filter_map(Result::err).map(|error| error.to_string()).collect()
}

/// Reports a tick that has no valid configuration, using the alert command of the last valid one.
pub fn cannot_start(repository: &Repository, lane: LaneKind, error: &Halt) -> Result<Vec<String>> {
    let store = Store::at(repository.state()?, lane);
    let tick = failed_tick(error);
    let mut alerts = Vec::new();
    let watched = store.change_lane_state(|state| alerts = watchdog::review_failure(&mut state.watch, &tick));
    let settings = Project::last_good_config(repository).unwrap_or_default().alerts;
    let sender = Sender { settings: &settings, checkout: &repository.checkout, lane };
    Ok(deliver(&store, &sender, &tick, watched.map(|()| true), &alerts, None))
}
