//! Model calls, as `steps/ask.rs` has them, and the agent that answers them badly.

use chrono::TimeDelta;

use super::tick::Ticking;
use super::world::{Trouble, World};
use crate::model::*;
use crate::rules::plan::budget;
use crate::rules::tests::fixtures;
use crate::rules::tests::gate::Trial;

pub const UNKNOWN_FAILURE: &str = "the agent cannot load a library";

#[derive(Clone)]
pub struct Reply {
    result: Result<Answer, StepResult>,
    cost_usd: Option<f64>,
    /// It left changes that are not yet committed.
    edited: bool,
    ended: Time,
}

impl Ticking<'_> {
    pub fn ask(&mut self, trial: &mut Trial, role: Role) -> Result<(), StepResult> {
        let task = &trial.task;
        let number = trial.task.id().as_issue();
        let open = task.builder.open_call.as_ref().is_some_and(|call| call.role == role && still_holds(task, call));
        if open && self.desk.replies.get(&number).is_some_and(|reply| reply.result.is_ok()) {
            self.world.count("adopted answer");
        } else {
            self.call(trial, role)?;
        }
        let Reply { result, cost_usd, ended, .. } = self.desk.replies[&number].clone();
        if cost_usd.is_some() {
            self.world.charge(&trial.task, trial.task.builder.open_call.as_ref().unwrap(), cost_usd, ended);
        }
        if std::mem::take(&mut self.desk.replies.get_mut(&number).unwrap().edited) {
            trial.commit(Origin::Builder);
        }
        if let Ok(Answer::Review(review)) = &result {
            trial.truth.refuted =
                review.findings.iter().any(|it| it.severity == Severity::Blocker).then_some(trial.truth.head.0);
        }
        self.desk.judge.call_ended(self.world.now(), &trial.task, result.as_ref().ok(), cost_usd);
        self.desk.replies.remove(&number);
        let ended = result.clone().map_or_else(|result| CallResult::Failed(result.reason), CallResult::Answered);
        let end = CallEnd { role, result: ended, millis: 0, cost_usd, session: None, refused: Vec::new() };
        trial.record(Event::CallEnded(end));
        result.map(drop)
    }

    fn call(&mut self, trial: &mut Trial, role: Role) -> Result<(), StepResult> {
        let task = &trial.task;
        let number = trial.task.id().as_issue();
        self.look(task)?;
        if let Some(result) =
            budget::refusal(task, self.world.spent_today(), &self.world.config.limits, self.world.now())
        {
            self.world.count(if result.verdict == Verdict::Block { "task budget" } else { "day budget" });
            return Err(result);
        }
        let call = Call {
            attempt: task.progress.attempt,
            log: trial.journal.len().to_string(),
            ..fixtures::call(role, task.head())
        };
        self.world.charge(task, &call, None, self.world.now());
        let abandoned = self.desk.replies.remove(&number).is_some();
        self.desk.judge.call_starts(self.world, task, role, abandoned);
        trial.record(Event::CallStarted(call));
        let reply = self.reply(&trial.task, role);
        self.meanwhile(&trial.task);
        if reply.result.is_ok() {
            self.desk.judge.call_finished(&trial.task, role);
        }
        self.desk.replies.insert(number, reply);
        self.world.machine.effect();
        Ok(())
    }

    fn reply(&mut self, task: &Task, role: Role) -> Reply {
        let ended = self.world.now();
        let world = &mut *self.world;
        let failed = |result| Reply { result: Err(result), cost_usd: None, edited: false, ended };
        if let until @ Some(_) = world.has(Trouble::UsageLimit) {
            return failed(StepResult { until, ..Verdict::Pause.because("the usage limit is reached") });
        } else if world.has(Trouble::Login).is_some() {
            return failed(Verdict::Pause.because("the agent is not logged in"));
        } else if world.has(Trouble::Unknown).is_some() {
            return failed(Verdict::Broken.because(format!("{UNKNOWN_FAILURE} (process {})", world.random.u16(..))));
        } else if role.builds() && world.cursed.contains(&task.id().as_issue()) {
            return failed(
                Verdict::Broken.because(format!("it chokes on {}", "z".repeat(task.id().as_issue().0 as usize))),
            );
        }
        let edited = role.builds() && !world.goes_wrong();
        let result = match role {
            _ if world.goes_wrong() && world.random.bool() => {
                Err(if role.builds() { Verdict::Fix } else { Verdict::Broken }.because("the call ran out of time"))
            }
            Role::Premise => Ok(Answer::Premise(serde_json::from_str(r#"{"verdict": "pass"}"#).unwrap())),
            Role::Review => {
                let refutes = world.goes_wrong() || world.goes_wrong() || task.progress.round > 0 && world.goes_wrong();
                let path = format!("file{}", world.random.u8(..2));
                let severity = if refutes { Severity::Blocker } else { Severity::Note };
                let finding = Finding { severity, ..fixtures::blocker(&path, FindingKind::Bug, "wrong") };
                let findings = Vec::from_iter((refutes || world.random.u8(..5) == 0).then_some(finding));
                Ok(Answer::Review(fixtures::review(findings)))
            }
            _ => {
                let question = (world.goes_wrong() && world.random.bool()).then(|| "Which one?".into());
                let threads = (0..task.conversation.threads.open.len())
                    .filter_map(|at| answer(world, task, at, edited))
                    .collect();
                Ok(Answer::Work(Work { question, threads, ..Work::default() }))
            }
        };
        let cost_usd =
            Some(world.random.u8(..3).into()).map(|cost: f64| if world.goes_wrong() { cost * 4.0 } else { cost });
        Reply { result, cost_usd, edited, ended }
    }

    /// While a call runs, people act, and the next tick may start.
    fn meanwhile(&mut self, task: &Task) {
        let minutes = self.world.random.i64(1..13);
        self.world.machine.pass(TimeDelta::minutes(minutes));
        if self.world.goes_wrong() && self.world.random.bool() {
            if self.world.random.u8(..4) == 0 { self.desk.stop() } else { _ = self.world.meddle(task.id().as_issue()) }
        }
        if minutes > 10 && self.desk.running.is_none() {
            self.desk.running = Some(task.clone());
            self.tick();
            self.desk.running = None;
        }
    }
}

/// It may leave a thread out, call it fixed without an edit, or dismiss it without a reason.
fn answer(world: &mut World, task: &Task, position: usize, edited: bool) -> Option<ThreadAnswer> {
    if world.goes_wrong() {
        return None;
    }
    let fixed = world.random.bool();
    let explained = !world.goes_wrong();
    let truthful = if fixed { edited } else { explained };
    if truthful {
        world.pull(task.id().as_issue()).dealt_with.push(task.conversation.threads.open[position].last.clone());
    }
    let outcome = if fixed { ThreadOutcome::Fixed } else { ThreadOutcome::NotApplicable };
    Some(ThreadAnswer { id: OpenThread::id(position), outcome, reply: if explained { "Because." } else { "" }.into() })
}

pub fn still_holds(task: &Task, call: &Call) -> bool {
    call.attempt >= task.progress.answers_since && (call.role.builds() || task.is_about_head(call))
}
