//! One line for each run of a stage, made only of what the journal recorded during it.

use crate::cli::output::{say, tell};
use crate::engine::Observer;
use crate::model::{Answer, CallEnd, CallResult, Entry, Event, Next, Place, Role, Ruling, Task, TestProof, Verdict};
use crate::render::terminal::progress;
use crate::render::terminal::screen::{Screen, Tone};
use crate::render::text;

const WIDTH: usize = 80;

#[derive(Default)]
pub struct Narrator {
    /// Of the stage that is running.
    facts: Vec<String>,
}

impl Observer for Narrator {
    fn entry(&mut self, task: &Task, entry: &Entry) {
        let line = match &entry.event {
            Event::Claimed(claim) => Some(format!("#{} {}", task.id(), claim.brief.title)),
            Event::Ended { .. } => progress::headline(&entry.event).map(|line| format!("#{} {line}", task.id())),
            Event::StageEnded { stage, ruling, .. } => {
                let facts = std::mem::take(&mut self.facts).join("; ");
                Some(paragraph(&format!("  {:8}", stage.title()), &with_ruling(facts, ruling)))
            }
            event => {
                self.facts.extend(fact(task, event));
                None
            }
        };
        // A stdout that fails ends the demo at the story's next line.
        let _ = line.map(say);
    }

    fn notice(&mut self, text: &str) {
        tell(format!("note: {text}"));
    }
}

fn fact(task: &Task, event: &Event) -> Option<String> {
    Some(match event {
        Event::CallEnded(CallEnd { role, result: CallResult::Answered(answer), .. }) => {
            return answer_summary(*role, answer);
        }
        Event::TestJudged(TestProof::Red { run, .. }) => {
            format!("dispatch saw a new test fail at {}", run.check.commit.sha.short())
        }
        Event::CheckEnded(run) if run.check.place == Place::Worktree => {
            format!("`{}` {}", run.check.name, if run.is_green() { "passes" } else { "FAILS" })
        }
        Event::TestsCompared { evidence, .. } if evidence.failed_hidden_test().is_some() => {
            "a hidden test FAILS".into()
        }
        Event::Published { commit, pull } => {
            format!("pushed {} to draft PR {} for #{}", commit.short(), pull.number, task.id())
        }
        Event::CiEnded(run) if run.failed.is_empty() => "a clean checkout passes".into(),
        Event::HandedOff { commit, .. } => format!("added the evidence for {} to the PR", commit.short()),
        _ => return None,
    })
}

fn answer_summary(role: Role, answer: &Answer) -> Option<String> {
    Some(match answer {
        Answer::Premise(premise) => {
            let cited = premise.citations.first()?;
            format!("the agent cites {}:{}, and dispatch finds the quote there", cited.path, cited.line)
        }
        Answer::Work(_) if role == Role::Test => return None,
        Answer::ManualResults(_) | Answer::Diagnosis(_) => return None,
        Answer::Work(work) => format!("agent: \"{}\"", text::line(work.summary.as_ref()?, 120)),
        Answer::Review(review) => match review.blockers().next() {
            Some(finding) => format!("reviewer: \"{}\"", text::line(&finding.summary, 120)),
            None => "the reviewer approves".into(),
        },
    })
}

fn with_ruling(facts: String, ruling: &Ruling) -> String {
    let verdict = match (&ruling.downgrade, ruling.next, ruling.result.verdict) {
        (_, Next::Blocked, _) => "ask you".into(),
        (Some(_), ..) => "sent back anyway".into(),
        (None, Next::Round, _) => "sent back".into(),
        (None, _, Verdict::Pass) if !facts.is_empty() => return facts,
        (None, _, verdict) => verdict.to_string(),
    };
    format!("{facts} -> {verdict}")
}

/// Wrapped at spaces, and indented as far as `lead` is long.
pub fn paragraph(lead: &str, words: &str) -> String {
    let line = Tone::Plain.line(text::line(words, usize::MAX)).after(Tone::Plain, lead);
    line.draw(Screen { width: Some(WIDTH), colour: false }, text::plain)
}
