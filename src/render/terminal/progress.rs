//! The progress lines that a tick prints, one per journal event.

use crate::model::{
    Ending, Event, Incoming, LandingEvent, LaneKind, MergedResult, Next, Reproduction, Ruling, SplitEvent, Stage, Task,
    Verdict,
};
use crate::render::text;

/// "#3", or in the land lane "PR 7 for #3".
pub fn name(task: &Task) -> String {
    match task.claim.lane {
        LaneKind::Issue => format!("#{}", task.id()),
        LaneKind::Land => task.pull_and_issue(),
    }
}

/// None for events that are too minor to show.
pub fn headline(event: &Event) -> Option<String> {
    let line = match event {
        Event::Claimed(claim) => {
            format!("started \"{}\" from {} at {}", claim.brief.title, claim.base, claim.commit.sha.short())
        }
        Event::AttemptStarted { requests, .. } if requests.is_empty() => "new attempt".into(),
        Event::AttemptStarted { requests, .. } => {
            let words: Vec<_> =
                requests.iter().map(|request| format!("{}: {}", request.author, request.text)).collect();
            format!("new attempt, requested by {}", words.join("; "))
        }
        Event::Split(event) => of_split(event),
        Event::Resumed { cause, .. } => format!("continuing, because {cause}"),
        Event::BaseChecked { base, result } => format!("with the base at {}, {}", base.short(), merged(result)),
        Event::StepEnded { step, result } => format!("  {step}: {}", result.reason),
        Event::StageStarted { stage } => format!("{}: {}", stage.title(), purpose(*stage)),
        Event::StageEnded { stage, millis, ruling } => stage_end(*stage, *millis, ruling),
        Event::Noticed { incoming: Incoming::Branch } => "a person pushed to the branch".into(),
        Event::Noticed { incoming: Incoming::Base } => "the base has changed, and the work has to follow it".into(),
        Event::CiSeen { leaves_draft: true, .. } => {
            "  marking the pull request as ready, in case that starts more CI jobs".into()
        }
        Event::CiEnded(run) if !run.failed.is_empty() => format!("  CI failed: {}", run.failed.join(", ")),
        Event::FindingTested { finding, result } => match result {
            Reproduction::Confirmed { .. } => format!("  finding {} is confirmed: its test fails", finding + 1),
            Reproduction::NotReproduced { why } => {
                format!("  finding {} is not reproduced: its test {why}", finding + 1)
            }
        },
        Event::ExampleRan(it) => format!(
            "  the {}'s example {} on the base, and {} on the head: {}",
            it.by,
            it.before.ending(),
            it.after.ending(),
            it.example.command
        ),
        Event::ImagesUploaded { urls } => format!("  uploaded {}", text::count(urls.len(), "image")),
        Event::ImagesRefused { why } => format!("  could not upload the examples' images: {why}"),
        Event::Billed { to } => format!("  model calls are billed to {to}"),
        Event::Landing(LandingEvent::SawMerge { commit }) => format!("merged as {}", commit.short()),
        Event::Landing(LandingEvent::Awaits { what }) => format!("  waits for {what}, and dispatch then merges it"),
        Event::Landing(LandingEvent::Described { .. }) => "the pull request's description has changed".into(),
        Event::Alarm { reason, .. } => format!("ALARM: {reason}"),
        Event::Ended { ending: Ending::Done, reason } => format!("done: {reason}"),
        Event::Ended { ending: Ending::Cancelled, reason } => format!("cancelled: {reason}"),
        Event::Ended { ending: Ending::Released, reason } => format!("released: {reason}"),
        _ => return None,
    };
    let indent = if line.starts_with(' ') { "  " } else { "" };
    Some(format!("{indent}{}", text::line(&line, 400)))
}

/// Follows "with the base merged in,".
pub fn merged(result: &MergedResult) -> String {
    match result {
        MergedResult::Passed => "the checks pass".into(),
        MergedResult::Failed(run) => run.describe(),
        MergedResult::Unknown(why) => format!("there is no result: {why}"),
    }
}

fn purpose(stage: Stage) -> &'static str {
    match stage {
        Stage::Ready => "checking that the issue is clear and matches the code",
        Stage::Build => "the agent writes the change",
        Stage::Verify => "running the checks and a review",
        Stage::Ci => "opening a draft pull request and running CI",
        Stage::Handoff => "marking the pull request ready for review",
        Stage::Sync => "updating the branch and addressing review comments",
        Stage::Threads => "replying to review threads",
        Stage::Merge => "merging the pull request",
        Stage::Deploy => "checking the deployment",
    }
}

pub fn of_split(event: &SplitEvent) -> String {
    match event {
        SplitEvent::Accepted { .. } => "a person accepted the plan to split it".into(),
        SplitEvent::Filed { issue } => format!("filed #{issue} as a part"),
        SplitEvent::Seen { parts } => Vec::from_iter(parts.iter().map(ToString::to_string)).join(", "),
        SplitEvent::Asked { question, .. } => question.clone(),
        SplitEvent::Continued { .. } => "it waits for its parts again".into(),
    }
}

fn stage_end(stage: Stage, millis: u64, ruling: &Ruling) -> String {
    let reason = &ruling.result.reason;
    let verdict = match (&ruling.downgrade, ruling.next) {
        (Some(why), Next::Blocked) => format!("pass downgraded, because {why}; needs your answer"),
        (Some(why), _) => format!("pass downgraded, because {why}; the agent will fix it"),
        (None, Next::Blocked) => "needs your answer".into(),
        (None, Next::Ready) if stage == Stage::Merge => "waits for a person".into(),
        (None, Next::Stage(Stage::Sync)) => "passed; the agent will look at the suggestions".into(),
        (None, Next::Stage(next)) if next <= stage => format!("back to {}: {reason}", next.title()),
        _ if ruling.result.verdict == Verdict::Pass => "passed".into(),
        // The tick's own last line gives the reason.
        (None, Next::Pause | Next::Requeue) => ruling.result.verdict.to_string(),
        _ => format!("{}: {reason}", ruling.result.verdict),
    };
    format!("{} ({}): {verdict}", stage.title(), text::duration(millis))
}
