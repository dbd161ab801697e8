//! What `once --dry-run` says.

use super::SHOWN_OF_QUEUE;
use super::outlook::{Outlook, describe_change};
use crate::config::Queue;
use crate::model::{Ending, Event, State, label};
use crate::render::terminal::progress;
use crate::render::text::line;
use crate::rules::plan::{self, Plan};

/// In order. The last sentence is the decision.
pub fn dry_run(outlook: &Outlook, settings: &Queue) -> Vec<String> {
    let survey = &outlook.survey;
    let adopted = outlook.unknown_pulls().map(|(number, pull)| {
        format!("would adopt PR {} for #{number}: this machine has no record of its task", pull.link.number)
    });
    let settled = outlook.settled.iter().map(|(task, event)| {
        let verb = match (event, task.state()) {
            (Event::Ended { ending: Ending::Released, .. }, _) => "release",
            (_, State::Done | State::Cancelled) => "end the task for",
            (_, State::Ready | State::Blocked | State::Split) => "update",
            _ => "resume",
        };
        format!("would {verb} {}: {}", progress::name(task), describe_change(event))
    });
    let mut sentences: Vec<String> = adopted.chain(settled).collect();
    let queued = plan::queue(survey, settings);
    let decision = match &outlook.plan {
        Plan::Rest(outcome, reason) => format!("would take nothing; {outcome}: {reason}"),
        Plan::Continue(id) if survey.tasks.iter().any(|task| task.id() == *id && task.state() == State::Ready) => {
            format!("would check {} with its base merged in, because the base has moved", outlook.name(*id))
        }
        Plan::Continue(number) => {
            let task = survey.tasks.iter().find(|task| task.id() == *number);
            let at =
                task.map(|task| format!(" \"{}\" in {}", line(&task.claim.brief.title, 200), task.stage().title()));
            format!(
                "would continue {}{}: unfinished work comes before new work",
                outlook.name(*number),
                at.unwrap_or_default()
            )
        }
        Plan::Claim(number) => {
            let before = queued.iter().take_while(|(issue, _)| issue.id != *number).take(SHOWN_OF_QUEUE);
            let skips = before
                .filter_map(|(issue, skip)| Some(format!("would skip {}: {}", outlook.name(issue.id), skip.as_ref()?)));
            if survey.only.is_none() {
                sentences.extend(skips);
            }
            let Some((issue, _)) = queued.iter().find(|(issue, _)| issue.id == *number) else { return sentences };
            let urgent =
                [label::FIXES_DEPLOY].into_iter().chain(survey.lane.red_base.as_ref().map(|_| label::FIXES_BASE));
            let rank = urgent.chain(settings.priorities.iter().map(String::as_str)).find(|name| issue.labels.has(name));
            let why = match (survey.only, rank) {
                (Some(_), _) => "it is approved, and `--issue` names it".into(),
                (None, Some(rank)) => format!("it is the oldest approved issue with the label `{rank}`"),
                (None, None) => "it is the oldest approved, unblocked issue".into(),
            };
            format!("would take {} \"{}\": {why}", outlook.name(*number), line(&issue.title, 200))
        }
    };
    sentences.push(decision);
    sentences
}
