//! A journal, one line an event.

use super::text;
use crate::model::{
    Answer, CallEnd, CallResult, Ending, Event, Incoming, LandingEvent, Next, Origin, Ruling, Stage, Verdict,
};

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
        Event::StepEnded { step, word } => format!("  {step}: {}", word.reason),
        Event::StageStarted { stage } => stage.title(),
        Event::StageEnded { stage, millis, ruling } => stage_end(*stage, *millis, ruling),
        Event::Noticed { incoming: Incoming::Branch } => "a person pushed to the branch".into(),
        Event::Noticed { incoming: Incoming::Base } => "the pull request conflicts with its base".into(),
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
    let reason = &ruling.word.reason;
    let verdict = match (&ruling.downgrade, ruling.next) {
        (Some(why), Next::Blocked) => format!("pass downgraded to fix, since {why}; blocked"),
        (Some(why), _) => format!("pass downgraded to fix, since {why}"),
        (None, Next::Blocked) => "blocked".into(),
        (None, Next::Stage(Stage::Sync)) => "pass; the builder gets the suggestions".into(),
        (None, Next::Stage(next)) if next <= stage => format!("back to {}: {reason}", next.title()),
        _ if ruling.word.verdict == Verdict::Pass => "pass".into(),
        // The tick's own last line gives the reason.
        (None, Next::Pause | Next::Requeue) => ruling.word.verdict.to_string(),
        _ => format!("{}: {reason}", ruling.word.verdict),
    };
    format!("{} ({}): {verdict}", stage.title(), text::duration(millis))
}

/// The finer events, each with the logs that belong to it.
pub fn detail(event: &Event) -> Option<(String, Vec<String>)> {
    let (line, logs) = match event {
        Event::CallStarted(call) => (
            format!("calling the agent as `{}`", call.role),
            vec![format!("{}.prompt.md", call.log), format!("{}.out", call.log)],
        ),
        Event::CallEnded(end) => (call_end(end), Vec::new()),
        Event::CheckEnded(run) => {
            let how = if run.log.is_some() { text::duration(run.millis) } else { "remembered".into() };
            (format!("{} ({how})", run.describe()), run.log.iter().cloned().collect())
        }
        Event::Committed { commit, origin } | Event::TookIn { moved: Some((commit, origin)) } => {
            let what = match origin {
                Origin::Builder => "committed the builder's files as",
                Origin::Stage => "committed what a stage or check changed as",
                Origin::Squashed => "made one commit of the unchecked ones:",
                Origin::Landed => "checked out the merge commit",
                Origin::SetAside => "set the earlier work aside, and went back to",
                Origin::Adopted { .. } => "adopted",
                Origin::Merged { .. } => "merged newer commits in, as",
            };
            (format!("{what} {}", commit.sha.short()), Vec::new())
        }
        Event::StageEnded { ruling, .. } if ruling.next == Next::Blocked => {
            (format!("asked: {}", ruling.word.reason), Vec::new())
        }
        Event::StageEnded { ruling, .. } if matches!(ruling.next, Next::Pause | Next::Requeue) => {
            (ruling.word.reason.clone(), Vec::new())
        }
        _ => return None,
    };
    Some((format!("    {}", text::line(&line, 400)), logs))
}

fn call_end(end: &CallEnd) -> String {
    let result = match &end.result {
        CallResult::Answered(Answer::Review(review)) => {
            format!("answered with {}", text::count(review.findings.len(), "finding"))
        }
        CallResult::Answered(_) => "answered".into(),
        CallResult::Rejected(why) => format!("was not accepted: {why}"),
        CallResult::TimedOut => "timed out".into(),
        CallResult::Failed(why) => format!("failed: {why}"),
    };
    let cost = end.cost_usd.map(|usd| format!(", ${usd:.2}")).unwrap_or_default();
    format!("`{}` {result} ({}{cost})", end.role, text::duration(end.millis))
}
