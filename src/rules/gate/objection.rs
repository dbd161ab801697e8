//! Why the journal does not allow a pass.

use super::results::{failures, has_result, review};
use super::{findings, waiver};
use crate::config::Config;
use crate::model::{Reason, Stage, Step, StepResult, Task, Verdict};

/// In the order in which they are raised.
#[derive(Debug, Clone, PartialEq)]
pub enum Objection {
    /// A check failed, or started and never finished.
    Red(String),
    /// Only a person can lift it.
    Question(Reason),
    Blockers(String),
    /// The review is of an earlier text of the issue.
    Edited,
    /// The evidence is about another commit.
    Moved,
    Missing(Step),
}

impl Objection {
    /// The result of a step that this stops.
    pub fn result(&self) -> StepResult {
        match self {
            Objection::Red(why) | Objection::Blockers(why) => Verdict::Fix.because(why),
            Objection::Question(question) => Verdict::Block.because(question.clone()),
            Objection::Edited => Verdict::Wait.because("the issue was edited after the review"),
            Objection::Moved => Verdict::Wait.because("the branch changed after it was verified"),
            Objection::Missing(step) => Verdict::Broken.because(format!("step `{step}` has no result for this commit")),
        }
    }
}

/// Why the task's head has not passed every stage up to and including `stage`, if it has not.
pub fn objection(task: &Task, config: &Config, stage: Stage) -> Option<Objection> {
    let failures = failures(task, config, stage);
    if !failures.is_empty() {
        return Some(Objection::Red(failures.join("; ")));
    }
    // There is no verified work yet, or it has been merged.
    if stage < Stage::Verify || task.landing().merged.is_some() {
        return missing_step(task, config, stage);
    }

    if let Some(question) = waiver::unwaived_test(task, config) {
        return Some(Objection::Question(question));
    }
    if has_result(task, config, Step::Checks)
        && let Some(question) = waiver::passes_unchanged(task, config)
    {
        return Some(Objection::Question(question.into()));
    }
    if let Some(blockers) = review(task).and_then(findings::describe_blockers) {
        return Some(Objection::Blockers(blockers));
    }
    if task.round.reviewed && task.was_edited_since_review() {
        return Some(Objection::Edited);
    }
    if has_moved(task, stage) {
        return Some(Objection::Moved);
    }

    let mut stages = task.claim.lane.stages().iter().filter(|earlier| **earlier <= stage);
    stages.find_map(|stage| missing_step(task, config, *stage))
}

/// Why the head may not be published, handed off or merged, if it may not.
pub fn objection_to_acting(task: &Task, config: &Config, passed: Stage) -> Option<Objection> {
    let is_verified = task.delivery.verified.as_ref() == Some(task.head());
    match objection(task, config, passed) {
        None if !is_verified => Some(Objection::Moved),
        objection => objection,
    }
}

fn missing_step(task: &Task, config: &Config, stage: Stage) -> Option<Objection> {
    stage.required().iter().find(|step| !has_result(task, config, **step)).copied().map(Objection::Missing)
}

fn has_moved(task: &Task, stage: Stage) -> bool {
    let unverified = stage > Stage::Verify && task.delivery.verified.as_ref() != Some(task.head());
    unverified || (task.round.reviewed && review(task).is_none())
}
