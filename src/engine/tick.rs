//! One tick: read the forge, settle what people did, take one task, run it, and record the outcome.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use chrono::Utc;

use super::apply::{Apply, Memory};
use super::{Observer, Report, base_check, planner, renamed_base, report, runner, settle};
use crate::context::{Dependencies, Job, Project};
use crate::forge::reading_before_retry;
use crate::model::{Blame, Context, Fault, Halt, LaneState, Outcome, Overview, Result, Ruling, State, TaskId};
use crate::rules::health::lane::{self, AfterRun};
use crate::rules::plan::{self, Plan, PlanInput, queue};
use crate::steps::{self, mirror};
use crate::store::TaskLock;

/// How often a runner plans again when another runner changed the queue first.
const MOST_PLANS: usize = 5;

struct Tick<'a> {
    project: &'a Project,
    observer: &'a mut dyn Observer,
    memory: Memory,
    /// What the latest plan saw. The watchdog reads it at the end.
    input: PlanInput,
}

enum Taken<'a> {
    Task(Box<Job<'a>>, TaskLock),
    Nothing(Outcome, String),
}

pub fn tick(project: &Project, only: Option<TaskId>, observer: &mut dyn Observer) -> Result<Report> {
    // This clock stands still while the machine sleeps.
    let start = Instant::now();
    let mut reopened = None;
    let overview = read_forge(project, &mut reopened);
    let project = reopened.as_ref().unwrap_or(project);
    project.config_files.notice.iter().for_each(|notice| observer.notice(&notice.to_string()));

    let input = PlanInput { only, ..planner::unread(project) };
    let mut tick = Tick { project, observer, memory: Memory::default(), input };
    // Even a bug in dispatch must end in a record and an alert.
    let worked = catch_unwind(AssertUnwindSafe(|| tick.work(overview?)));
    let our_bug = worked.is_err();
    let worked = worked.unwrap_or_else(|_| Err(Halt::other("dispatch has a bug, and panicked; please report it")));
    let (outcome, reason) = worked.or_else(|halt| pause(project, halt))?;

    let tasks = tick.memory.touched.into_values().collect();
    Ok(Report { our_bug, tasks, ..report::finish(project, tick.input, outcome, &reason, start.elapsed()) })
}

/// If the default branch has moved, the configuration may have too, so the project is opened again.
fn read_forge(project: &Project, reopened: &mut Option<Project>) -> Result<Overview> {
    // A hosted forge has to name its default branch first.
    if project.setting.location.is_none() {
        renamed_base::follow(project)?;
    }
    let overview = project.lane.overview(project)?;
    let moved = overview.default_branch.as_ref().filter(|branch| **branch != project.setting.default_branch);
    let Some((name, _)) = moved else { return Ok(overview) };
    let newer = reopened.insert(project.catch_up(name)?);
    let is_same = newer.config_files.config_text() == project.config_files.config_text();
    if is_same { Ok(overview) } else { newer.lane.overview(newer) }
}

impl<'a> Tick<'a> {
    /// Takes and runs tasks until one gives the tick its outcome, or none is left.
    fn work(&mut self, overview: Overview) -> Result<(Outcome, String)> {
        let mut overview = Some(overview);
        let mut waiting = None;
        loop {
            let (mut job, lock) = match self.take_with_retries(&mut overview)? {
                Taken::Task(job, lock) => (job, lock),
                Taken::Nothing(outcome, reason) => return Ok(plan::conclude(&self.input, waiting, (outcome, reason))),
            };
            let before = job.task().clone();
            let ran = self.run(&mut job, &lock);
            let announced = report::announce(self.project, job.task(), job.journal.entries());
            let Some(ruling) = ran.and_then(|ruling| announced.map(|()| ruling))? else { continue };
            let after_run = |state: &mut LaneState| lane::after_run(state, &before, job.task(), &ruling, Utc::now());
            match self.project.coordinator.change_lane_state(after_run)? {
                AfterRun::TakeAnother(outcome) => waiting = outcome.or(waiting),
                AfterRun::End(outcome, reason) => {
                    if outcome == Outcome::Merged {
                        self.archive(before.id(), lock)?;
                    }
                    return Ok((outcome, reason));
                }
            }
        }
    }

    fn take_with_retries(&mut self, overview: &mut Option<Overview>) -> Result<Taken<'a>> {
        for _ in 1..MOST_PLANS {
            match self.take(overview) {
                Err(Halt::Lease(_)) => {}
                taken => return taken,
            }
        }
        self.take(overview)
    }

    /// Settles and plans. Only this holds the lane's lock, so that a long build does not keep other ticks out.
    fn take(&mut self, overview: &mut Option<Overview>) -> Result<Taken<'a>> {
        let project = self.project;
        let Some(lane_lock) = &project.store.lock()? else {
            return Ok(Taken::Nothing(Outcome::Busy, "another tick has held the lane for a minute".into()));
        };
        let overview = overview.take().map_or_else(|| project.lane.overview(project), Ok)?;
        // After the forge's list, so that every pull request on it has a task that we know of.
        project.coordinator.sync()?;
        if project.setting.location.is_some() {
            renamed_base::follow(project)?;
        }
        if overview.lacks_label {
            reading_before_retry(|| project.tracker.create_labels(&queue::labels_to_create(&project.config)))?;
        }

        self.input.skipped = self.memory.set_aside.clone();
        let memory = &mut self.memory;
        let observer = &mut *self.observer;
        let blockers = Dependencies::default();
        let mut apply = Apply { project, lane_lock, memory, observer, blockers, some_task_ended: false, taken: None };
        match (planner::plan(project, overview, &mut self.input, &mut apply)?, apply.taken) {
            (Plan::Rest(outcome, reason), _) => Ok(Taken::Nothing(outcome, reason)),
            (_, taken) => {
                let (job, lock) = taken.context("the plan took no task")?;
                job.lease().map(|()| Taken::Task(Box::new(job), lock))
            }
        }
    }

    /// Runs the task's stages and shows the result on the forge. None if no stage ran, or the task had to be set aside.
    fn run(&mut self, job: &mut Job, lock: &TaskLock) -> Result<Option<Ruling>> {
        let id = job.task().id();
        self.input.tried.insert(id);
        if job.task().run.open {
            report::cut_short(self.project, job.task()).iter().for_each(|warning| self.observer.notice(warning));
        }
        let is_ready = |job: &Job| job.task().state() == State::Ready;
        let checked = if is_ready(job) { base_check::run(job, self.observer) } else { Ok(()) };
        let ruling = checked.and_then(|()| (!is_ready(job)).then(|| runner::run(job, lock, self.observer)).transpose());
        self.memory.touched.insert(id, job.task().clone());
        let shown = ruling.and_then(|ruling| mirror::show(job).map(|()| ruling));
        let released = job.release();
        match shown.and_then(|ruling| released.map(|()| ruling)) {
            Ok(ruling) => {
                // Only a saving, so a failure here must not spoil the outcome.
                let _ = settle::note_if_settled(job);
                Ok(ruling)
            }
            Err(error) => {
                let skip = self.memory.blame(id, planner::stuck(self.project, id, &error), error)?;
                self.observer.notice(&format!("#{id} cannot continue: {skip}"));
                Ok(None)
            }
        }
    }

    /// Settles a merged task at once. If that fails, the next tick tries again, and reports a fault that lasts.
    fn archive(&mut self, id: TaskId, lock: TaskLock) -> Result<()> {
        drop(lock);
        match self.project.store.lock()?.map(|lane| settle::one(self.project, id, None, &lane, self.observer)) {
            Some(Err(error)) if !error.concerns_one_task() => Err(error),
            _ => Ok(()),
        }
    }
}

/// The outcome of a tick that a fault of the lane ended.
fn pause(project: &Project, halt: Halt) -> Result<(Outcome, String)> {
    let result = match halt {
        Halt::Lease(why) => return Ok((Outcome::Busy, why.to_string())),
        Halt::Fault(Fault { blame: Blame::Usage | Blame::Configuration, .. }) => return Err(halt),
        _ => steps::result_for(halt)?,
    };
    // On a full disk the pause cannot be stored. The tick must still say it, and raise its alert.
    let stored =
        project.coordinator.change_lane_state(|state| lane::pause(state, project.setting.lane, &result, Utc::now()));
    Ok((Outcome::Paused, stored.unwrap_or(result.reason)))
}
