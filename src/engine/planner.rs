//! The first half of a tick: settle every task, then choose one. A real tick and a dry run differ only in [`Effects`].

use std::collections::BTreeSet;

use chrono::Utc;

use crate::context::{Dependencies, Eligible, Project};
use crate::forge::Local;
use crate::model::{Digest, Halt, Overview, Pull, Result, Sha, State, TaskId};
use crate::rules::health::clock;
use crate::rules::plan::queue::{QueueEntry, Skip};
use crate::rules::plan::{self, Plan, PlanInput, Refusal};
use crate::store::Journal;

pub trait Effects: plan::Effects {
    /// Applies what people did to one task. `lost` is its pull request, if its journal is gone.
    fn settle(&mut self, id: TaskId, lost: Option<&Pull>, stamp: Option<&Digest>) -> Result<()>;

    /// Updates the overview and the tasks to what settling has left.
    fn refresh(&mut self, overview: &mut Overview, input: &mut PlanInput) -> Result<()>;

    fn may_fetch(&self) -> bool {
        false
    }

    /// Ends the pause for a red base if the base branch has left that commit, and says whether it did.
    fn clear_red_base(&mut self, red: &Sha, overview: &Overview) -> Result<bool>;
}

/// `input` comes with what the caller knows already, and is left as the plan saw it.
pub fn plan(
    project: &Project,
    mut overview: Overview,
    input: &mut PlanInput,
    effects: &mut impl Effects,
) -> Result<Plan> {
    let pull_of = |id: TaskId| overview.pulls.iter().find(|pull| pull.issue() == Some(id.as_issue()));
    let with_pulls = overview.pulls.iter().filter_map(Pull::issue).map(TaskId::from);
    let ids: BTreeSet<TaskId> = project.store.open_tasks()?.into_iter().chain(with_pulls).collect();
    for id in ids {
        let lost = match pull_of(id) {
            Some(pull) if matches!(Journal::open(&project.store.task(id)), Ok(None)) => Some(pull),
            _ => None,
        };
        if !input.skipped.contains_key(&id)
            && let Err(error) = effects.settle(id, lost, overview.stamp.as_ref())
        {
            if !error.concerns_one_task() {
                return Err(error);
            }
            input.skip(id, stuck(project, id, &error));
        }
    }

    read_local_state(project, input)?;
    effects.refresh(&mut overview, input)?;
    input.queue = project.lane.queue(project, &overview, &input.tasks)?;
    input.forge_unread = false;
    input.skipped.clone().into_iter().for_each(|(id, skip)| input.skip(id, skip));
    if let Some((red, _)) = &input.lane.red_base
        && effects.clear_red_base(red, &overview)?
    {
        input.lane.red_base = None;
    }
    let (branch, head) = overview.default_branch.as_ref().unwrap_or(&project.setting.default_branch);
    let can_read = effects.may_fetch() || project.setting.location.is_none();
    input.base = match input.tasks.iter().any(|task| task.state() == State::Ready) {
        true if *branch == project.setting.base => Some(head.clone()),
        true if can_read => project.forge.fetch(&project.setting.base)?,
        _ => None,
    };
    input.pulls = overview.pulls;
    plan::choose(input, &project.config.queue, Utc::now(), effects)
}

pub fn check_eligibility(
    project: &Project,
    entry: &QueueEntry,
    blockers: &mut Dependencies,
) -> Result<Result<Eligible, Refusal>> {
    // First by the list alone, so that a long queue behind one blocker costs one request.
    if let Some(skip) = blockers.first_open(project, &entry.blockers)? {
        return Ok(Err(Refusal::Skip(skip)));
    }
    let eligible = project.lane.check_eligibility(project, entry, blockers)?.map_err(Refusal::Skip);
    Ok(eligible.and_then(|eligible| {
        entry.untrusted_label(&eligible.labels).map(Refusal::UntrustedLabel).map_or(Ok(eligible), Err)
    }))
}

/// What is known of the lane before anything has been read.
pub fn unread(project: &Project) -> PlanInput {
    PlanInput { of: project.setting.lane, forge_unread: true, ..PlanInput::default() }
}

/// The lane as this machine's records have it, with no queue.
pub fn local_state(project: &Project) -> Result<PlanInput> {
    let mut input = PlanInput::default();
    read_local_state(project, &mut input).map(|()| input)
}

fn read_local_state(project: &Project, input: &mut PlanInput) -> Result<()> {
    input.of = project.setting.lane;
    input.lane = project.store.lane_state()?;
    clock::correct(&mut input.lane, Utc::now());
    if project.setting.location.is_none() {
        for (number, error) in Local::damaged_issues(&project.setting.git_folder)? {
            // If it has a task, settling gave a better reason: one that says how to end the task.
            input.skipped.entry(number.into()).or_insert(Skip::Damaged(error.to_string()));
        }
    }
    read_tasks(project, input)
}

pub fn read_tasks(project: &Project, input: &mut PlanInput) -> Result<()> {
    input.tasks.clear();
    input.running.clear();
    for id in project.store.open_tasks()? {
        let folder = project.store.task(id);
        match Journal::open(&folder) {
            Ok(journal) => input
                .tasks
                .extend(journal.map(|journal| journal.task().clone()).filter(|task| !task.state().is_finished())),
            Err(error) => input.skip(id, stuck(project, id, &error)),
        }
        if folder.is_running() {
            input.running.insert(id);
        }
    }
    Ok(())
}

/// Why a task cannot continue, with the commands that always end it.
pub fn stuck(project: &Project, id: TaskId, error: &Halt) -> Skip {
    let command = project.setting.lane.command();
    Skip::Damaged(format!("{error}. To end the task, run `{command} cancel {id}` or `{command} done {id}`"))
}
