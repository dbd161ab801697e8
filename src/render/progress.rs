//! A journal, one line an event.

use super::text;
use crate::model::{Ending, Event, Incoming, LandingEvent, Next, Ruling, Stage, Verdict};

/// For the events that someone who watches a tick wants to see.
pub fn headline(event: &Event) -> Option<String> {
    let line = match event {
        Event::Claimed(claim) => {
            format!("claimed \"{}\", from {} at {}", claim.brief.title, claim.base, claim.commit.sha.short())
        }
        Event::AttemptStarted { requests, .. } => {
            let words: Vec<_> =
                requests.iter().map(|request| format!("{}: {}", request.author, request.text)).collect();
            format!("new attempt, for {}", words.join("; "))
        }
        Event::StepEnded { step, result } => format!("  {step}: {}", result.reason),
        Event::StageStarted { stage } => stage.title(),
        Event::StageEnded { stage, millis, ruling } => stage_end(*stage, *millis, ruling),
        Event::Noticed { incoming: Incoming::Branch } => "a person pushed to the branch".into(),
        Event::Noticed { incoming: Incoming::Base } => "the pull request conflicts with its base".into(),
        Event::CiSeen { leaves_draft: true, .. } => {
            "  the pull request leaves draft, in case that starts more CI".into()
        }
        Event::CiEnded(run) if !run.failed.is_empty() => format!("  CI failed: {}", run.failed.join(", ")),
        Event::Billed { to } => format!("  model calls are billed to {to}"),
        Event::Landing(LandingEvent::SawMerge { commit }) => format!("merged, as {}", commit.short()),
        Event::Alarm { reason, .. } => format!("ALARM: {reason}"),
        Event::Ended { ending: Ending::Done, reason } => format!("done: {reason}"),
        Event::Ended { ending: Ending::Cancelled, reason } => format!("cancelled: {reason}"),
        _ => return None,
    };
    let indent = if line.starts_with(' ') { "  " } else { "" };
    Some(format!("{indent}{}", text::line(&line, 400)))
}

fn stage_end(stage: Stage, millis: u64, ruling: &Ruling) -> String {
    let reason = &ruling.result.reason;
    let verdict = match (&ruling.downgrade, ruling.next) {
        (Some(why), Next::Blocked) => format!("pass downgraded to fix, since {why}; blocked"),
        (Some(why), _) => format!("pass downgraded to fix, since {why}"),
        (None, Next::Blocked) => "blocked".into(),
        (None, Next::Stage(Stage::Sync)) => "pass; the builder gets the suggestions".into(),
        (None, Next::Stage(next)) if next <= stage => format!("back to {}: {reason}", next.title()),
        _ if ruling.result.verdict == Verdict::Pass => "pass".into(),
        // The tick's own last line gives the reason.
        (None, Next::Pause | Next::Requeue) => ruling.result.verdict.to_string(),
        _ => format!("{}: {reason}", ruling.result.verdict),
    };
    format!("{} ({}): {verdict}", stage.title(), text::duration(millis))
}
