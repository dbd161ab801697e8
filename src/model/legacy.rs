//! Reads from a journal's words what newer lines hold in a field. The sentences here are stored data: do not reword
//! them.

use super::{Message, Reason, Remark, Role, StepResult, Task, Topic, Waiver};

const WAIVER_OFFER: &str = "To do without a test, add the label";

/// The question that a blocking result asks. A script that rewords it also loses `asker` and `key`.
pub fn question(result: &StepResult) -> Reason {
    let text = &result.reason;
    let asker = result.asker.or(text.starts_with("The builder (a model) asks: ").then_some(Role::Implement));
    Reason { text: text.clone(), asker, key: result.key.clone().or_else(|| key(text)) }
}

/// The key that the same question has today.
fn key(text: &str) -> Option<String> {
    if text.contains(WAIVER_OFFER) || text.contains(Waiver::OFFER) {
        return Some(Topic::WAIVER.into());
    }
    if let Some(start) = text.strip_suffix(" is closed. Should it still be merged?") {
        return Some(format!("closed {}", start.strip_prefix("Its issue #")?));
    }
    let (request, _) = text.split_once(" UTC, but this lane takes requests only on the pull request.")?;
    let (author, issue_and_time) = request.split_once(" asked for a change on issue #")?;
    let (issue, time) = issue_and_time.split_once(" at ")?;
    Some(format!("request {issue} {author} {time}"))
}

/// The failing tests that these requests let the builder drop, in an attempt that has no `drops`.
pub fn dropped_tests(task: &Task, requests: &[Remark]) -> Vec<String> {
    let question = match task.conversation.messages.last() {
        Some(Message::Question(question)) => Some(question),
        _ => None,
    };
    let is_builders = question.is_some_and(|question| question.asker.is_some_and(Role::builds));

    let mut tests = Vec::new();
    for request in requests {
        let mut words = request.text.split(|letter: char| !letter.is_alphabetic());
        let says_drop = words.any(|word| ["drop", "delete", "remove"].contains(&&*word.to_lowercase()));
        for example in &task.evidence.counter_examples {
            let name = example.file.path.rsplit('/').next().unwrap_or_default();
            let is_subject = question.is_some_and(|question| question.text.contains(name));
            if is_builders && is_subject || says_drop && (is_builders || is_subject || request.text.contains(name)) {
                tests.push(example.file.path.clone());
            }
        }
        if says_drop {
            tests.extend(task.evidence.abandoned().cloned());
        }
    }
    tests
}
