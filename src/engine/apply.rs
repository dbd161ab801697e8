//! The planner's effects in a real tick.

use std::collections::BTreeMap;

use super::{Observer, planner, preflight, settle};
use crate::context::{Dependencies, Job, NewTask, Project};
use crate::model::{Context, Digest, Event, Halt, Overview, Pull, Result, Sha, Standing, Task, TaskId, bail};
use crate::rules::health::lane;
use crate::rules::plan::queue::{QueueEntry, Skip};
use crate::rules::plan::{self, PlanInput, Refusal};
use crate::steps::{self, mirror};
use crate::store::{LaneLock, TaskLock};

/// What a tick remembers while it plans and runs, perhaps several times.
#[derive(Default)]
pub struct Memory {
    pub touched: BTreeMap<TaskId, Task>,
    /// The tasks and entries that cannot continue.
    pub set_aside: BTreeMap<TaskId, Skip>,
    errors: Vec<Digest>,
}

impl Memory {
    /// Sets the task aside so that the others can continue, or fails if the fault is the lane's.
    pub fn blame(&mut self, id: TaskId, skip: Skip, error: Halt) -> Result<Skip> {
        if !error.concerns_one_task() {
            return Err(error);
        }
        let result = steps::result_for(error)?;
        if lane::is_lanes_fault(&result, &mut self.errors) {
            bail!(result);
        }
        self.set_aside.insert(id, skip.clone());
        Ok(skip)
    }
}

pub struct Apply<'a, 'tick> {
    pub project: &'a Project,
    pub lane_lock: &'tick LaneLock,
    pub memory: &'tick mut Memory,
    pub observer: &'tick mut dyn Observer,
    pub blockers: Dependencies,
    pub some_task_ended: bool,
    pub taken: Option<(Job<'a>, TaskLock)>,
}

impl<'a> Apply<'a, '_> {
    fn start(&self, new: NewTask) -> Result<(Job<'a>, TaskLock)> {
        let id = new.claim.brief.number;
        let (first, head) = new.from_pull.unzip();
        let folder = self.project.store.task(id);
        let lock = folder.lock(self.lane_lock)?.with_context(|| format!("another tick holds #{id}"))?;
        let job = Job::claim(self.project, folder, new.claim, first)?;
        head.map_or(Ok(()), |head| job.hold(&head))?;
        Ok((job, lock))
    }

    fn try_claim(&mut self, entry: &QueueEntry) -> Result<Option<Refusal>> {
        let project = self.project;
        let eligible = match planner::check_eligibility(project, entry, &mut self.blockers)? {
            Ok(eligible) => eligible,
            Err(Refusal::Skip(skip)) => {
                project.lane.explain_skip(project, entry.id, &skip)?;
                return Ok(Some(Refusal::Skip(skip)));
            }
            Err(refusal) => return Ok(Some(refusal)),
        };
        let new = (eligible.prepare)(project)?;
        preflight::room_for_new_task(project)?;
        preflight::tools(project)?;
        self.taken = Some(self.start(new)?);
        Ok(None)
    }
}

impl planner::Effects for Apply<'_, '_> {
    fn settle(&mut self, id: TaskId, lost: Option<&Pull>, stamp: Option<&Digest>) -> Result<()> {
        let project = self.project;
        if let Some(pull) = lost {
            let Some(new) = project.lane.recover_task(project, pull, true)? else { return Ok(()) };
            let is_ready = matches!(new.from_pull, Some((Event::Adopted { standing: Standing::Ready, .. }, _)));
            let (mut job, _lock) = self.start(new)?;
            if is_ready {
                mirror::show(&mut job)?;
            }
            job.release()?;
        }
        let settled = settle::one(project, id, stamp, self.lane_lock, self.observer);
        let changed = settled.inspect_err(|error| {
            if error.concerns_one_task() {
                self.observer.notice(&format!("#{id} cannot continue: {error}"));
            }
        })?;
        self.memory.touched.extend(changed.map(|task| (id, task)));
        self.some_task_ended |= !project.store.task(id).path.exists();
        Ok(())
    }

    /// A task that ended frees its place, and may have unblocked others.
    fn refresh(&mut self, overview: &mut Overview, _: &mut PlanInput) -> Result<()> {
        if self.some_task_ended {
            *overview = self.project.lane.overview(self.project)?;
        }
        Ok(())
    }

    fn may_fetch(&self) -> bool {
        true
    }

    fn clear_red_base(&mut self, red: &Sha, _: &Overview) -> Result<bool> {
        let has_moved = *red != self.project.fetch_base()?;
        if has_moved {
            self.project.coordinator.change_lane_state(|lane| lane.red_base = None)?;
        }
        Ok(has_moved)
    }
}

impl plan::Effects for Apply<'_, '_> {
    fn resume(&mut self, id: TaskId) -> Result<Option<Refusal>> {
        match settle::take(self.project, id, self.lane_lock) {
            Ok(None) => return Ok(Some(Refusal::Running)),
            Ok(taken) => self.taken = taken,
            Err(error) => {
                let skip = self.memory.blame(id, planner::stuck(self.project, id, &error), error)?;
                return Ok(Some(Refusal::Skip(skip)));
            }
        }
        preflight::tools(self.project).map(|()| None)
    }

    fn claim(&mut self, entry: &QueueEntry) -> Result<Option<Refusal>> {
        self.try_claim(entry).or_else(|error| {
            let skip = self.memory.blame(entry.id, Skip::Damaged(error.to_string()), error)?;
            self.observer.notice(&format!("#{} cannot be claimed: {skip}", entry.id));
            Ok(Some(Refusal::Skip(skip)))
        })
    }
}
