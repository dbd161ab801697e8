//! One tick: settle what people did, take up one task, run it, and record why it ended as it did.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::Utc;

use super::survey::survey;
use super::{Observer, adopt, claim, runner, settle};
use crate::forge::reading_before_retry;
use crate::host::secrets;
use crate::model::{
    Blame, Fault, Interrupted, IssueNumber, Next, Outcome, Overview, Pull, Ruling, State, Task, Tick, Word, label,
};
use crate::project::{Job, Project};
use crate::render::comments;
use crate::rules::pause;
use crate::rules::plan::{self, Plan};
use crate::rules::queue::Skip;
use crate::steps::{self, mirror};
use crate::store::{LaneLock, TaskLock};

pub struct Report {
    pub outcome: Outcome,
    pub reason: String,
    /// Those that the tick touched.
    pub tasks: Vec<Task>,
}

struct Ticking<'a> {
    project: &'a Project,
    only: Option<IssueNumber>,
    observer: &'a mut dyn Observer,
    touched: BTreeMap<IssueNumber, Task>,
    tried: BTreeSet<IssueNumber>,
    /// The one that the tick began with, until it is used.
    overview: Option<Overview>,
}

enum Taken<'a> {
    Task(Box<Job<'a>>, TaskLock),
    Nothing(Outcome, String),
}

pub fn tick(project: &Project, only: Option<IssueNumber>, observer: &mut dyn Observer) -> Result<Report> {
    let begun = begin(project);
    let (caught_up, overview) = match begun {
        Ok((caught_up, overview)) => (caught_up, Ok(overview)),
        Err(error) => (None, Err(error)),
    };
    let project = caught_up.as_ref().unwrap_or(project);
    project.rulebook.notice.iter().for_each(|notice| observer.notice(notice));
    let mut ticking =
        Ticking { project, only, observer, touched: BTreeMap::new(), tried: BTreeSet::new(), overview: None };
    let (outcome, reason) = match overview.and_then(|overview| ticking.work(overview)) {
        Ok(result) => result,
        Err(error) if error.downcast_ref::<Fault>().is_some_and(|fault| fault.blame != Blame::Machine) => {
            return Err(error);
        }
        Err(error) => pause_lane(project, &steps::word_for(error)?)?,
    };
    if outcome.is_healthy() && !matches!(outcome, Outcome::Busy | Outcome::Stopped) {
        project.store.change_lane_state(|lane| lane.pause = None)?;
    }
    let reason = secrets::mask(&reason);
    project.store.record_tick(&Tick { at: Utc::now(), outcome, reason: reason.clone() })?;
    Ok(Report { outcome, reason, tasks: ticking.touched.into_values().collect() })
}

/// Reads the forge. If its default branch has moved, the rules may have too, so the project is opened anew.
fn begin(project: &Project) -> Result<(Option<Project>, Overview)> {
    let overview = project.forge.overview()?;
    let Some((name, _)) = overview.default_branch.as_ref().filter(|branch| **branch != project.setting.default_branch)
    else {
        return Ok((None, overview));
    };
    let caught_up = project.catch_up(name)?;
    let same_rules = caught_up.rulebook.config_text() == project.rulebook.config_text();
    let overview = if same_rules { overview } else { caught_up.forge.overview()? };
    Ok((Some(caught_up), overview))
}

fn pause_lane(project: &Project, word: &Word) -> Result<(Outcome, String)> {
    let now = Utc::now();
    project.store.change_lane_state(|lane| {
        // Failing to settle during a pause does not make it longer.
        if lane.pause.as_ref().is_none_or(|pause| pause.until <= now) {
            lane.pause = Some(pause::begin(lane.pause.as_ref(), &word.reason, word.until, now));
        }
        let lasting = lane.pause.as_ref().filter(|pause| pause.until > now);
        (Outcome::Paused, lasting.map_or(word.reason.clone(), pause::describe))
    })
}

impl<'a> Ticking<'a> {
    fn work(&mut self, overview: Overview) -> Result<(Outcome, String)> {
        self.overview = Some(overview);
        let mut waiting = None;
        loop {
            let (mut job, lock) = match self.take()? {
                Taken::Task(job, lock) => (job, lock),
                Taken::Nothing(outcome, reason) => {
                    return Ok(waiting.filter(|_| outcome.is_healthy()).unwrap_or((outcome, reason)));
                }
            };
            let (number, before) = (job.task().issue(), (job.task().state, job.task().spend.calls));
            self.tried.insert(number);
            let ruling = runner::run(&mut job, &lock, self.observer);
            self.touched.insert(number, job.task().clone());
            let ruling = ruling?;
            mirror::show(&mut job)?;
            if self.project.setting.location.is_some() && matches!(job.task().state, State::Ready | State::Blocked) {
                // Only a saving, so a failure here must not spoil the outcome.
                let _ = settle::note_if_settled(&job);
            }
            match self.conclude(job.task(), &ruling)? {
                // A task that only goes on waiting must not hold up the others.
                Some(result @ (Outcome::Waiting, _)) if before == (State::Waiting, job.task().spend.calls) => {
                    waiting = Some(result)
                }
                Some(result) => return Ok(result),
                None => {}
            }
        }
    }

    /// None when a person ended the task, which frees the tick for another.
    fn conclude(&self, task: &Task, ruling: &Ruling) -> Result<Option<(Outcome, String)>> {
        let (store, number, reason) = (&self.project.store, task.issue(), &ruling.word.reason);
        store.change_lane_state(|lane| {
            if task.state == State::Queued {
                let pause = pause::begin(lane.red_base.as_ref().map(|(_, pause)| pause), reason, None, Utc::now());
                lane.red_base = Some((task.history.base.clone(), pause));
            } else if task.history.before_builder.is_some() && !task.brief.labels.has(label::FIXES_BASE) {
                lane.red_base.take_if(|(commit, _)| *commit == task.history.base);
            }
        })?;
        let stop = store.lane_state()?.stop.filter(|_| task.state.can_move());
        if let Some(stop) = stop {
            return Ok(Some((Outcome::Stopped, stop.reason)));
        }
        Ok(Some(match task.state {
            State::Done | State::Cancelled => return Ok(None),
            State::Ready => (Outcome::Ready, format!("#{number} is ready for review in {}", comments::pull_name(task))),
            State::Blocked => (Outcome::Blocked, format!("#{number} has a question: {reason}")),
            State::Queued => (Outcome::Paused, reason.clone()),
            _ if ruling.next == Next::Pause => pause_lane(self.project, &ruling.word)?,
            State::Working | State::Waiting => {
                (Outcome::Waiting, format!("#{number} waits in {}: {reason}", task.stage.title()))
            }
        }))
    }

    /// Holds the lane's lock only for this, so that a long build does not keep other ticks from settling.
    fn take(&mut self) -> Result<Taken<'a>> {
        let project = self.project;
        let Some(lane) = project.store.lock()? else {
            return Ok(Taken::Nothing(Outcome::Busy, "another tick has held the lane for a minute".into()));
        };
        let mut overview = self.overview.take().map_or_else(|| project.forge.overview(), Ok)?;
        if overview.lacks_label {
            let labels: Vec<String> =
                label::ALL.iter().copied().chain([&*project.config.queue.label]).map(String::from).collect();
            reading_before_retry(|| project.forge.create_labels(&labels))?;
        }
        let before = project.store.open_tasks()?;
        let damaged = self.settle(&overview, &lane)?;
        // A task that ended frees its place, and may have unblocked others.
        let after = project.store.open_tasks()?;
        if before.iter().any(|number| !after.contains(number)) {
            overview = project.forge.overview()?;
        }
        let mut survey = survey(project, overview)?;
        survey.skipped.extend(damaged);
        (survey.only, survey.tried) = (self.only, self.tried.clone());
        if let Some((commit, _)) = &survey.lane.red_base
            && *commit != project.fetch_base()?
        {
            survey.lane.red_base = None;
            project.store.change_lane_state(|lane| lane.red_base = None)?;
        }
        loop {
            match plan::next(&survey, &project.config.queue, Utc::now()) {
                Plan::Rest(outcome, reason) => return Ok(Taken::Nothing(outcome, reason)),
                Plan::Continue(number) => {
                    if let Some((job, lock)) = settle::take(project, number, &lane)? {
                        claim::preflight(project, &job.task().history.head)?;
                        return Ok(Taken::Task(Box::new(job), lock));
                    }
                    survey.running.insert(number);
                }
                Plan::Claim(number) => match claim::claim(project, number, &lane)? {
                    Ok((job, lock)) => return Ok(Taken::Task(Box::new(job), lock)),
                    Err(skip) => drop(survey.skipped.insert(number, skip)),
                },
            }
        }
    }

    /// Returns the tasks that could not be settled: a fault of one task never stops the others.
    fn settle(&mut self, overview: &Overview, lane: &LaneLock) -> Result<Vec<(IssueNumber, Skip)>> {
        let (project, mut damaged) = (self.project, Vec::new());
        let pull_of = |number| overview.pulls.iter().find(|pull| pull.issue() == Some(number));
        let numbers: BTreeSet<_> =
            project.store.open_tasks()?.into_iter().chain(overview.pulls.iter().filter_map(Pull::issue)).collect();
        for number in numbers {
            let lost = pull_of(number).filter(|_| !project.store.task(number).journal().exists());
            let mut settle = || match lost {
                Some(pull) if !adopt::adopt(project, pull, number, lane)? => Ok(None),
                _ => settle::one(project, number, overview.stamp.as_ref(), lane, self.observer),
            };
            match settle() {
                Ok(task) => self.touched.extend(task.map(|task| (number, task))),
                Err(error) if error.is::<Fault>() || error.is::<Interrupted>() => return Err(error),
                Err(error) => {
                    self.observer.notice(&format!("#{number} cannot be settled: {error:#}"));
                    damaged.push((number, Skip::Damaged(format!("{error:#}"))));
                }
            }
        }
        Ok(damaged)
    }
}
