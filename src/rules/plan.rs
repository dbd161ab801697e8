//! What a tick does next. `once` and `status` both ask here.

use std::collections::{BTreeMap, BTreeSet};

use super::queue::{self, Skip};
use crate::config::Queue;
use crate::model::{Issue, IssueNumber, LaneKind, LaneState, Outcome, Overview, State, Task, Time, label};

/// All that the decision rests on.
#[derive(Debug, Clone, Default)]
pub struct PlanInput {
    pub of: LaneKind,
    pub overview: Overview,
    /// The overview is empty because reading it failed, so there may be work.
    pub forge_unread: bool,
    /// Every task that is not finished.
    pub tasks: Vec<Task>,
    /// The tasks that other ticks are running now.
    pub running: BTreeSet<IssueNumber>,
    pub lane: LaneState,
    /// What a closer look at an issue found against it.
    pub skipped: BTreeMap<IssueNumber, Skip>,
    /// The tasks that this tick has already run.
    pub tried: BTreeSet<IssueNumber>,
    /// `--issue N`.
    pub only: Option<IssueNumber>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Plan {
    Continue(IssueNumber),
    /// Provided that it still holds when the issue is read again.
    Claim(IssueNumber),
    Rest(Outcome, String),
}

pub fn next(survey: &PlanInput, settings: &Queue, now: Time) -> Plan {
    if let Some(stop) = &survey.lane.stop {
        return Plan::Rest(Outcome::Stopped, stop.reason.clone());
    }
    if let Some(pause) = survey.lane.pause.as_ref().filter(|pause| pause.until > now) {
        return Plan::Rest(Outcome::Paused, super::pause::describe(pause));
    }
    let wanted = |number: IssueNumber| survey.only.is_none_or(|only| only == number);
    let busy =
        || Plan::Rest(Outcome::Busy, format!("another tick is running {}", list(survey.running.iter().copied())));
    if survey.running.len() >= if survey.of == LaneKind::Land { 1 } else { settings.parallel } {
        return busy();
    }
    let free = |number| wanted(number) && !survey.running.contains(&number) && !survey.tried.contains(&number);
    // The one that has gone longest without moving comes first, so that none starves.
    let movable = survey
        .tasks
        .iter()
        .filter(|task| task.state().can_move() && free(task.id()) && !survey.skipped.contains_key(&task.id()));
    // While one merge waits for its deploy, no other is made.
    let deploying = survey.tasks.iter().any(|task| task.state().can_move() && task.landing().merged.is_some());
    let movable = movable.filter(|task| !deploying || task.landing().merged.is_some());
    if let Some(task) = movable.min_by_key(|task| (task.progress.breaks, task.progress.since)) {
        return Plan::Continue(task.id());
    }

    let mut queued = queue(survey, settings);
    queued.retain(|(issue, _)| wanted(issue.number) && !survey.tried.contains(&issue.number));
    let mut takeable = queued.iter().filter(|(_, skip)| skip.is_none()).map(|(issue, _)| *issue);
    let fixing =
        |label| survey.tasks.iter().any(|task| task.state() != State::Queued && task.claim.brief.labels.has(label));
    let follow_up =
        takeable.clone().find(|issue| issue.labels.has(label::FIXES_DEPLOY) && !fixing(label::FIXES_DEPLOY));
    if let Some(issue) = follow_up.filter(|_| survey.lane.red_base.as_ref().is_none_or(|(_, pause)| pause.until <= now))
    {
        return Plan::Claim(issue.number);
    }
    if let Some((_, pause)) = &survey.lane.red_base {
        if let Some(issue) =
            takeable.clone().find(|issue| !fixing(label::FIXES_BASE) && issue.labels.has(label::FIXES_BASE))
        {
            return Plan::Claim(issue.number);
        }
        if pause.until > now && takeable.clone().next().is_some() {
            return Plan::Rest(Outcome::Paused, super::pause::describe(pause));
        }
    }
    let held = queued.iter().find_map(|(_, skip)| match skip {
        Some(Skip::WaitsItsTurn(outcome, reason)) => Some((*outcome, reason.clone())),
        _ => None,
    });
    match (takeable.next(), throttle(survey, settings)) {
        (Some(issue), None) => Plan::Claim(issue.number),
        (Some(_), Some(reason)) => Plan::Rest(Outcome::Throttled, reason),
        (None, _) if let Some((outcome, reason)) = held => Plan::Rest(outcome, reason),
        (None, _) if survey.running.iter().any(|number| wanted(*number)) => busy(),
        (None, _) => Plan::Rest(Outcome::Idle, idle_reason(survey, settings, &queued)),
    }
}

/// The marked issues that have no task, best first, each with the reason why it cannot be taken, if any.
pub fn queue<'a>(survey: &'a PlanInput, settings: &Queue) -> Vec<(&'a Issue, Option<Skip>)> {
    let listed: BTreeSet<IssueNumber> = survey.overview.issues.iter().map(|issue| issue.number).collect();
    let tasks = survey.tasks.iter().filter(|task| task.state() != State::Queued).map(Task::id);
    // The number in a branch's name is not enough, since a person's branch may start the same way.
    let has_pull = |issue: &&Issue| {
        let mut pulls = survey.overview.pulls.iter().filter(|pull| pull.issue() == Some(issue.number));
        let is_named_for_it = |branch: &str| {
            branch.replacen("agent-", "agent/", 1).starts_with(&queue::branch_name(issue.number, &issue.title))
        };
        pulls.any(|pull| issue.labels.has(label::WORKING) || is_named_for_it(&pull.branch))
    };
    let taken: BTreeSet<IssueNumber> =
        tasks.chain(survey.overview.issues.iter().filter(has_pull).map(|issue| issue.number)).collect();
    let mut issues: Vec<&Issue> =
        survey.overview.issues.iter().filter(|issue| !taken.contains(&issue.number)).collect();
    issues.sort_by_cached_key(|issue| queue::rank(issue, settings));
    let skip = |issue: &Issue| {
        let is_open = |number| listed.contains(&number) || taken.contains(&number);
        queue::skip(issue, settings, is_open).or_else(|| survey.skipped.get(&issue.number).cloned())
    };
    issues.into_iter().map(|issue| (issue, skip(issue))).collect()
}

/// Why no new task may start, if people are behind.
pub fn throttle(survey: &PlanInput, settings: &Queue) -> Option<String> {
    if survey.of == LaneKind::Land {
        let busy = survey.tasks.iter().find(|task| task.state().can_move());
        return busy.map(|task| format!("PR {} is not through yet, and the lane takes one at a time", task.id()));
    }
    let pulls = &survey.overview.pulls;
    // A list may lag behind a pull request that was just opened, so our own record counts too.
    let listed = |task: &Task| pulls.iter().any(|pull| pull.branch == task.claim.branch);
    let coming =
        survey.tasks.iter().filter(|task| (task.state().can_move() || task.delivery.pull.is_some()) && !listed(task));
    let held: Vec<String> = pulls
        .iter()
        .map(|pull| format!("PR {}", pull.link.number))
        .chain(coming.map(|task| format!("the task for #{}", task.id())))
        .collect();
    if held.len() >= settings.review_limit {
        return Some(format!(
            "{} must be merged or closed first (review_limit is {})",
            held.join(", "),
            settings.review_limit
        ));
    }
    let blocked: Vec<_> = survey.tasks.iter().filter(|task| task.state() == State::Blocked).map(Task::id).collect();
    (blocked.len() >= settings.question_limit).then(|| {
        format!(
            "the questions on {} must be answered first (question_limit is {})",
            list(blocked),
            settings.question_limit
        )
    })
}

fn idle_reason(survey: &PlanInput, settings: &Queue, queued: &[(&Issue, Option<Skip>)]) -> String {
    const SHOWN: usize = 5;
    let wanted = |task: &&Task| survey.only.is_none_or(|only| only == task.id());
    let tasks = survey.tasks.iter().filter(wanted).filter_map(|task| match task.state() {
        State::Ready => Some(format!("#{} waits for review", task.id())),
        State::Blocked => Some(format!("#{} waits for an answer", task.id())),
        _ => None,
    });
    let skips =
        queued.iter().filter_map(|(issue, skip)| Some(format!("#{} is skipped: {}", issue.number, skip.as_ref()?)));
    let mut reasons: Vec<String> = tasks.chain(skips).collect();
    if reasons.len() > SHOWN {
        let more = reasons.split_off(SHOWN).len();
        reasons.push(format!("and {more} more"));
    }
    match (reasons.is_empty(), survey.only) {
        (true, _) if survey.of == LaneKind::Land => {
            format!("no open pull request has the label `{}`", label::REVIEW_NEEDED)
        }
        (true, Some(number)) => format!("#{number} is not an open issue with the label `{}`", settings.label),
        (true, None) => format!("no open issue has the label `{}`", settings.label),
        (false, _) => format!("nothing to take; {}", reasons.join("; ")),
    }
}

fn list(numbers: impl IntoIterator<Item = IssueNumber>) -> String {
    numbers.into_iter().map(|number| format!("#{number}")).collect::<Vec<_>>().join(", ")
}
