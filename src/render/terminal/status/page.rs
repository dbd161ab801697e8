//! The tasks and the queue, as `status` lists them.

use std::collections::BTreeMap;

use super::SHOWN_OF_QUEUE;
use super::actions::{actions, hold};
use super::outlook::{LandOutlook, Outlook, describe_change};
use crate::config::Queue;
use crate::model::{Issue, LaneKind, MergedResult, Outcome, State, Task, TaskId, Time, label};
use crate::render::comments;
use crate::render::terminal::progress;
use crate::render::terminal::screen::{Line, Tone};
use crate::render::text::{self, between, line};
use crate::rules::plan::queue::Skip;
use crate::rules::plan::{self, Plan, PlanInput, base_check};

fn item(name: String, title: &str, details: impl IntoIterator<Item = Line>) -> Vec<Line> {
    let lead = format!("  {name} ");
    let details = details.into_iter().map(|detail| detail.indented(lead.len()));
    std::iter::once(Tone::Plain.line(line(title, 200)).after(Tone::Strong, &lead)).chain(details).collect()
}

fn action((verb, how): (&str, String)) -> Line {
    Tone::Literal.line(how).after(Tone::Faint, format!("{:8}", format!("{verb}:")))
}

pub fn page(
    outlook: &Outlook,
    land: &LandOutlook,
    drafts: &[Issue],
    tool_calls: &BTreeMap<TaskId, String>,
    settings: &Queue,
    folder: Option<&str>,
    now: Time,
) -> Vec<Line> {
    let landing = land.outlook.iter().flat_map(|outlook| waiting(outlook, &LandOutlook::default(), folder, now));
    let sections = [
        ("Waiting for you", waiting(outlook, land, folder, now).into_iter().chain(landing).collect()),
        ("In progress", in_progress(outlook, land, tool_calls, folder, now)),
        ("Queue", queue(outlook, settings)),
        ("Drafts", unapproved(outlook, drafts, settings, folder)),
    ];
    let mut page = Vec::new();
    for (name, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        page.extend([Tone::Strong.line(name)].into_iter().chain(lines).chain([Line::default()]));
    }
    if page.is_empty() && !outlook.survey.forge_unread && land.unreadable.is_none() {
        let how = if !outlook.survey.of.is_optional() && folder.is_none() {
            " To add an issue: dispatch add \"TITLE\""
        } else {
            ""
        };
        let is_landing = land.outlook.iter().any(|land| !land.survey.tasks.is_empty() || !land.survey.queue.is_empty());
        let words = if is_landing {
            format!("Nothing is waiting for you. The land lane has work: {} status", LaneKind::Land.command())
        } else {
            format!("Nothing is waiting, running or queued.{how}")
        };
        page = vec![Tone::Plain.line(words), Line::default()];
    }
    page
}

fn waiting(outlook: &Outlook, land: &LandOutlook, folder: Option<&str>, now: Time) -> Vec<Line> {
    let survey = &outlook.survey;
    let mut lines = Vec::new();
    for task in survey.tasks.iter().filter(|task| !land.covers(task)) {
        let age = between(task.progress.since, now);
        let what = match task.question() {
            Some(_) if task.holds_merges() => Tone::Bad.line(format!("merged, but its deploy stopped {age} ago:")),
            None if task.awaited().is_some() => Tone::Good.line(format!("ready to merge for {age}")),
            Some(_) => Tone::Warning.line(format!("question, asked {age} ago:")),
            None if task.state() == State::Ready && !task.is_with_land_lane() => {
                Tone::Good.line(format!("ready for review for {age}"))
            }
            None => continue,
        };
        // Quoted, so that no line of a question can look like one of the commands below it.
        let question = text::start(&text::plain(task.question().unwrap_or_default()), 3000);
        let quoted = question.lines().map(|row| Tone::Plain.line(row).after(Tone::Faint, "> "));
        let details = std::iter::once(what)
            .chain(newer_base(task, survey, now))
            .chain(quoted)
            .chain(hold(task).map(|hold| Tone::Warning.line(line(&hold, 300))))
            .chain(actions(task, folder).into_iter().map(action))
            .chain(mark_done(task, survey, folder));
        lines.extend(item(progress::name(task), &task.claim.brief.title, details));
    }
    let unknown = outlook.unknown_pulls().filter(|(_, pull)| !land.lists(pull.link.number));
    for (number, pull) in unknown.filter(|(_, pull)| pull.labels.has(label::HUMAN_REVIEW)) {
        let what = Tone::Good.line("ready for review; this machine has no record of the task");
        let details = std::iter::once(what).chain(pull.link.url.clone().map(|url| action(("review", url))));
        lines.extend(item(outlook.name(number), &format!("PR {}, from `{}`", pull.link.number, pull.branch), details));
    }
    for (number, skip) in survey.skipped.iter().filter(|(_, skip)| matches!(skip, Skip::Damaged(_))) {
        lines.extend(item(outlook.name(*number), "cannot continue", [Tone::Bad.line(line(&skip.to_string(), 600))]));
    }
    lines
}

/// Shown once the base has moved, since any of its new commits may be this work.
fn mark_done(task: &Task, survey: &PlanInput, folder: Option<&str>) -> Option<Line> {
    let has_moved = survey.base.as_ref().is_none_or(|base| *base != task.claim.commit.sha);
    if !has_moved || !comments::may_be_merged_unseen(task) {
        return None;
    }

    let at = folder.map(|folder| format!(" -C {}", text::word(folder))).unwrap_or_default();
    Some(Tone::Faint.line(format!("if you merged it with changes: dispatch{at} done {}", task.id())))
}

/// What is known of a ready pull request whose base has moved.
fn newer_base(task: &Task, survey: &PlanInput, now: Time) -> Option<Line> {
    if task.state() != State::Ready {
        return None;
    }
    let base = survey.base.as_ref()?;
    let (tone, what) = match base_check::next(task, base, now) {
        Some(next) if next <= now => (Tone::Warning, "the next tick checks the merged result".into()),
        Some(next) => (Tone::Warning, format!("the merged result will be checked in {}", between(now, next))),
        None => {
            let result = &base_check::result(task, base)?.result;
            let tone = if *result == MergedResult::Passed { Tone::Faint } else { Tone::Warning };
            (tone, format!("with it merged in, {}", line(&progress::merged(result), 300)))
        }
    };
    Some(tone.line(format!("`{}` has moved; {what}", task.claim.base)))
}

/// `tool_calls` has the latest of each agent that is at work.
fn in_progress(
    outlook: &Outlook,
    land: &LandOutlook,
    tool_calls: &BTreeMap<TaskId, String>,
    folder: Option<&str>,
    now: Time,
) -> Vec<Line> {
    let survey = &outlook.survey;
    let mut lines = Vec::new();
    let next = match &outlook.plan {
        Plan::Rest(outcome @ (Outcome::Stopped | Outcome::Paused), _) => format!("the lane is {outcome}"),
        _ => "the next tick continues it".into(),
    };
    for task in survey.tasks.iter().filter(|task| !land.covers(task)) {
        let age = between(task.progress.since, now);
        let rounds = text::count(task.progress.round as usize, "fix round");
        let at = format!("in {} for {age}, after {rounds}", task.stage().title());
        let settled = outlook.settled.iter().find(|(other, _)| other.id() == task.id());
        let what = match (task.state(), settled, task.run.step) {
            (State::Ready, ..) if task.is_with_land_lane() => {
                format!("in the land lane for {age}: {}", task.pull_name())
            }
            (State::Split, ..) if let Some(split) = &task.split => format!("split; {}", split.progress()),
            (state, ..) if !state.can_move() => continue,
            (_, Some((_, event)), _) => format!("{}; {next}", describe_change(event)),
            (.., Some(step)) if survey.running.contains(&task.id()) => format!("{at}; running `{step}`"),
            _ if survey.running.contains(&task.id()) => format!("{at}; running"),
            (State::Waiting, ..) => format!("{at}; waiting: {}", line(&task.progress.reason, 300)),
            _ => format!("{at}; {next}"),
        };
        let tool_call = tool_calls.get(&task.id()).map(|call| Tone::Plain.line(call).after(Tone::Faint, "latest: "));
        let details = [Tone::Faint.line(what)].into_iter().chain(tool_call).chain(mark_done(task, survey, folder));
        lines.extend(item(progress::name(task), &task.claim.brief.title, details));
    }
    for (task, event) in outlook.settled.iter().filter(|(task, _)| task.state().is_finished()) {
        let what = format!("{}; the next tick ends the task", describe_change(event));
        lines.extend(item(progress::name(task), &task.claim.brief.title, [Tone::Faint.line(what)]));
    }
    let unknown = outlook.unknown_pulls().filter(|(_, pull)| !land.lists(pull.link.number));
    for (number, pull) in unknown.filter(|(_, pull)| !pull.labels.has(label::HUMAN_REVIEW)) {
        let what = Tone::Faint.line("not ready for review yet; this machine has no record of the task");
        lines.extend(item(outlook.name(number), &format!("PR {}, from `{}`", pull.link.number, pull.branch), [what]));
    }
    lines
}

fn queue(outlook: &Outlook, settings: &Queue) -> Vec<Line> {
    let survey = &outlook.survey;
    let mut lines = Vec::new();
    let queued = plan::queue(survey, settings);
    let mut ahead = match outlook.plan {
        Plan::Claim(number) => Some(number),
        _ => None,
    };
    for (issue, skip) in queued.iter().take(SHOWN_OF_QUEUE) {
        let (tone, why) = match (skip, &outlook.plan, ahead) {
            (Some(skip), ..) => (Tone::Warning, format!("skipped: {skip}")),
            (_, Plan::Claim(number), _) if *number == issue.id => match survey.lane.red_base {
                Some(_) => (Tone::Faint, "checks failed on the base branch; the next tick runs them again".into()),
                None => (Tone::Faint, "the next tick starts it".into()),
            },
            (.., Some(ahead)) => (Tone::Faint, format!("after {}", outlook.name(ahead))),
            (_, Plan::Rest(_, reason), None) => (Tone::Warning, format!("cannot start yet: {reason}")),
            (_, Plan::Continue(number) | Plan::Claim(number), None) => {
                (Tone::Faint, format!("after the task for {}", outlook.name(*number)))
            }
        };
        ahead = if skip.is_none() { Some(issue.id) } else { ahead };
        lines.extend(item(outlook.name(issue.id), &issue.title, [tone.line(line(&why, 400))]));
    }
    let more = queued.len().saturating_sub(SHOWN_OF_QUEUE);
    if more > 0 {
        lines.push(Tone::Faint.line(format!("and {more} more")).indented(2));
    }
    lines
}

fn unapproved(outlook: &Outlook, issues: &[Issue], settings: &Queue, folder: Option<&str>) -> Vec<Line> {
    const SHOWN: usize = 5;
    let has_no_task = |issue: &&Issue| outlook.survey.tasks.iter().all(|task| task.id() != issue.number.into());
    let drafts: Vec<&Issue> = issues.iter().filter(has_no_task).collect();
    let at = folder.map(|folder| format!(" -C {}", text::word(folder))).unwrap_or_default();
    let shown = drafts.iter().take(SHOWN).flat_map(|issue| {
        let approve = format!("dispatch{at} label {} {}", issue.number, text::word(&settings.label));
        item(format!("#{}", issue.number), &issue.title, [action(("start", approve))])
    });
    let more = drafts.len().saturating_sub(SHOWN);
    shown.chain((more > 0).then(|| Tone::Faint.line(format!("and {more} more")).indented(2))).collect()
}
