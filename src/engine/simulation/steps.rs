//! The steps that meet the world. `Trial` acts out the checks, and the scripts that leave steps out and put others in.

use std::collections::BTreeMap;

use super::calls::still_holds;
use super::forge::Proposal;
use super::tick::Ticking;
use super::world::Trouble;
use crate::model::*;
use crate::rules::gate;
use crate::rules::tests::gate::Trial;

const SCRIPTS: [(Stage, &[Step]); 4] = [
    (Stage::Sync, &[Step::Sync, Step::Respond]),
    (Stage::Ready, &[Step::Premise]),
    (Stage::Build, &[Step::Baseline, Step::Implement]),
    (Stage::Verify, &[Step::Scope, Step::Checks, Step::Check, Step::Evidence, Step::Review]),
];

impl Ticking<'_> {
    /// The stage's word, and whether a step ended on a known fault of the machine or an account.
    pub fn stage(&mut self, trial: &mut Trial) -> (StepResult, bool) {
        let stage = trial.task.stage();
        let script = SCRIPTS.iter().find(|(other, _)| *other == stage).map_or(stage.required(), |(_, steps)| steps);
        let mut words = BTreeMap::new();
        trial.mischief = self.world.mischief();
        let verdict = trial.play(script.to_vec(), |trial, step| {
            let step = match (trial.task.claim.lane, step) {
                (LaneKind::Land, Step::Implement) => Step::Respond,
                (LaneKind::Land, Step::Handoff) => Step::Merge,
                _ => step,
            };
            // The last moment before a merge is the one that matters most.
            if trial.task.claim.lane == LaneKind::Land && self.world.happens(if step == Step::Merge { 50 } else { 8 }) {
                self.world.meddle_with_pull(trial.task.id().as_issue());
            }
            trial.record(Event::StepStarted { step });
            let result =
                self.step(trial, step).map_or_else(|result| result, |verdict| verdict.because("a step's reason"));
            trial.record(Event::StepEnded { step, result: result.clone() });
            words.insert(step as u8, result.clone());
            result.verdict
        });
        let met_fault = words.values().any(|result| result.verdict == Verdict::Pause);
        let mut said =
            words.into_values().rfind(|result| result.verdict == verdict).unwrap_or(verdict.because("no reason"));
        if verdict == Verdict::Broken {
            said.reason = format!("the {} stage exited 70: {}", stage.title(), said.reason);
        }
        (self.follow_up(trial, said).unwrap_or_else(|result| result), met_fault)
    }

    fn step(&mut self, trial: &mut Trial, step: Step) -> Result<Verdict, StepResult> {
        let task = &trial.task;
        match step {
            Step::Premise => {
                if !task.evidence.premise.as_ref().is_some_and(|(call, _)| still_holds(task, call)) {
                    self.ask(trial, Role::Premise)?;
                }
                return Ok(Verdict::Pass);
            }
            Step::Baseline => {
                let untouched =
                    task.history.before_builder.is_none() && task.progress.round == 0 && !task.builder.implemented;
                if untouched && task.delivery.published.is_none() && self.world.has(Trouble::RedBase).is_some() {
                    trial.record(Event::BaseRed);
                    return Err(Verdict::Pause.because("the base is red"));
                }
                return Ok(Verdict::Pass);
            }
            Step::Implement => return self.implement(trial),
            Step::Review => {
                trial.scope();
                if gate::review(&trial.task).is_none() {
                    self.ask(trial, Role::Review)?;
                }
                let refuted = gate::review(&trial.task).unwrap().blockers().next().is_some();
                return Ok(if refuted { Verdict::Fix } else { Verdict::Pass });
            }
            Step::Publish => return self.publish(trial).map(|()| Verdict::Pass),
            Step::Ci if task.claim.lane == LaneKind::Land => {
                self.publish(trial)?;
                self.follow_ci(trial)?;
                let objection = gate::objection(&trial.task, &self.world.config, Stage::Ci);
                return objection.map_or(Ok(Verdict::Pass), |objection| Err(objection.result()));
            }
            Step::Ci => {
                self.publish(trial)?;
                if self.world.has(Trouble::SlowCi).is_some() || self.world.goes_wrong() {
                    return Err(Verdict::Wait.because("CI has not finished"));
                }
            }
            Step::Handoff if trial.lacks(step) => self.look(task)?,
            Step::Sync => return self.sync(trial),
            Step::Respond => return self.respond(trial),
            Step::Threads => return self.threads(trial),
            Step::Merge => return self.merge(trial),
            Step::Deploy => return self.deploy(trial),
            _ => {}
        }
        let verdict = trial.perform(step).unwrap_or(Verdict::Broken);
        if step == Step::Handoff && verdict == Verdict::Pass {
            self.world.show(trial)?;
        }
        Ok(verdict)
    }

    pub fn implement(&mut self, trial: &mut Trial) -> Result<Verdict, StepResult> {
        if trial.task.round.work.is_none() {
            self.ask(trial, Role::Implement)?;
        }
        let asks = trial.task.round.work.as_ref().is_some_and(|work| work.question.is_some());
        Ok(if asks { Verdict::Block } else { Verdict::Pass })
    }

    pub fn look(&self, task: &Task) -> Result<(), StepResult> {
        if let Some(stop) = &self.desk.state.stop {
            return Err(Verdict::Wait.because(&stop.reason));
        }
        let settled = task.progress.incoming.is_none() && self.transition(task)?.is_none();
        if settled { Ok(()) } else { Err(Verdict::Wait.because("something changed on the forge")) }
    }

    pub fn consult_gate(&self, task: &Task, passed: Stage) -> Result<(), StepResult> {
        gate::objection_to_acting(task, &self.world.config, passed).map_or(Ok(()), |objection| Err(objection.result()))
    }

    fn publish(&mut self, trial: &mut Trial) -> Result<(), StepResult> {
        let task = &trial.task;
        let number = trial.task.id().as_issue();
        self.consult_gate(task, Stage::Verify)?;
        if !trial.lacks(Step::Publish) {
            return Ok(());
        }
        self.look(task)?;
        let is_new = !self.world.pulls.contains_key(&number);
        let approvals = usize::from(self.world.seed % 4 < 2);
        let proposal = self.world.pulls.entry(number).or_insert_with(|| Proposal::new(number, approvals));
        self.desk.judge.pushes(proposal);
        let pull = &mut proposal.record.pull;
        if !is_new && !task.history.known.contains(&pull.head) {
            trial.record(Event::Noticed { incoming: Incoming::Branch });
            return Err(Verdict::Wait.because("a person pushed to the branch"));
        }
        pull.head = task.head().clone();
        self.world.machine.effect();
        trial.perform(Step::Publish);
        self.world.show(trial)
    }
}
