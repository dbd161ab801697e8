//! The first half of a tick: settle every task, then choose one. A real tick and a dry run differ only in [`Effects`].

use std::collections::BTreeSet;

use chrono::Utc;

use crate::context::{Dependencies, Eligible, Project};
use crate::forge::Local;
use crate::model::{Digest, Halt, Overview, Pull, Result, Sha, State, TaskId};
use crate::rules::health::{blame, clock};
use crate::rules::plan::queue::{QueueEntry, Skip};
use crate::rules::plan::{self, Plan, PlanInput, Refusal};
use crate::store::Journal;

pub trait Effects: plan::Effects {
    /// Applies what people did to one task. `lost` is its pull request, if its journal is gone.
    fn settle(&mut self, id: TaskId, lost: Option<&Pull>, stamp: Option<&Digest>) -> Result<()>;

    /// Says why the task is left out after this error, or fails if the fault is the lane's.
    fn set_aside(&mut self, id: TaskId, error: Halt) -> Result<Skip>;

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
    settle_all(project, &overview, input, effects)?;

    read_local_state(project, input)?;
    effects.refresh(&mut overview, input)?;
    input.queue = project.lane.queue(project, &overview, &input.tasks)?;
    input.forge_unread = false;
    // Reading the tasks has brought back those that were set aside.
    for (id, skip) in input.skipped.clone() {
        input.skip(id, skip);
    }

    if let Some((red, _)) = &input.lane.red_base
        && effects.clear_red_base(red, &overview)?
    {
        input.lane.red_base = None;
    }
    input.base = base_to_check(project, &overview, input, effects.may_fetch())?;
    input.pulls = overview.pulls;
    blame::skip_waiting(input, Utc::now());

    plan::choose(input, &project.config.queue, Utc::now(), effects)
}

/// Takes the next task that the last plan left due for a check against the base, and says whether there was one. It
/// reads only that task again: a whole plan between two checks would make their cost quadratic.
pub fn take_next_base_check(project: &Project, input: &mut PlanInput, effects: &mut impl Effects) -> Result<bool> {
    read_lane(project, input)?;
    input.running = project.store.open_tasks()?.into_iter().filter(|id| project.store.task(*id).is_running()).collect();
    let next = |input: &PlanInput| plan::next_base_check(input, &project.config.queue, Utc::now());
    let Some(id) = next(input) else { return Ok(false) };

    if let Err(error) = effects.settle(id, None, None) {
        return effects.set_aside(id, error).map(|_| false);
    }
    let Ok(Some(journal)) = Journal::open(&project.store.task(id)) else { return Ok(false) };
    input.tasks.iter_mut().filter(|task| task.id() == id).for_each(|task| *task = journal.task().clone());

    Ok(next(input) == Some(id) && effects.resume(id)?.is_none())
}

/// Settles every open task, and every pull request that has lost its task.
fn settle_all(project: &Project, overview: &Overview, input: &mut PlanInput, effects: &mut impl Effects) -> Result<()> {
    let mut ids: BTreeSet<TaskId> = project.store.open_tasks()?.into_iter().collect();
    ids.extend(overview.pulls.iter().filter_map(Pull::issue).map(TaskId::from));

    for id in ids {
        if input.skipped.contains_key(&id) {
            continue;
        }
        if let Err(error) = effects.settle(id, lost_pull(project, overview, id), overview.stamp.as_ref()) {
            let skip = effects.set_aside(id, error)?;
            input.skip(id, skip);
        }
    }
    Ok(())
}

/// The task's pull request, if its journal is gone.
fn lost_pull<'a>(project: &Project, overview: &'a Overview, id: TaskId) -> Option<&'a Pull> {
    let pull = overview.pulls.iter().find(|pull| pull.issue() == Some(id.as_issue()))?;
    match Journal::open(&project.store.task(id)) {
        Ok(None) => Some(pull),
        _ => None,
    }
}

/// The head of the base branch, if a ready task may have to be checked against it.
fn base_to_check(project: &Project, overview: &Overview, input: &PlanInput, may_fetch: bool) -> Result<Option<Sha>> {
    let setting = &project.setting;
    if !input.tasks.iter().any(|task| task.state() == State::Ready) {
        return Ok(None);
    }

    let (default_branch, head) = overview.default_branch.as_ref().unwrap_or(&setting.default_branch);
    if *default_branch == setting.base {
        Ok(Some(head.clone()))
    } else if may_fetch || setting.location.is_none() {
        project.forge.fetch(&setting.base)
    } else {
        Ok(None)
    }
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

    let eligible = match project.lane.check_eligibility(project, entry, blockers)? {
        Ok(eligible) => eligible,
        Err(skip) => return Ok(Err(Refusal::Skip(skip))),
    };
    match entry.untrusted_label(&eligible.labels) {
        Some(label) => Ok(Err(Refusal::UntrustedLabel(label))),
        None => Ok(Ok(eligible)),
    }
}

/// What is known of the lane before anything has been read.
pub fn unread(project: &Project) -> PlanInput {
    PlanInput { of: project.setting.lane, forge_unread: true, ..PlanInput::default() }
}

/// The lane as this machine's records have it, with no queue.
pub fn local_state(project: &Project) -> Result<PlanInput> {
    let mut input = PlanInput::default();
    read_local_state(project, &mut input)?;
    Ok(input)
}

fn read_lane(project: &Project, input: &mut PlanInput) -> Result<()> {
    input.of = project.setting.lane;
    input.lane = project.store.lane_state()?;
    clock::correct(&mut input.lane, Utc::now());
    Ok(())
}

fn read_local_state(project: &Project, input: &mut PlanInput) -> Result<()> {
    read_lane(project, input)?;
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
            Ok(Some(journal)) if !journal.task().state().is_finished() => input.tasks.push(journal.task().clone()),
            Ok(_) => {}
            Err(error) => input.skip(id, Skip::Damaged(why_stuck(project, id, &error))),
        }
        if folder.is_running() {
            input.running.insert(id);
        }
    }
    Ok(())
}

/// Why a task cannot continue, with the commands that always end it.
pub fn why_stuck(project: &Project, id: TaskId, error: &Halt) -> String {
    let folder = project.store.task(id);
    let command = project.setting.lane.command();
    if let Some(ending) = folder.read_pending_ending() {
        let again = ending.command();
        format!("it has ended here, but not yet on the forge: {error}. To stop trying, run `{command} {again} {id}`")
    } else if folder.path.exists() {
        format!("{error}. To end the task, run `{command} cancel {id}` or `{command} done {id}`")
    } else {
        error.to_string()
    }
}
