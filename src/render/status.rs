//! What `status` and `once` print.

use serde_json::{Value, json};

use super::text::{self, between, line};
use crate::config::{Limits, Queue};
use crate::model::{DaySpend, Lane, Outcome, State, Task, Tick, Time};
use crate::rules::plan::{self, Plan, Survey};

const SHOWN_OF_QUEUE: usize = 20;

/// The object that `--json` prints. Before the first tick there is no outcome.
pub fn json(outcome: Option<Outcome>, reason: &str, tasks: &[Task]) -> Value {
    let task = |task: &Task| {
        json!({
            "issue": task.linked_issue(),
            "title": task.brief.title,
            "state": task.state.to_string(),
            "stage": task.stage,
            "round": task.round,
            "branch": task.branch,
            "head": task.head(),
            "pr": task.pull.as_ref().map(|link| link.number),
            "question": task.question(),
        })
    };
    json!({ "outcome": outcome, "reason": reason, "tasks": tasks.iter().map(task).collect::<Value>() })
}

/// What a person should do about the task, one line each.
pub fn next_steps(task: &Task) -> Vec<String> {
    let number = task.issue();
    match (task.state, task.pull.as_ref().and_then(|link| link.url.as_ref())) {
        (State::Ready, _) if task.with_second_lane => Vec::new(),
        (State::Blocked, Some(url)) if task.lane == Lane::Land => vec![format!("read:   {url}")],
        (State::Ready, Some(url)) => vec![format!("review: {url}")],
        (State::Ready, None) => {
            vec![format!("read:   dispatch show {number}"), format!("merge:  git merge {}", task.branch)]
        }
        (State::Blocked, _) => {
            let read = task.brief.url.clone().unwrap_or(format!("dispatch show {number}"));
            vec![format!("read:   {read}"), format!("answer: dispatch answer {number} \"...\"")]
        }
        _ => Vec::new(),
    }
}

pub fn page(survey: &Survey, settings: &Queue, now: Time) -> String {
    let heading = |task: &Task| format!("  #{} {}", task.issue(), line(&task.brief.title, 70));
    let indented = |text: String| format!("      {text}");
    let (mut waits, mut runs) = (Vec::new(), Vec::new());
    for task in &survey.tasks {
        let age = between(task.since, now);
        if task.state.can_move() {
            let doing = match (survey.running.contains(&task.issue()), task.run.step) {
                (true, Some(step)) => format!("running `{step}`"),
                (true, None) => "running".into(),
                (false, _) if task.state == State::Waiting => format!("waiting: {}", line(&task.reason, 300)),
                (false, _) => "the next tick goes on with it".into(),
            };
            runs.extend([
                heading(task),
                indented(format!("{}, round {}, for {age}; {doing}", task.stage.title(), task.round)),
            ]);
        } else if task.state == State::Ready && task.with_second_lane {
            runs.extend([heading(task), indented(format!("with the second lane for {age}: {}", task.pull_name()))]);
        } else if matches!(task.state, State::Ready | State::Blocked) {
            let what = task.question().map_or(format!("ready for review, for {age}"), |question| {
                format!("asked {age} ago: {}", line(question, 600))
            });
            waits.push(heading(task));
            waits.extend(std::iter::once(what).chain(next_steps(task)).map(indented));
        }
    }
    let queued = plan::queue(survey, settings);
    let hold = match plan::next(survey, settings, now) {
        Plan::Claim(_) if survey.lane.red_base.is_some() => {
            Some("the base was red; the next tick checks it again".into())
        }
        Plan::Claim(_) => None,
        Plan::Continue(number) => Some(format!("after the task for #{number}")),
        Plan::Rest(outcome, reason) => Some(format!("{outcome}: {reason}")),
    };
    let first = queued.iter().position(|(_, skip)| skip.is_none());
    let mut queue = Vec::new();
    for (position, (issue, skip)) in queued.iter().enumerate().take(SHOWN_OF_QUEUE) {
        queue.push(format!("  #{} {}", issue.number, line(&issue.title, 70)));
        let next = (first == Some(position)).then(|| hold.clone().unwrap_or("the next tick takes it".into()));
        queue
            .extend(skip.as_ref().map(|skip| format!("skipped: {skip}")).or(next).map(|why| indented(line(&why, 400))));
    }
    queue.extend(
        queued.len().checked_sub(SHOWN_OF_QUEUE).filter(|more| *more > 0).map(|more| format!("  and {more} more")),
    );

    let sections = [("Waiting for you", waits), ("In progress", runs), ("Queue", queue)];
    let mut page: String = sections
        .iter()
        .filter(|(_, lines)| !lines.is_empty())
        .map(|(name, lines)| format!("{name}\n{}\n\n", lines.join("\n")))
        .collect();
    if page.is_empty() && !survey.forge_unread {
        page = "Nothing waits, runs or is queued. To file an issue: dispatch add \"TITLE\"\n\n".into();
    }
    page
}

/// Today's spend, and what the last ticks saw.
pub fn footer(ticks: &[Tick], today: DaySpend, limits: &Limits, ailment: Option<&str>, now: Time) -> String {
    let mut lines = vec![format!(
        "Today: {} of {} model calls, ${:.2} of ${}",
        today.calls, limits.day_calls, today.usd, limits.day_usd
    )];
    let scheduled = ticks.iter().rposition(|tick| tick.scheduled).filter(|position| position + 1 < ticks.len());
    for tick in ticks.last().into_iter().chain(scheduled.map(|position| &ticks[position])) {
        let kind = if tick.scheduled { "scheduled tick" } else { "tick" };
        lines.push(format!(
            "Last {kind}, {} ago: {}: {}",
            between(tick.at, now),
            tick.outcome,
            text::line(&tick.reason, 600)
        ));
    }
    match ailment {
        Some(ailment) if ticks.is_empty() && ailment.starts_with("no tick") => {
            lines.push("No tick has run yet. To run one: dispatch once".into())
        }
        Some(ailment) => lines.push(format!("Problem: {ailment}")),
        None => {}
    }
    lines.join("\n")
}
