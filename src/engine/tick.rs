//! One tick: settle what people did, take up one task, run it, and record why it ended as it did.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use chrono::Utc;

use super::survey::{self, Blockers, survey_with_queue};
use super::{Observer, Report, adopt, claim, renamed_base, report, runner, settle};
use crate::context::{Job, Project};
use crate::forge::reading_before_retry;
use crate::model::{
    Blame, Fault, Halt, IssueNumber, LaneKind, Outcome, Overview, Pull, Result, State, Task, Verdict, bail, label,
};
use crate::rules::lane;
use crate::rules::plan::{self, Plan, PlanInput};
use crate::rules::queue::Skip;
use crate::steps::{self, mirror};
use crate::store::{Journal, LaneLock, TaskLock};

const MOST_PLANS: usize = 5;

struct Ticking<'a> {
    project: &'a Project,
    only: Option<IssueNumber>,
    observer: &'a mut dyn Observer,
    touched: BTreeMap<IssueNumber, Task>,
    tried: BTreeSet<IssueNumber>,
    faults: Faults,
    /// The one that the tick began with, until it is used.
    overview: Option<Overview>,
    /// The latest, for the watchdog.
    seen: Option<PlanInput>,
}

/// The tasks and issues that this tick has set aside.
#[derive(Default)]
struct Faults {
    skipped: BTreeMap<IssueNumber, Skip>,
    /// The errors with no known cause, less the words that differ from task to task.
    unexplained: BTreeSet<String>,
}

impl Faults {
    /// Sets the task aside, or fails if the fault is the lane's: a known one, or one that a second task has too.
    fn blame(&mut self, number: IssueNumber, skip: Skip, error: Halt) -> Result<()> {
        if !error.concerns_one_task() {
            return Err(error);
        }
        let result = steps::result_for(error)?;
        let general =
            result.reason.split_whitespace().filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()));
        let repeated = result.verdict == Verdict::Broken && !self.unexplained.insert(general.collect());
        if repeated || result.verdict == Verdict::Pause {
            bail!(result);
        }
        self.skipped.insert(number, skip);
        Ok(())
    }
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
    project.config_files.notice.iter().for_each(|notice| observer.notice(notice));
    let mut ticking = Ticking {
        project,
        only,
        observer,
        touched: BTreeMap::new(),
        tried: BTreeSet::new(),
        faults: Faults::default(),
        overview: None,
        seen: None,
    };
    // Even a bug of ours must end in a record and an alert.
    let worked = catch_unwind(AssertUnwindSafe(|| overview.and_then(|overview| ticking.work(overview))));
    let our_bug = worked.is_err();
    let (outcome, reason) =
        match worked.unwrap_or_else(|_| Err(Halt::other("dispatch has a bug, and panicked; please report it"))) {
            Ok(result) => result,
            Err(Halt::Lease(why)) => (Outcome::Busy, why.to_string()),
            Err(error @ Halt::Fault(Fault { blame: Blame::Usage | Blame::Configuration, .. })) => {
                return Err(error);
            }
            Err(error) => {
                let result = steps::result_for(error)?;
                // On a full disk the pause cannot be stored. The tick must still say it, and raise its alert.
                let stored = project.change_lane_state(|state| lane::pause(state, &result, Utc::now()));
                (Outcome::Paused, stored.unwrap_or(result.reason))
            }
        };
    let tasks = ticking.touched.into_values().collect();
    Ok(Report { our_bug, ..report::finish(project, ticking.seen, outcome, &reason, tasks) })
}

/// Reads the forge. If its default branch has moved, the rules may have too, so the project is opened anew.
fn begin(project: &Project) -> Result<(Option<Project>, Overview)> {
    // A hosted forge has to name its default branch first.
    if project.setting.location.is_none() {
        renamed_base::follow(project)?;
    }
    let overview = project.forge.overview()?;
    let Some((name, _)) = overview.default_branch.as_ref().filter(|branch| **branch != project.setting.default_branch)
    else {
        return Ok((None, overview));
    };
    let caught_up = project.catch_up(name)?;
    let same_rules = caught_up.config_files.config_text() == project.config_files.config_text();
    let overview = if same_rules { overview } else { caught_up.forge.overview()? };
    Ok((Some(caught_up), overview))
}

impl<'a> Ticking<'a> {
    fn work(&mut self, overview: Overview) -> Result<(Outcome, String)> {
        self.overview = Some(overview);
        let mut waiting = None;
        loop {
            let (mut job, lock) = match self.take_in_turn()? {
                Taken::Task(job, lock) => (job, lock),
                Taken::Nothing(outcome, reason) => {
                    let (outcome, reason) = waiting.filter(|_| outcome.is_healthy()).unwrap_or((outcome, reason));
                    return Ok((outcome, self.with_faults(reason)));
                }
            };
            let (number, before) = (job.task().id(), (job.task().state(), job.task().spend.calls));
            self.tried.insert(number);
            if job.task().run.open {
                report::cut_short(self.project, job.task())
                    .iter()
                    .for_each(|complaint| self.observer.notice(complaint));
            }
            let ruling = runner::run(&mut job, &lock, self.observer);
            self.touched.insert(number, job.task().clone());
            let shown = ruling.and_then(|ruling| mirror::show(&mut job).map(|()| ruling));
            let released = job.release();
            let ruling = match shown.and_then(|ruling| released.map(|()| ruling)) {
                Ok(ruling) => ruling,
                Err(error) => {
                    self.faults.blame(number, survey::stuck(self.project, number, &error), error)?;
                    self.observer.notice(&format!("#{number} cannot continue: {}", self.faults.skipped[&number]));
                    continue;
                }
            };
            if self.project.setting.location.is_some()
                && job.task().claim.lane == LaneKind::Issue
                && matches!(job.task().state(), State::Ready | State::Blocked)
            {
                // Only a saving, so a failure here must not spoil the outcome.
                let _ = settle::note_if_settled(&job);
            }
            match self.project.change_lane_state(|state| lane::after_run(state, job.task(), &ruling, Utc::now()))? {
                // A task that only goes on waiting must not hold up the others.
                Some(result @ (Outcome::Waiting, _)) if before == (State::Waiting, job.task().spend.calls) => {
                    waiting = Some(result)
                }
                Some(result @ (Outcome::Merged, _)) => {
                    drop(lock);
                    let settle = |lane| settle::one(self.project, number, None, &lane, self.observer);
                    // The next tick settles it again, and reports a fault that lasts.
                    if let Some(Err(error)) = self.project.store.lock()?.map(settle)
                        && !error.concerns_one_task()
                    {
                        return Err(error);
                    }
                    return Ok(result);
                }
                Some(result) => return Ok(result),
                None => {}
            }
        }
    }

    /// Names a task that was set aside, whose issue may be out of the queue, where nothing else would.
    fn with_faults(&self, reason: String) -> String {
        let mut skipped = self.seen.iter().flat_map(|survey| &survey.skipped);
        match skipped.find(|(_, skip)| matches!(skip, Skip::Damaged(why) if !reason.contains(why))) {
            Some((number, why)) => format!("{reason}; #{number} cannot continue: {why}"),
            None => reason,
        }
    }

    /// A runner that another one overtook plans again.
    fn take_in_turn(&mut self) -> Result<Taken<'a>> {
        for _ in 1..MOST_PLANS {
            match self.take() {
                Err(Halt::Lease(_)) => {}
                taken => return taken,
            }
        }
        self.take()
    }

    /// Holds the lane's lock only for this, so that a long build does not keep other ticks from settling.
    fn take(&mut self) -> Result<Taken<'a>> {
        let project = self.project;
        let Some(lane) = project.store.lock()? else {
            return Ok(Taken::Nothing(Outcome::Busy, "another tick has held the lane for a minute".into()));
        };
        let mut overview = self.overview.take().map_or_else(|| project.forge.overview(), Ok)?;
        // After the forge's list, so that no pull request on it has a task that we have not heard of.
        project.sync()?;
        if project.setting.location.is_some() {
            renamed_base::follow(project)?;
        }
        if overview.lacks_label {
            let labels: Vec<String> = label::ALL
                .iter()
                .chain(label::OF_LANDING.iter().filter(|_| project.config.land.is_some()))
                .copied()
                .chain([&*project.config.queue.label])
                .map(String::from)
                .collect();
            reading_before_retry(|| project.forge.create_labels(&labels))?;
        }
        let before = project.store.open_tasks()?;
        let damaged = self.settle(&overview, &lane)?;
        // A task that ended frees its place, and may have unblocked others.
        let after = project.store.open_tasks()?;
        if before.iter().any(|number| !after.contains(number)) {
            overview = project.forge.overview()?;
        }
        let survey = self.seen.insert(survey_with_queue(project, overview)?);
        survey::set_aside(survey, damaged.into_iter().chain(self.faults.skipped.clone()));
        (survey.only, survey.tried) = (self.only, self.tried.clone());
        if let Some((commit, _)) = &survey.lane.red_base
            && *commit != project.fetch_base()?
        {
            survey.lane.red_base = None;
            project.change_lane_state(|lane| lane.red_base = None)?;
        }
        let mut blockers = Blockers::default();
        loop {
            match plan::next(survey, &project.config.queue, Utc::now()) {
                Plan::Rest(outcome, reason) => return Ok(Taken::Nothing(outcome, reason)),
                Plan::Continue(number) => match settle::take(project, number, &lane) {
                    Ok(Some((job, lock))) => {
                        claim::preflight(project, &project.git.commit_at(&project.setting.default_branch.1)?)?;
                        return job.lease().map(|()| Taken::Task(Box::new(job), lock));
                    }
                    Ok(None) => drop(survey.running.insert(number)),
                    Err(error) => {
                        self.faults.blame(number, survey::stuck(project, number, &error), error)?;
                        survey::set_aside(survey, self.faults.skipped.clone());
                    }
                },
                Plan::Claim(chosen) => {
                    for issue in survey::candidates(project, survey, chosen) {
                        let blocked =
                            if survey.of == LaneKind::Issue { blockers.of(project, &issue) } else { Ok(None) };
                        let claim = || claim::claim(project, issue.number, &lane);
                        let skip = match blocked.and_then(|skip| skip.map_or_else(claim, |skip| Ok(Err(skip)))) {
                            Ok(Ok((job, lock))) => return job.lease().map(|()| Taken::Task(Box::new(job), lock)),
                            Ok(Err(skip)) => skip,
                            Err(error) => {
                                let skip = Skip::Damaged(error.to_string());
                                self.faults.blame(issue.number, skip.clone(), error)?;
                                self.observer.notice(&format!("#{} cannot be claimed: {skip}", issue.number));
                                skip
                            }
                        };
                        survey.skipped.insert(issue.number, skip);
                    }
                }
            }
        }
    }

    /// Returns the tasks that could not be settled: a fault of one task never stops the others.
    fn settle(&mut self, overview: &Overview, lane: &LaneLock) -> Result<Vec<(IssueNumber, Skip)>> {
        let (project, mut damaged) = (self.project, Vec::new());
        // The overview is the first lane's: its pull requests are not the second's to adopt, nor its stamp to go by.
        let overview = if project.setting.lane == LaneKind::Issue { overview } else { &Overview::default() };
        let pull_of = |number| overview.pulls.iter().find(|pull| pull.issue() == Some(number));
        let numbers: BTreeSet<_> =
            project.store.open_tasks()?.into_iter().chain(overview.pulls.iter().filter_map(Pull::issue)).collect();
        for number in numbers.into_iter().filter(|number| !self.faults.skipped.contains_key(number)) {
            let lost = pull_of(number).filter(|_| matches!(Journal::open(&project.store.task(number)), Ok(None)));
            let mut settle = || match lost {
                Some(pull) if !adopt::adopt(project, pull, number, lane)? => Ok(None),
                _ => settle::one(project, number, overview.stamp.as_ref(), lane, self.observer),
            };
            match settle() {
                Ok(task) => self.touched.extend(task.map(|task| (number, task))),
                Err(error) if !error.concerns_one_task() => {
                    return Err(error);
                }
                Err(error) => {
                    self.observer.notice(&format!("#{number} cannot be settled: {error}"));
                    damaged.push((number, survey::stuck(project, number, &error)));
                }
            }
        }
        Ok(damaged)
    }
}
