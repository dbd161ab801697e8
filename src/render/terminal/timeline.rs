//! A task's journal as `log` shows it. It renders one entry at a time, so `--follow` uses the same code.

use std::collections::BTreeSet;

use chrono::{FixedOffset, NaiveDate, TimeDelta};

use super::progress;
use super::screen::{Line, Tone};
use crate::model::{
    Answer, CallEnd, CallResult, Ending, Entry, Event, LandingEvent, MergedResult, Next, Origin, Place, Ruling, RunLog,
    Step, Task, Time, Verdict,
};
use crate::render::text;

const CLOCK: &str = "%H:%M:%S ";
const CLOCK_WIDTH: usize = "00:00:00 ".len();
/// Shorter gaps between stages are not shown.
const NOTICEABLE: TimeDelta = TimeDelta::minutes(1);
const LONGEST: usize = 600;

pub struct Timeline {
    zone: FixedOffset,
    /// Whether to show the start of a check, which only matters while following.
    pub live: bool,
    day: Option<NaiveDate>,
    last: Option<Time>,
    in_stage: bool,
    round: u32,
    /// How many entries it has rendered.
    position: usize,
    named_files: BTreeSet<String>,
}

pub fn heading(task: &Task) -> Line {
    Tone::Strong.line(text::line(&task.claim.brief.title, 200)).after(Tone::Strong, progress::name(task) + " ")
}

/// The task's state and cost.
pub fn summary(task: &Task) -> Line {
    let spend = &task.spend;
    let cost = spend.usd.map(|usd| format!(", ${usd:.2}")).unwrap_or_default();
    let calls = text::count(spend.calls as usize, "model call");
    let rounds = text::count(spend.rounds as usize, "fix round");
    let state = if task.state().can_move() {
        format!("{} in {}", task.state(), task.stage().title())
    } else {
        task.state().to_string()
    };
    Tone::Plain
        .line(format!("{rounds}, {calls} ({}{cost})", text::duration(spend.agent_millis)))
        .after(Tone::Strong, format!("{state}: "))
}

impl Timeline {
    pub fn new(zone: FixedOffset) -> Self {
        Self {
            zone,
            live: false,
            day: None,
            last: None,
            in_stage: false,
            round: 0,
            position: 0,
            named_files: BTreeSet::new(),
        }
    }

    /// `files` are the names in the task's folder of logs.
    pub fn lines(&mut self, entry: &Entry, files: &[String]) -> Vec<Line> {
        let mut lines = Vec::new();
        // A stage that was killed has no end.
        if matches!(
            entry.event,
            Event::StageStarted { .. } | Event::StageEnded { .. } | Event::BaseChecked { .. } | Event::Ended { .. }
        ) {
            let others = self.other_runs(files);
            lines.extend(self.timed(entry, others));
        }
        self.position += 1;
        let described = self.describe(&entry.event);
        lines.extend(self.timed(entry, described));

        match &entry.event {
            Event::StageStarted { .. } => self.in_stage = true,
            Event::StageEnded { ruling, .. } => {
                self.in_stage = false;
                self.round += u32::from(ruling.next == Next::Round);
            }
            Event::AttemptStarted { .. }
            | Event::Resumed { .. }
            | Event::BaseChecked { result: MergedResult::Failed(_), .. }
            | Event::Claimed(_) => self.round = 0,
            _ => {}
        }
        lines
    }

    /// The logs since the last entry that ended anything.
    pub fn rest(&mut self, files: &[String]) -> Vec<Line> {
        self.other_runs(files).into_iter().map(|line| line.indented(CLOCK_WIDTH)).collect()
    }

    /// Many runs have no entry of their own. The name of a log starts with the length that the journal had.
    fn other_runs(&mut self, files: &[String]) -> Vec<Line> {
        let position_of = |name: &str| name.split_once('-')?.0.parse::<usize>().ok();
        let is_due = |name: &&String| position_of(name).is_some_and(|position| position <= self.position);
        let mut logs = Vec::from_iter(files.iter().filter(|name| name.ends_with(".log")).filter(is_due));
        logs.retain(|name| !self.named_files.contains(*name));
        if logs.is_empty() {
            return Vec::new();
        }

        let mut lines = vec![within(Tone::Faint, "other runs")];
        lines.extend(logs.into_iter().map(|name| self.file("output", name)));
        lines
    }

    fn file(&mut self, what: &str, name: &str) -> Line {
        self.named_files.insert(name.into());
        Tone::Literal.line(name).after(Tone::Faint, format!("{what} ")).indented(4)
    }

    fn timed(&mut self, entry: &Entry, described: Vec<Line>) -> Vec<Line> {
        let mut described = described.into_iter();
        let Some(first) = described.next() else { return Vec::new() };
        let at = entry.at.with_timezone(&self.zone);
        let mut lines = Vec::new();
        if let Some(last) = self.last.replace(entry.at).filter(|last| !self.in_stage && entry.at - *last >= NOTICEABLE)
        {
            lines.push(Tone::Faint.line(format!("… {} later", text::between(last, entry.at))).indented(CLOCK_WIDTH));
        }
        if self.day.replace(at.date_naive()) != Some(at.date_naive()) {
            lines.extend([
                Line::default(),
                Tone::Faint.line(format!("{}, {}", at.format("%a %-d %b %Y"), text::zone(self.zone))),
            ]);
        }
        lines.push(first.after(Tone::Faint, at.format(CLOCK).to_string()));
        lines.extend(described.map(|line| line.indented(CLOCK_WIDTH)));
        lines
    }

    fn describe(&mut self, event: &Event) -> Vec<Line> {
        let headline = || progress::headline(event).unwrap_or_default();
        let line = match event {
            Event::Claimed(claim) => {
                Tone::Plain.line(format!("started from {} at {}", claim.base, claim.commit.sha.short()))
            }
            Event::Adopted { pull, .. } => {
                Tone::Warning.line(format!("recovered this task from PR {}; its record was lost", pull.number))
            }
            Event::AttemptStarted { requests, .. } => {
                let words = requests.iter().map(|request| quote(&format!("{}: {}", request.author, request.text)));
                return [Tone::Strong.line("new attempt")].into_iter().chain(words).collect();
            }
            Event::StageStarted { stage } if self.round > 0 => {
                Tone::Strong.line(format!("{}, round {}", stage.title(), self.round))
            }
            Event::StageStarted { stage } => Tone::Strong.line(stage.title()),
            Event::StageEnded { ruling, .. } => return stage_end(headline(), ruling),
            // A fix round passes through these without doing them again.
            Event::StepEnded { step: Step::Setup | Step::Baseline | Step::FailingTest, result }
                if self.round > 0 && result.verdict == Verdict::Pass =>
            {
                return Vec::new();
            }
            Event::StepEnded { step, result } => within(Tone::Plain, &format!("{step}: {}", result.reason)),
            Event::CallStarted(call) => {
                let files = [("prompt", format!("{}.prompt.md", call.log)), ("answer", format!("{}.out", call.log))];
                let whom = match &call.agent {
                    Some(agent) if agent.is_named() => format!("the agent `{}`", agent.name),
                    _ => "the model".into(),
                };
                let first = within(Tone::Faint, &format!("calling {whom} as `{}`", call.role));
                return [first].into_iter().chain(files.map(|(what, name)| self.file(what, &name))).collect();
            }
            Event::CallEnded(end) => return call_end(end),
            Event::CheckStarted(check) if self.live => within(Tone::Faint, &format!("running check `{}`", check.name)),
            Event::CheckEnded(run) => {
                let how = match (&run.log, run.check.place) {
                    (_, Place::Forge) => String::new(),
                    (Some(_), _) => format!(" ({})", text::duration(run.millis)),
                    (None, _) => " (cached)".into(),
                };
                let tone = if run.is_green() || run.check.place == Place::TestCommit { Tone::Faint } else { Tone::Bad };
                let first = within(tone, &format!("{}{how}", run.describe()));
                return [first].into_iter().chain(run.log.iter().map(|name| self.file("output", name))).collect();
            }
            Event::Committed { commit, origin } | Event::TookIn { moved: Some((commit, origin)) } => {
                within(Tone::Faint, &format!("{} {}", moved(origin), commit.sha.short()))
            }
            Event::Flaky { tests } => within(Tone::Warning, &format!("failed, and then passed: {}", tests.join(", "))),
            Event::TestsCompared { runs, .. } => {
                let run =
                    |run: &RunLog| [within(Tone::Faint, &format!("ran {}", run.what)), self.file("output", &run.log)];
                return runs.iter().flat_map(run).collect();
            }
            Event::ExampleRan(comparison) => {
                let runs = ["before", "after"].into_iter().zip(comparison.runs()).filter(|(_, run)| run.exit.is_some());
                let logs = runs.map(|(when, run)| self.file(when, &run.log_file()));
                return [within(Tone::Faint, &headline())].into_iter().chain(logs).collect();
            }
            Event::Published { commit, pull } => {
                within(Tone::Faint, &format!("pushed {} to PR {}", commit.short(), pull.number))
            }
            Event::CiRerun { run, .. } => within(Tone::Faint, &format!("asked CI to retry run {run}")),
            Event::Reworded => within(Tone::Faint, "changed the pull request's title or description for CI"),
            Event::Requested { ending: Ending::Released } => Tone::Plain.line("a person asked to take over"),
            Event::Requested { .. } => Tone::Plain.line("a person asked to end the task"),
            Event::Landing(LandingEvent::Merged { commit }) => {
                within(Tone::Good, &format!("merged as {}", commit.short()))
            }
            Event::Alarm { .. } => Tone::Bad.line(headline()),
            Event::Ended { .. } => Tone::Strong.line(headline()),
            _ => match progress::headline(event) {
                Some(line) if line.starts_with(' ') => within(Tone::Faint, &line),
                Some(line) => Tone::Plain.line(line),
                None => return Vec::new(),
            },
        };
        vec![line]
    }
}

/// Something that happened inside a stage.
fn within(tone: Tone, words: &str) -> Line {
    tone.line(text::line(words, LONGEST)).indented(2)
}

fn quote(words: &str) -> Line {
    Tone::Plain.line(text::line(words, LONGEST)).after(Tone::Faint, "> ").indented(4)
}

fn stage_end(headline: String, ruling: &Ruling) -> Vec<Line> {
    let (tone, mark) = match ruling.result.verdict {
        _ if ruling.next == Next::Blocked => (Tone::Warning, "? "),
        Verdict::Pass => (Tone::Good, "✓ "),
        Verdict::Fix | Verdict::Broken => (Tone::Bad, "✗ "),
        Verdict::Block | Verdict::Wait | Verdict::Pause => (Tone::Warning, "… "),
    };
    let headline_lacks_reason = matches!(ruling.next, Next::Blocked | Next::Pause | Next::Requeue);
    let reason = headline_lacks_reason.then(|| Tone::Plain.line(text::line(&ruling.result.reason, 2000)).indented(2));
    [tone.line(headline).after(tone, mark)].into_iter().chain(reason).collect()
}

fn call_end(end: &CallEnd) -> Vec<Line> {
    let (result, words) = match &end.result {
        CallResult::Answered(Answer::Review(review)) => {
            let findings = review.findings.iter().take(10);
            let findings = findings.map(|it| format!("{} at {}: {}", it.severity, it.place(), it.summary));
            (format!("answered with {}", text::count(review.findings.len(), "finding")), findings.collect())
        }
        CallResult::Answered(Answer::Premise(premise)) => ("answered".into(), Vec::from_iter(premise.plan.clone())),
        CallResult::Answered(Answer::Work(work)) => ("answered".into(), Vec::from_iter(work.summary.clone())),
        CallResult::Answered(_) => ("answered".into(), Vec::new()),
        CallResult::Rejected(why) => (format!("was not accepted: {why}"), Vec::new()),
        CallResult::TimedOut => ("timed out".into(), Vec::new()),
        CallResult::Failed(why) => (format!("failed: {why}"), Vec::new()),
    };
    let tone = if matches!(end.result, CallResult::Answered(_)) { Tone::Faint } else { Tone::Bad };
    let cost = end.cost_usd.map(|usd| format!(", ${usd:.2}")).unwrap_or_default();
    let first = within(tone, &format!("`{}` {result} ({}{cost})", end.role, text::duration(end.millis)));
    [first].into_iter().chain(words.iter().map(|words| quote(words))).collect()
}

fn moved(origin: &Origin) -> &'static str {
    match origin {
        Origin::Builder => "committed the agent's changes as",
        Origin::Rebased { .. } => "rebuilt the branch on the rewritten base as",
        Origin::Replayed { .. } => "continued from the branch as a person left it, at",
        Origin::Resolved { .. } => "the conflicts are resolved in",
        Origin::Stage => "committed what a stage or check changed as",
        Origin::Reviewer => "committed the reviewer's test as",
        Origin::CiRetry => "started CI again with the empty commit",
        Origin::Squashed => "squashed the unchecked commits into",
        Origin::Landed => "checked out the merge commit",
        Origin::SetAside => "set the earlier work aside and reset to",
        Origin::Adopted { .. } => "adopted",
        Origin::Merged { .. } => "merged newer commits as",
    }
}
