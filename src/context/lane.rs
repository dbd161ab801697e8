//! What differs between the lanes. It is declared here, since the steps that both lanes share call it.

use std::collections::BTreeMap;

use super::{Job, Project};
use crate::forge::Local;
use crate::model::{
    Claim, Dependency, Ending, Event, IssueNumber, LaneKind, Names, Overview, Pull, PullNumber, PullState, Resolution,
    Result, Sha, Task, TaskId,
};
use crate::render::text;
use crate::rules::people::snapshot::Snapshot;
use crate::rules::plan::queue::{QueueEntry, Skip};

pub trait Lane {
    fn kind(&self) -> LaneKind;

    /// The forge's overview, with only the issues and pull requests that are this lane's.
    fn overview(&self, project: &Project) -> Result<Overview>;

    fn queue(&self, project: &Project, overview: &Overview, tasks: &[Task]) -> Result<Vec<QueueEntry>>;

    /// Reads one entry again by its number, since a list may be stale and cannot tell who approved. It writes nothing.
    fn check_eligibility(
        &self,
        project: &Project,
        entry: &QueueEntry,
        blockers: &mut Dependencies,
    ) -> Result<Eligibility>;

    /// Tells people why an entry was skipped, where they could not see that for themselves.
    fn explain_skip(&self, _project: &Project, _id: TaskId, _skip: &Skip) -> Result<()> {
        Ok(())
    }

    /// Rebuilds the task of a pull request in the overview whose journal is lost. Without `fetch`, its commits are
    /// placeholders, which is enough for a preview.
    fn recover_task(&self, _project: &Project, _pull: &Pull, _fetch: bool) -> Result<Option<NewTask>> {
        Ok(None)
    }

    /// Reads what people have done to the task.
    fn snapshot(&self, job: &Job) -> Result<Snapshot>;

    /// Makes the forge show the task. Repeating it changes nothing.
    fn show(&self, job: &mut Job) -> Result<()>;

    /// Cleans up on the forge after a task that is too damaged to be shown. Returns what could not be done.
    fn abandon(&self, _project: &Project, _id: TaskId, _task: Option<&Task>, _ending: Ending) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

/// Whether an entry of the queue may start, or why not.
pub type Eligibility = Result<Eligible, Skip>;

pub struct Eligible {
    /// Those of its labels that count.
    pub labels: Names,
    pub prepare: Prepare,
}

/// Fetches what a task starts from.
pub type Prepare = Box<dyn FnOnce(&Project) -> Result<NewTask>>;

/// The first lines of a journal.
pub struct NewTask {
    pub claim: Claim,
    /// For a task that starts from a pull request: the event that says so, and its head.
    pub from_pull: Option<(Event, Sha)>,
}

/// Asks the forge about each blocker once.
#[derive(Default)]
pub struct Dependencies(BTreeMap<Dependency, Option<Resolution>>);

impl Dependencies {
    /// For a preview, in which a merged task's issue is not closed yet.
    pub fn assume_closed(&mut self, issue: IssueNumber) {
        self.0.insert(Dependency::Here(issue), Some(Resolution::Delivered));
    }

    /// The first that is not delivered. A blocker that cannot be read holds the issue too.
    pub fn first_open(&mut self, project: &Project, blockers: &[Dependency]) -> Result<Option<Skip>> {
        for blocker in blockers {
            let name = text::line(&blocker.to_string(), 200);
            let hold = match self.resolution(project, blocker)? {
                Some(resolution) => resolution.hold(&name),
                None => Some(format!("{name}, {}", why_unread(project, blocker))),
            };
            if let Some(hold) = hold {
                return Ok(Some(Skip::BlockedBy(hold)));
            }
        }
        Ok(None)
    }

    fn resolution(&mut self, project: &Project, blocker: &Dependency) -> Result<Option<Resolution>> {
        if let Some(known) = self.0.get(blocker) {
            return Ok(*known);
        }

        let resolution = match blocker {
            Dependency::Here(number) => project.tracker.resolution(*number)?,
            Dependency::LocalPull(number) => local_pull_resolution(project, *number)?,
            Dependency::Elsewhere { repository, number } => project.tracker.resolution_in(repository, *number)?,
            Dependency::Url(_) => None,
        };
        self.0.insert(blocker.clone(), resolution);
        Ok(resolution)
    }
}

fn local_pull_resolution(project: &Project, number: PullNumber) -> Result<Option<Resolution>> {
    if !Local::has_pull(&project.setting.git_folder, number)? {
        return Ok(None);
    }
    Ok(Some(match project.forge.pull(number)?.pull.state {
        PullState::Open => Resolution::Open,
        PullState::Merged => Resolution::Delivered,
        PullState::Closed => Resolution::Unmerged,
    }))
}

fn why_unread(project: &Project, blocker: &Dependency) -> &'static str {
    match blocker {
        Dependency::Here(_) | Dependency::LocalPull(_) => "which does not exist",
        Dependency::Elsewhere { .. } if project.setting.location.is_some() => {
            "which does not exist or which the token cannot see"
        }
        _ => "which dispatch cannot read; once it is done, strike it through or remove it",
    }
}
