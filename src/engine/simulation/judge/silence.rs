//! P4 and P9: what people are told, and when.

use chrono::TimeDelta;

use super::Judge;
use crate::engine::simulation::tick::Desk;
use crate::engine::simulation::world::{Trouble, World};
use crate::model::*;

/// The judge notes a thing a few effects before the journal does.
const SLACK: TimeDelta = TimeDelta::seconds(30);

fn is_set_aside(alert: &Alert) -> bool {
    let names = |id| alert.message.starts_with(&format!("#{id} cannot continue"));
    alert.event == AlertKind::Blocked && alert.issue.is_some_and(names)
}

impl Judge {
    pub fn tick_begins(&mut self, now: Time) {
        self.unwatched_since.get_or_insert(now);
        self.interrupted = false;
    }

    pub fn tick_ends(&mut self, world: &mut World, desk: &Desk, tick: &Tick, alerts: &[Alert], unread: bool) {
        world.count(&format!("tick {}", tick.outcome));
        alerts.iter().for_each(|alert| world.count(&format!("alert {}", alert.event)));
        self.holds("P3", !unread || !tick.outcome.is_healthy(), "a failed read passes for an empty queue");
        self.holds("P9", !tick.reason.is_empty(), "a tick gives no reason");
        for task in desk.tasks() {
            self.reaches_a_person(world, task, alerts, unread);
        }
        self.stall(world, desk, tick, unread);
        self.trouble_is_told_once(desk, tick, alerts);
    }

    fn reaches_a_person(&mut self, world: &mut World, task: &Task, alerts: &[Alert], unread: bool) {
        let own = || alerts.iter().filter(|alert| alert.issue == Some(task.id()) && !is_set_aside(alert));
        let count = |event| own().filter(|alert| alert.event == event).count();
        let ready = task.state() == State::Ready;
        let blocked = task.state() == State::Blocked;
        let hands_on = self.lane == LaneKind::Issue && world.config.land.is_some();
        let notes = self.of(task);
        let for_the_lane = ready && hands_on && !notes.withheld;
        let questions = notes.questions;
        let resting = &mut notes.resting;
        let Some((since, told, reminded)) = resting else {
            return self.holds("P4", !ready && !blocked, "a task waits for a person without evidence or a question");
        };
        *told += count(if ready { AlertKind::Ready } else { AlertKind::Blocked });
        *reminded += count(AlertKind::Reminder) as i64;
        let periods =
            |slack| (world.now() - *since + slack).num_seconds() / world.config.alerts.reminder.delta().num_seconds();
        // The land lane does the reminding once it has taken the pull request, so this one may skip periods.
        if ready && hands_on && count(AlertKind::Reminder) > 0 {
            *reminded = periods(-SLACK).max(*reminded);
        }
        let fewest = if for_the_lane { 0 } else { periods(-SLACK) };
        let told = *told;
        let reminded = (fewest..=periods(SLACK)).contains(reminded);
        self.holds("P4", ready || blocked, "a task that is ready or blocked does not wait");
        self.holds(
            "P9",
            told == usize::from(!for_the_lane),
            "a task that waits for a person raised no alert, or several",
        );
        self.holds("P9", reminded, "there is not one reminder for each period");
        let own = format!("question-{}-", task.claimed.timestamp_millis());
        let mut asked = world.all_comments(task.id().as_issue());
        asked.retain(|comment| comment.marker().is_some_and(|key| key.starts_with(&own)));
        let last = asked.last();
        let asked = asked.len();
        self.holds("P10", asked <= questions, "a question was posted twice");
        let word =
            task.progress.reason.split(|letter: char| !letter.is_alphabetic()).max_by_key(|word| word.len()).unwrap();
        let asks = !word.is_empty() && last.is_some_and(|comment| comment.body.contains(word));
        if !unread && !self.interrupted && world.has(Trouble::Forge).is_none() {
            let shown = if ready {
                let record = &world.pulls[&task.id().as_issue()].record;
                let says = |what| record.comments.iter().any(|comment| comment.body.contains(what));
                match task.awaited() {
                    Some(Awaited::Hold(_)) => says("Remove the label"),
                    Some(_) => says("Approving will merge it"),
                    None => self.lane == LaneKind::Land || !record.pull.draft,
                }
            } else {
                asks
            };
            self.holds("P4", shown, "the forge does not show what a person must do");
        }
    }

    /// Whether the lane surely has something to take, and whether it may have.
    fn queued(&self, world: &World, tasks: &[(IssueNumber, State)]) -> (bool, bool) {
        let is_new = |number: &IssueNumber| tasks.iter().all(|(other, _)| other != number);
        if self.lane == LaneKind::Issue {
            let queued: Vec<_> = world.marked_issues().map(|issue| issue.number).filter(is_new).collect();
            return (queued.iter().any(|number| world.vetted.contains(number)), !queued.is_empty());
        }
        let pulls: Vec<_> = world.open_pulls().into_iter().filter(is_new).map(|number| &world.pulls[&number]).collect();
        let held = tasks.iter().any(|(number, _)| !world.pulls[number].is_open());
        let asks = pulls.iter().any(|it| {
            let pull = &it.record.pull;
            !pull.draft && pull.labels.0.len() == 2 && it.has(label::REVIEW_NEEDED) && it.labelled_by_a_trusted_hand()
        });
        (asks && !held, !pulls.is_empty())
    }

    /// A stall is never missed, and never made up.
    fn stall(&mut self, world: &World, desk: &Desk, tick: &Tick, unread: bool) {
        let mut tasks = desk.states();
        tasks.retain(|(_, state)| *state != State::Queued);
        let runs = desk.state.stop.is_none();
        let room = self.has_room(world, &tasks, &[]);
        let queued = self.queued(world, &tasks);
        let unfinished = tasks.iter().any(|(_, state)| matches!(state, State::Working | State::Waiting));
        let surely = runs && (unfinished || room && queued.0);
        let maybe = runs && (surely || unread || room && queued.1);
        let progress = tasks.iter().map(|(number, _)| self.notes[number].progress).max().unwrap_or_default();
        let began = if desk.running.is_some() { self.unwatched_since } else { self.unwatched_since.take() };
        self.stuck_since = surely.then(|| self.stuck_since.unwrap_or(tick.at).max(progress));
        self.maybe_stuck_since = maybe.then(|| self.maybe_stuck_since.or(began).unwrap().max(progress));
        let lasted = |since: Option<Time>, slack| {
            since.is_some_and(|since| tick.at - since + slack >= world.config.alerts.stall.delta())
        };
        if tick.outcome == Outcome::Stalled {
            self.holds("P9", lasted(self.maybe_stuck_since, SLACK), "a stall is reported that is none");
        } else if !matches!(tick.outcome, Outcome::Ready | Outcome::Merged | Outcome::Blocked) {
            self.holds("P9", !lasted(self.stuck_since, -SLACK), "work stands still in silence");
        }
    }

    fn trouble_is_told_once(&mut self, desk: &Desk, tick: &Tick, alerts: &[Alert]) {
        let running = tick.outcome.is_healthy() && desk.state.stop.is_none();
        // A task that was running may get through after the lane is stopped, which ends the trouble too.
        let over = running || matches!(tick.outcome, Outcome::Ready | Outcome::Merged | Outcome::Blocked);
        if tick.outcome != Outcome::Stalled {
            self.told.retain(|told| !over && told == "paused");
        } else if !tick.reason.contains("the tick was paused") {
            // The pause has ended, though the stall has not.
            self.told.remove("paused");
        }
        for alert in alerts {
            if alert.event == AlertKind::Recovered {
                let was_in_trouble = std::mem::take(&mut self.in_trouble);
                self.holds("P9", was_in_trouble && running, "a recovery is reported that is none");
            } else if matches!(alert.event, AlertKind::Paused | AlertKind::Stalled) {
                self.in_trouble = true;
                // Each red commit of the base is news.
                let news = alert.message.contains("base is red") || self.told.insert(alert.event.to_string());
                self.holds("P9", news, "the same trouble raised a second alert");
            }
        }

        // One task's error makes the tick unhealthy without pausing the lane. The alert is then about that task.
        self.told_set_aside.extend(alerts.iter().filter(|alert| is_set_aside(alert)).filter_map(|alert| alert.issue));
        self.told_set_aside.retain(|id| desk.state.set_aside.contains_key(id));
        let has_broken = |id: &TaskId| tick.reason.starts_with(&format!("#{id} hit an error"));
        let is_told = self.in_trouble || self.told_set_aside.iter().any(has_broken);
        self.holds("P9", tick.outcome.is_healthy() || is_told, "a pause or a stall raised no alert");
    }
}
