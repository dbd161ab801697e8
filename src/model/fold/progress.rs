//! How a task moves through its stages.

use super::restart::Restart;
use crate::model::{
    Call, Claim, Downgrade, Ending, LaneData, Message, Next, Ruling, Run, Stage, State, Step, StepResult, Task, Time,
    Topic, Verdict, legacy,
};

impl Task {
    /// After it went back to the queue. It keeps what was paid for.
    pub(super) fn claim_again(&mut self, claim: &Claim, at: Time) {
        let old = std::mem::replace(self, Task::new(claim, at));
        if old.claim.brief == self.claim.brief {
            self.evidence.premise = old.evidence.premise;
        }
        self.evidence.is_waived_by_answer = old.evidence.is_waived_by_answer;
        self.spend = old.spend;
        self.conversation.messages = old.conversation.messages;
        self.progress.attempt = old.progress.attempt;
        self.progress.answers_since = old.progress.answers_since;
    }

    pub(super) fn end(&mut self, ending: Ending, reason: &str) {
        self.progress.state = if ending == Ending::Done { State::Done } else { State::Cancelled };
        self.progress.reason = reason.into();
        self.progress.released = ending == Ending::Released;
    }

    pub(super) fn start_step(&mut self, step: Step) {
        self.run.step = Some(step);
        if !self.evidence.steps.contains(&step) {
            self.evidence.steps.push(step);
        }
    }

    pub(super) fn end_step(&mut self, step: Step, result: &StepResult) {
        self.run.step = None;
        self.run.results.retain(|(other, _)| *other != step || step == Step::Check);
        self.run.results.push((step, result.clone()));
    }

    pub(super) fn start_stage(&mut self, stage: Stage) {
        self.progress.stage = stage;
        self.run = Run { open: true, ..Run::default() };
        // A check that a crash cut short is run again, not held against the work.
        self.round.checks.retain(|run| run.exit.is_some());
        self.round.reviewed |= stage == Stage::Verify && self.round.reason.is_some() && self.has_passed_review();
    }

    /// Whether an earlier round's review passed this very commit, so that another would have nothing new to read.
    fn has_passed_review(&self) -> bool {
        self.passing_review().is_some_and(|call| call.attempt >= self.progress.answers_since)
    }

    /// The call of a review that found no blocker in the head.
    pub(super) fn passing_review(&self) -> Option<&Call> {
        let (call, review) = self.evidence.review.as_ref()?;
        (self.is_about_head(call) && review.blockers().next().is_none()).then_some(call)
    }

    pub(super) fn end_stage(&mut self, ruling: &Ruling, at: Time) {
        self.run.open = false;
        self.progress.reason = ruling.result.reason.clone();
        self.note_objections(ruling);

        match ruling.result.verdict {
            Verdict::Broken => self.progress.breaks += 1,
            Verdict::Pause => {}
            _ => self.progress.breaks = 0,
        }
        self.progress.waited = match ruling.next {
            Next::Wait => Some((at, self.waited(at))),
            Next::Pause => self.progress.waited,
            _ => None,
        };
        if !matches!(ruling.next, Next::Ready | Next::Wait | Next::Pause) {
            self.delivery.handed_off = None;
        }

        match ruling.next {
            Next::Stage(next) => self.move_to(next),
            Next::Round => self.start_fix_round(&ruling.result.reason),
            Next::Blocked => self.block(&ruling.result),
            Next::Wait | Next::Pause => self.progress.state = State::Waiting,
            Next::Requeue => self.progress.state = State::Queued,
            Next::Ready => self.progress.state = State::Ready,
            Next::Landed => self.progress.state = State::Done,
        }
    }

    /// What the gate held against the work.
    fn note_objections(&mut self, ruling: &Ruling) {
        if let Some(why) = &ruling.downgrade {
            let stage = self.stage();
            let attempt = self.progress.attempt;
            let round = self.progress.round;
            self.evidence.downgrades.push(Downgrade { stage, attempt, round, why: why.clone() });
        }
        if matches!(ruling.next, Next::Round | Next::Blocked) && ruling.result.verdict == Verdict::Fix {
            let tests = self.evidence.tests.iter().filter(|(commit, _)| *commit == self.history.head.sha);
            self.evidence.reported_lost.extend(tests.flat_map(|(_, tests)| tests.lost.clone()));
        }
    }

    fn move_to(&mut self, next: Stage) {
        if let (Stage::Sync, LaneData::Land(landing)) = (next, &mut self.lane) {
            // Back to the builder with a passing review's suggestions. This is not a fix round, and the review stays
            // valid if nothing changes.
            landing.suggested = true;
            self.round.asked = true;
            self.round.work = None;
            self.round.reason = None;
            self.round.findings.clear();
            self.round.failures.clear();
        } else if next <= self.stage() {
            self.round.returns += 1;
            if next == Stage::Build {
                self.round.work = None;
            }
        } else if self.stage() == Stage::Verify {
            self.delivery.verified = Some(self.head().clone());
        }

        self.progress.state = State::Working;
        self.progress.stage = next;
    }

    fn start_fix_round(&mut self, reason: &str) {
        // CI may have tested the merged result, which the builder has to see too.
        self.progress.wants_fresh_base |= self.stage() == Stage::Ci && self.delivery.ever_handed_off;
        self.restart(Restart::Round);

        self.round.reason = Some(reason.into());
        self.round.start = Some(self.history.head.tree.clone());
        self.progress.round += 1;
        self.spend.rounds += 1;
    }

    pub(super) fn block(&mut self, result: &StepResult) {
        let question = legacy::question(result);
        let has_no_result = result.verdict == Verdict::Block && self.evidence.ci.is_none();
        let is_about_ci = self.round.ci_seen.is_some() && (result.verdict == Verdict::Wait || has_no_result);
        self.progress.topic = match Topic::of(&question) {
            Topic::Other if is_about_ci => Topic::Ci,
            topic => topic,
        };

        self.progress.state = State::Blocked;
        self.delivery.shared_commits = self.history.made.len();
        self.conversation.messages.push(Message::Question(question));
    }
}
