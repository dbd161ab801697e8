//! What the journal holds for each required step. A new one needs an arm in `has_result` and in `faults`.

use strum::VariantArray;

use super::evidence;
use crate::config::Config;
use crate::model::{Check, CheckRun, Place, Review, Stage, Step, Task};
use crate::rules::diff::scope;
use crate::rules::secrets;

/// This round's review, if it is of the head.
pub fn review(task: &Task) -> Option<&Review> {
    let (call, review) = task.evidence.review.as_ref()?;
    (task.round.reviewed && task.is_about_head(call)).then_some(review)
}

/// Each `step check` that passed on the builder's finished work, but on other files than the head's. One whose command
/// held a secret cannot be run from the record, so it is left out, here and in the pull request.
pub fn outdated_checks<'a>(task: &'a Task, config: &Config) -> Vec<&'a Check> {
    let is_outdated = |check: &&Check| {
        check.place == Place::Worktree
            && check.name != Check::SETUP
            && !check.command.contains(secrets::MASK)
            && !config.checks.contains_key(&check.name)
            && check.commit.tree != task.history.head.tree
            && task.history.is_after_builder(&check.commit.sha)
    };
    task.round.checks.iter().filter(|run| run.is_green()).map(|run| &run.check).filter(is_outdated).collect()
}

pub fn has_result(task: &Task, config: &Config, step: Step) -> bool {
    let head = task.head();
    match step {
        Step::Scope => task.evidence.scope.as_ref().is_some_and(|scope| scope.commit == *head),
        Step::Checks => {
            outdated_checks(task, config).is_empty()
                && config.checks().into_iter().all(|(name, command)| {
                    task.round.checks.iter().map(|run| &run.check).any(|check| {
                        (check.name.as_str(), check.command.as_str(), check.place) == (name, command, Place::Worktree)
                            && check.commit.tree == task.history.head.tree
                    })
                })
        }
        Step::Evidence => evidence::current(task, config).is_some(),
        // A rebuild can arrive at the very commit that a person has since replaced on the branch.
        Step::Publish => task.delivery.published.as_ref() == Some(head) && task.history.lease() == Some(head),
        Step::Ci => task.evidence.ci.as_ref().is_some_and(|ci| ci.commit == *head),
        Step::Handoff => task.delivery.handed_off.as_ref().is_some_and(|(commit, _)| commit == head),
        Step::Sync => task.round.synced,
        Step::Threads => task.landing().threads_clear.as_ref() == Some(head),
        Step::Merge => task.landing().merged.is_some() || task.landing().waiting.is_some(),
        Step::Deploy => {
            let unchecked = config.land.as_ref().is_none_or(|land| land.deploy_check.is_none());
            task.landing().deploy.live
                && (unchecked || task.round.checks.iter().any(|run| run.check.place == Place::Deployed))
        }
        // No stage requires these, so nothing on record could stand for them.
        Step::Premise
        | Step::Setup
        | Step::Baseline
        | Step::FailingTest
        | Step::Implement
        | Step::Check
        | Step::Review
        | Step::Respond
        | Step::Smoke
        | Step::FollowUp => false,
    }
}

/// Every failure on record that counts against passing `stage`. Failed checks come first.
pub fn failures(task: &Task, config: &Config, stage: Stage) -> Vec<String> {
    let failed_checks = task.round.checks.iter().filter(|run| !run.is_green());
    let mut failures: Vec<String> = failed_checks.map(CheckRun::describe).collect();

    let is_merged = task.landing().merged.is_some();
    for step in Step::VARIANTS {
        // After the merge only the deploy can fail, and before it only the rest.
        if is_merged == (*step == Step::Deploy) {
            failures.extend(faults(task, config, stage, *step, !failures.is_empty()));
        }
    }
    failures
}

/// What is wrong with a step's result for the head. CI and a deploy only repeat what `has_failed` already.
fn faults(task: &Task, config: &Config, stage: Stage, step: Step, has_failed: bool) -> Vec<String> {
    let head = task.head();
    match step {
        Step::Scope | Step::Evidence if stage < Stage::Verify => Vec::new(),
        Step::Ci | Step::Deploy if has_failed => Vec::new(),
        Step::Scope => {
            task.evidence.scope.iter().filter(|scope| scope.commit == *head).flat_map(scope::objections).collect()
        }
        Step::Evidence => evidence::objections(task, config),
        Step::Ci => {
            let failed = task.evidence.ci.iter().filter(|ci| ci.commit == *head).flat_map(|ci| &ci.failed);
            failed.map(|name| format!("CI check `{name}` failed")).collect()
        }
        Step::Deploy => Vec::from_iter(task.landing().deploy.failure.clone()),
        // Their failures are among the round's checks.
        Step::Setup | Step::Checks | Step::Check => Vec::new(),
        // These record only success.
        Step::Publish | Step::Handoff | Step::Sync | Step::Threads | Step::Merge => Vec::new(),
        // No stage requires these.
        Step::Premise
        | Step::Baseline
        | Step::FailingTest
        | Step::Implement
        | Step::Review
        | Step::Respond
        | Step::Smoke
        | Step::FollowUp => Vec::new(),
    }
}
