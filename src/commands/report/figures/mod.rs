//! What a period's journals and ticks add up to.

mod legs;
mod ticks;

use std::collections::{BTreeMap, BTreeSet};

pub use legs::{Activity, Leg, Part, Span, legs};
pub use ticks::{gaps, pauses};

use crate::model::{
    Answer, CallResult, Entry, Event, LandingEvent, LaneKind, MergedResult, Next, Stage, State, Task, Tick, Time,
    Verdict,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Period {
    pub from: Time,
    pub to: Time,
}

impl Period {
    pub fn millis(self) -> u64 {
        (self.to - self.from).num_milliseconds().max(0) as u64
    }

    /// None when the two do not even touch.
    pub fn within(self, other: Period) -> Option<Period> {
        Some(Period { from: self.from.max(other.from), to: self.to.min(other.to) }).filter(|both| both.from <= both.to)
    }

    pub fn holds(self, time: Time) -> bool {
        (self.from..=self.to).contains(&time)
    }
}

/// What one lane of one repository has on record.
#[derive(Debug, Default)]
pub struct LaneRecord {
    pub name: String,
    pub folder: String,
    pub lane: LaneKind,
    /// The open ones, and those that ended in the period.
    pub tasks: Vec<TaskRecord>,
    /// Oldest first, from before the period on.
    pub ticks: Vec<Tick>,
    pub problems: Vec<String>,
}

#[derive(Debug)]
pub struct TaskRecord {
    pub task: Task,
    pub folder: crate::store::TaskFolder,
    pub entries: Vec<Entry>,
    pub legs: Vec<Leg>,
}

impl TaskRecord {
    pub fn spans(&self) -> impl Iterator<Item = &Span> {
        self.legs.iter().flat_map(|leg| &leg.spans)
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Spent {
    pub calls: usize,
    /// How many of them reported a cost.
    pub priced: usize,
    pub usd: f64,
}

impl Spent {
    pub fn on<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut spent = Self::default();
        for entry in entries {
            match &entry.event {
                // A killed call counts too, and its cost is unknown.
                Event::CallStarted(_) => spent.calls += 1,
                Event::CallEnded(end) => {
                    spent.priced += usize::from(end.cost_usd.is_some());
                    spent.usd += end.cost_usd.unwrap_or(0.0);
                }
                _ => {}
            }
        }
        spent
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Figures {
    pub merged: usize,
    pub dropped: usize,
    /// Pull requests that a person took over. They do not count as dropped.
    pub released: usize,
    /// How often a person asked for changes to a pull request that was ready.
    pub send_backs: usize,
    /// Merged pull requests whose deploy failed or never came, however often it was retried.
    pub failed_deploys: usize,
    pub spent: Spent,
    /// The lifetime cost of the tasks that ended in the period, including cancelled ones.
    pub spent_on_ended: Spent,
    /// Reviews that found no blocker, and those of them after which a check or CI sent the work back.
    pub passes: usize,
    pub overruled: usize,
    /// Summed over tasks.
    pub millis: BTreeMap<Activity, u64>,
}

pub fn of(lanes: &[LaneRecord], period: Period) -> Figures {
    let tasks = || lanes.iter().flat_map(|lane| lane.tasks.iter().map(move |record| (&lane.folder, record)));
    let ended =
        || tasks().filter(|(_, record)| record.task.state().is_finished() && period.holds(record.task.progress.since));
    // Both lanes have a task for the same pull request.
    let pulls = |wanted: fn(&TaskRecord) -> bool| {
        let records = ended().filter(|(_, record)| wanted(record));
        let pulls = records.filter_map(|(folder, record)| Some((folder, record.task.delivery.pull.as_ref()?.number)));
        pulls.collect::<BTreeSet<_>>().len()
    };
    let failed_deploy = |entry: &Entry| period.holds(entry.at) && is_failed_deploy(&entry.event);
    let mut figures = Figures {
        merged: pulls(|record| record.task.state() == State::Done),
        dropped: ended()
            .filter(|(_, record)| record.task.state() == State::Cancelled && !record.task.progress.released)
            .count(),
        released: pulls(|record| record.task.progress.released),
        send_backs: tasks().flat_map(|(_, record)| send_backs(&record.entries)).filter(|at| period.holds(*at)).count(),
        failed_deploys: tasks().filter(|(_, record)| record.entries.iter().any(failed_deploy)).count(),
        spent: Spent::on(tasks().flat_map(|(_, record)| &record.entries).filter(|entry| period.holds(entry.at))),
        spent_on_ended: Spent::on(ended().flat_map(|(_, record)| &record.entries)),
        ..Figures::default()
    };
    for (_, record) in tasks() {
        for (_, overruled) in passes(&record.entries).into_iter().filter(|(at, _)| period.holds(*at)) {
            figures.passes += 1;
            figures.overruled += usize::from(overruled);
        }
        // The land lane's own task accounts for its time.
        for span in record.spans().filter(|span| span.activity != Activity::LandLane) {
            *figures.millis.entry(span.activity).or_default() += span.period.within(period).map_or(0, Period::millis);
        }
    }
    figures
}

fn is_failed_deploy(event: &Event) -> bool {
    match event {
        Event::StageEnded { stage: Stage::Deploy, ruling, .. } => ruling.next == Next::Blocked,
        event => matches!(event, Event::Landing(LandingEvent::DeployFailed { .. })),
    }
}

/// An approval, a retry or a base that moved also puts a ready task back to work, but nobody found fault with it.
fn send_backs(entries: &[Entry]) -> Vec<Time> {
    let Some(mut task) = Task::fold(entries.first()) else { return Vec::new() };
    let mut times = Vec::new();
    for entry in entries {
        let asks = matches!(&entry.event, Event::AttemptStarted { requests, .. } if !requests.is_empty());
        if asks && task.state() == State::Ready {
            times.push(entry.at);
        }
        task.apply(entry);
    }
    times
}

/// When the reviewer passed the work, and whether a check then failed.
fn passes(entries: &[Entry]) -> Vec<(Time, bool)> {
    let mut passes = Vec::new();
    let mut approved = false;
    for entry in entries {
        match &entry.event {
            Event::CallEnded(end) => {
                approved = matches!(&end.result, CallResult::Answered(Answer::Review(review)) if review.blockers().next().is_none());
                if approved {
                    passes.push((entry.at, false));
                }
            }
            // The reviewer never saw the work with this base.
            Event::BaseChecked { result: MergedResult::Failed(_), .. } => approved = false,
            Event::StageEnded { stage, ruling, .. } if approved => {
                let failed = ruling.downgrade.is_some() || *stage >= Stage::Verify && ruling.said == Verdict::Fix;
                if let Some((_, overruled)) = passes.last_mut() {
                    *overruled |= failed;
                }
            }
            _ => {}
        }
    }
    passes
}

#[cfg(test)]
mod tests;
