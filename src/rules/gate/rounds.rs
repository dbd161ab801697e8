//! Whether failed work gets another fix round, or goes to a person.

use super::results::{failures, review};
use super::{evidence, findings, left_out, waiver};
use crate::config::Config;
use crate::model::{Place, Reason, Task};

/// The question to ask if the rounds are making no progress. `reason` is why the work failed.
pub fn question(task: &Task, config: &Config, reason: &str) -> Option<Reason> {
    let mut question = repeated_finding(task).or_else(|| no_progress(task, config, reason))?;

    // What may be keeping the builder from passing.
    if let Some(sentence) = left_out::sentence(task).filter(|sentence| !question.text.contains(sentence)) {
        question.text += &format!("\nNote that {sentence}.");
    }
    question.text += &evidence::how_to_drop_a_test(task, config).unwrap_or_default();
    if task.round.checks.iter().any(|run| run.check.place == Place::Forge && !run.is_green()) {
        question.text +=
            "\nIf CI passes on this commit after all, dispatch continues by itself. A retry runs it again.";
    }
    Some(question)
}

fn repeated_finding(task: &Task) -> Option<Reason> {
    if task.progress.round == 0 {
        return None;
    }
    let review = review(task).filter(|review| review.blockers().next().is_some())?;
    let finding = findings::repeated(&task.round.findings, review)?;
    let text = format!(
        "The reviewer raised the same finding twice in a row, at {}: \"{}\" Is \
         the reviewer right, and if so, how should it be fixed?",
        finding.place(),
        finding.summary
    );
    Some(text.into())
}

fn no_progress(task: &Task, config: &Config, reason: &str) -> Option<Reason> {
    let has_blockers = review(task).is_some_and(|review| review.blockers().next().is_some());
    // The builder may rightly answer a finding with words alone.
    let needed_change = !has_blockers || !failures(task, config, task.stage()).is_empty();
    let is_unchanged = needed_change && task.round.start.as_ref() == Some(&task.history.head.tree);
    let rounds = config.limits.rounds;
    if !is_unchanged && task.progress.round < rounds {
        return None;
    }

    if evidence::lacks_failing_test(task, config) {
        let hint = "If dispatch takes a test for code, or code for a test, correct that with `evidence.tests`.";
        let mut fact = format!("The agent could not show that its change works: {reason}. {hint}");
        if task.history.base != task.claim.commit.sha {
            fact += &format!(
                " `{}` has moved since the task began; if it has the fix now, close the issue.",
                task.claim.base
            );
        }
        return Some(waiver::ask(task, &fact));
    }
    let text = if is_unchanged {
        format!(
            "The agent was asked for a fix and changed nothing ({reason}).{} Can you tell it what to try?",
            refusals(task)
        )
    } else {
        format!(
            "The work still fails after the limit of {rounds} fix rounds \
             ({reason}). Can you tell the agent what to try?"
        )
    };
    Some(text.into())
}

/// A sentence on the tools that the builder did not get, which is often why it did nothing.
pub fn refusals(task: &Task) -> String {
    let mut tools = task.round.refused.clone();
    tools.sort();
    tools.dedup();
    if tools.is_empty() { String::new() } else { format!(" The agent was not allowed to use: {}.", tools.join(", ")) }
}
