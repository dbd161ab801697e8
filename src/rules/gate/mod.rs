//! The gate. A script chooses a stage's steps, and their recorded results decide whether the stage passes.

pub mod evidence;
pub mod findings;
pub mod left_out;
pub mod waiver;

use super::diff::scope;
use crate::config::Config;
use crate::model::{Check, LaneKind, Next, Place, Review, Ruling, Stage, Step, StepResult, Task, Time, Verdict};
use evidence as tests;

pub const BREAKS_THAT_BLOCK: u32 = 3;
const MOST_RETURNS: u32 = 3;

/// Why the journal does not allow a pass.
#[derive(Debug, Clone, PartialEq)]
pub enum Objection {
    /// A check failed, or started and never finished.
    Red(String),
    Blockers(String),
    /// Only a person can lift it.
    Question(String),
    /// The evidence is about another commit.
    Moved,
    Missing(Step),
}

impl Objection {
    /// The result of a step that this stops.
    pub fn result(&self) -> StepResult {
        match self {
            Objection::Red(why) | Objection::Blockers(why) => Verdict::Fix.because(why),
            Objection::Question(question) => Verdict::Block.because(question),
            Objection::Moved => Verdict::Wait.because("the branch changed after it was verified"),
            Objection::Missing(step) => Verdict::Broken.because(format!("step `{step}` has no result for this commit")),
        }
    }
}

/// Why the task's head has not passed every stage up to and including `stage`, if it has not.
pub fn objection(task: &Task, config: &Config, stage: Stage) -> Option<Objection> {
    let red = red(task, config, stage);
    if !red.is_empty() {
        return Some(Objection::Red(red.join("; ")));
    }
    let merged = task.landing().merged.is_some();
    if stage < Stage::Verify || merged {
        let unmet = stage.required().iter().find(|step| !has_result(task, config, **step));
        return unmet.copied().map(Objection::Missing);
    }
    if let Some(question) = waiver::unwaived_test(task, config) {
        return Some(Objection::Question(question));
    }
    if has_result(task, config, Step::Checks)
        && let Some(question) = waiver::passes_unchanged(task, config)
    {
        return Some(Objection::Question(question));
    }
    if let Some(blockers) = review(task).and_then(findings::describe_blockers) {
        return Some(Objection::Blockers(blockers));
    }
    if has_moved(task, stage) {
        return Some(Objection::Moved);
    }
    let stages = task.claim.lane.stages().iter().filter(|earlier| **earlier <= stage);
    stages
        .flat_map(|stage| stage.required())
        .find(|step| !has_result(task, config, **step))
        .copied()
        .map(Objection::Missing)
}

/// Why the head may not be published, handed off or merged, if it may not.
pub fn objection_to_acting(task: &Task, config: &Config, passed: Stage) -> Option<Objection> {
    objection(task, config, passed)
        .or_else(|| (task.delivery.verified.as_ref() != Some(task.head())).then_some(Objection::Moved))
}

fn red(task: &Task, config: &Config, stage: Stage) -> Vec<String> {
    let mut red: Vec<String> =
        task.round.checks.iter().filter(|run| !run.is_green()).map(|run| run.describe()).collect();
    if task.landing().merged.is_some() {
        if red.is_empty() {
            red.extend(task.landing().deploy.failure.clone());
        }
        return red;
    }
    if let Some(scope) =
        task.evidence.scope.as_ref().filter(|scope| stage >= Stage::Verify && scope.commit == *task.head())
    {
        red.extend(scope::objections(scope));
    }
    if stage >= Stage::Verify {
        red.extend(tests::objections(task, config));
    }
    if let Some(ci) = task.evidence.ci.as_ref().filter(|ci| red.is_empty() && ci.commit == *task.head()) {
        red.extend(ci.failed.iter().map(|name| format!("CI check `{name}` failed")));
    }
    red
}

/// This turn's review, if it is of the head.
pub fn review(task: &Task) -> Option<&Review> {
    let (call, review) = task.evidence.review.as_ref()?;
    (task.round.reviewed && task.is_about_head(call)).then_some(review)
}

fn has_moved(task: &Task, stage: Stage) -> bool {
    let unverified = stage > Stage::Verify && task.delivery.verified.as_ref() != Some(task.head());
    unverified || (task.round.reviewed && review(task).is_none())
}

/// Each `step check` that passed on the builder's finished work, but on other files than the head's. One whose command
/// held a secret cannot be run from the record, so it is left out, here and in the pull request.
pub fn outdated_checks<'a>(task: &'a Task, config: &Config) -> Vec<&'a Check> {
    let is_outdated = |check: &&Check| {
        check.place == Place::Worktree
            && check.name != Check::SETUP
            && !check.command.contains(super::secrets::MASK)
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
        Step::Evidence => tests::current(task, config).is_some(),
        // A rebuild can arrive at the very commit that a person has since replaced on the branch.
        Step::Publish => task.delivery.published.as_ref() == Some(head) && task.history.lease() == Some(head),
        Step::Ci => task.evidence.ci.as_ref().is_some_and(|ci| ci.commit == *head),
        Step::Handoff => task.delivery.handed_off.as_ref().is_some_and(|(commit, _)| commit == head),
        Step::Sync => task.round.synced,
        Step::Threads => task.landing().threads_clear.as_ref() == Some(head),
        Step::Merge => task.landing().merged.is_some() || task.landing().left_to_person,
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

/// The required step to run now for a stage that said pass, if nothing else prevents the pass.
pub fn step_to_run(task: &Task, config: &Config) -> Option<Step> {
    match (ignored_result(task), objection(task, config, task.stage())) {
        (None, Some(Objection::Missing(step))) if task.stage().required().contains(&step) => Some(step),
        _ => None,
    }
}

/// A step's result that the script ignored. A script can make a verdict stricter, but never more lenient.
fn ignored_result(task: &Task) -> Option<&StepResult> {
    [Verdict::Pause, Verdict::Block, Verdict::Wait, Verdict::Broken, Verdict::Fix]
        .into_iter()
        .find_map(|verdict| {
            // A failed check or a blocker is judged from the journal, where a later run may have replaced it.
            let judged = |step| {
                verdict == Verdict::Fix
                    && !matches!(step, Step::Setup | Step::FailingTest | Step::Implement | Step::Respond)
            };
            task.run.results.iter().find(|(step, result)| result.verdict == verdict && !judged(*step))
        })
        .map(|(_, result)| result)
}

/// Decides what follows the stage that just ended with `said`.
pub fn rule(task: &Task, config: &Config, said: StepResult, now: Time) -> Ruling {
    let objection = objection(task, config, task.stage());
    let mut ruling = Ruling { said: said.verdict, result: said, downgrade: None, next: Next::Wait };
    if ruling.said == Verdict::Pass {
        if let Some(result) = ignored_result(task) {
            ruling.result = result.clone();
        } else if let Some(objection) = &objection {
            ruling.result = objection.result();
            if let Objection::Red(why) = objection {
                ruling.downgrade = Some(why.clone());
            }
        }
    }
    let reason = &ruling.result.reason;
    // Evidence is also missing when the configuration gained a check after VERIFY passed.
    let outdated = match &objection {
        Some(Objection::Moved) => ruling.result.verdict == Verdict::Wait,
        Some(Objection::Missing(step)) => task.stage() > Stage::Verify && Stage::Verify.required().contains(step),
        _ => false,
    };
    let next = match ruling.result.verdict {
        Verdict::Wait | Verdict::Broken if outdated && task.round.returns >= MOST_RETURNS => Err(format!(
            "dispatch's `{}` script changes files every time it runs, so no commit stays verified. Can \
             you add those files to `.gitignore`, or stop the script from changing them?",
            task.stage()
        )),
        Verdict::Wait | Verdict::Broken if outdated => {
            ruling.result = match &objection {
                Some(Objection::Missing(step)) => Verdict::Wait.because(format!("this commit still needs `{step}`")),
                _ => Objection::Moved.result(),
            };
            Ok(Next::Stage(Stage::Verify))
        }
        Verdict::Pass | Verdict::Fix if only_lacks_files(task, objection.as_ref()) => {
            Ok(Next::Stage(task.claim.lane.builds_in()))
        }
        Verdict::Pass => Ok(after_pass(task)),
        Verdict::Fix if task.landing().merged.is_some() => Err(after_failed_deploy(task, reason)),
        // A round never returns to READY, so nothing would run that check again.
        Verdict::Fix if task.stage() == Stage::Ready && matches!(objection, Some(Objection::Red(_))) => {
            Err(format!("A check failed before any work began ({reason}). Can you fix it or its cause?"))
        }
        Verdict::Fix => after_fix(task, config, reason).map_err(|question| with_hints(question, task, config)),
        Verdict::Block => Ok(Next::Blocked),
        Verdict::Wait if task.waited(now) > config.limits.wait_time.delta() => Err(format!(
            "dispatch has waited for more than {} ({reason}). Can you see what is holding it up?{}",
            config.limits.wait_time,
            if task.stage() == Stage::Ci { " If CI finishes, dispatch continues by itself." } else { "" }
        )),
        Verdict::Wait => Ok(Next::Wait),
        Verdict::Pause if task.run.base_red => Ok(Next::Requeue),
        Verdict::Broken if task.progress.breaks + 1 >= BREAKS_THAT_BLOCK => {
            Err(format!("dispatch hit an error {BREAKS_THAT_BLOCK} times in a row ({reason}). Can you fix the cause?"))
        }
        Verdict::Pause | Verdict::Broken => Ok(Next::Pause),
    };
    ruling.next = next.unwrap_or_else(|question| {
        ruling.result.reason = question;
        Next::Blocked
    });
    ruling
}

fn only_lacks_files(task: &Task, objection: Option<&Objection>) -> bool {
    task.stage() == Stage::Verify
        && matches!(objection, None | Some(Objection::Missing(_)))
        && left_out::objection(task).is_some()
}

/// Adds what may be keeping the builder from passing.
fn with_hints(mut question: String, task: &Task, config: &Config) -> String {
    if let Some(sentence) = left_out::sentence(task).filter(|sentence| !question.contains(sentence)) {
        question += &format!("\nNote that {sentence}.");
    }
    question + &tests::how_to_drop_a_test(task, config).unwrap_or_default()
}

fn after_pass(task: &Task) -> Next {
    let has_suggestions = review(task).is_some_and(|review| !review.findings.is_empty()) && !task.landing().suggested;
    match (task.claim.lane, task.stage()) {
        (LaneKind::Land, Stage::Verify) if has_suggestions => Next::Stage(Stage::Sync),
        (LaneKind::Land, Stage::Merge) if task.landing().merged.is_none() => Next::Ready,
        (LaneKind::Land, Stage::Deploy) => Next::Landed,
        (lane, stage) => lane.after(stage).map_or(Next::Ready, Next::Stage),
    }
}

/// Merged work cannot go back for a fix round, so this asks a person.
fn after_failed_deploy(task: &Task, reason: &str) -> String {
    let resume = "you run `dispatch --lane land resume`";
    match task.landing().follow_up {
        Some(issue) => format!(
            "The deploy failed ({reason}). dispatch filed #{issue} to fix it. \
             Merges are held until that fix is merged or {resume}."
        ),
        None => format!(
            "The deploy failed ({reason}), and dispatch filed no issue for it. \
             Can you fix it? Merges are held until {resume}."
        ),
    }
}

/// Why the deploy failed, if this result of the stage calls for a follow-up issue.
pub fn deploy_failure(task: &Task, config: &Config, said: &StepResult) -> Option<String> {
    task.landing().merged.as_ref()?;
    match (said.verdict, objection(task, config, task.stage())) {
        (Verdict::Fix, _) => Some(said.reason.clone()),
        (Verdict::Pass, Some(Objection::Red(why))) if ignored_result(task).is_none() => Some(why),
        _ => None,
    }
}

/// Another fix round, or a question if the rounds are making no progress.
fn after_fix(task: &Task, config: &Config, reason: &str) -> Result<Next, String> {
    let review = review(task).filter(|review| review.blockers().next().is_some());
    if task.progress.round > 0
        && let Some(finding) = review.and_then(|review| findings::repeated(&task.round.findings, review))
    {
        return Err(format!(
            "The reviewer raised the same finding twice in a row, at {}: \"{}\" Is \
             the reviewer right, and if so, how should it be fixed?",
            finding.place(),
            finding.summary
        ));
    }
    let still_red = review.is_none() || !red(task, config, task.stage()).is_empty();
    let is_unchanged = still_red && task.round.start.as_ref() == Some(&task.history.head.tree);
    if (is_unchanged || task.progress.round >= config.limits.rounds) && tests::lacks_failing_test(task, config) {
        let hint = "If dispatch takes a test for code, or code for a test, correct that with `evidence.tests`.";
        let fact = format!("The agent could not show that its change works: {reason}. {hint}");
        return Err(waiver::ask(task, &fact));
    }
    if is_unchanged {
        return Err(format!(
            "The agent was asked for a fix and changed nothing ({reason}).{} Can you tell it what to try?",
            refusals(task)
        ));
    }
    if task.progress.round >= config.limits.rounds {
        let rounds = config.limits.rounds;
        return Err(format!(
            "The work still fails after the limit of {rounds} fix rounds \
             ({reason}). Can you tell the agent what to try?"
        ));
    }
    Ok(Next::Round)
}

/// A sentence on the tools that the builder did not get, which is often why it did nothing.
pub fn refusals(task: &Task) -> String {
    let mut tools = task.round.refused.clone();
    tools.sort();
    tools.dedup();
    if tools.is_empty() { String::new() } else { format!(" The agent was not allowed to use: {}.", tools.join(", ")) }
}
