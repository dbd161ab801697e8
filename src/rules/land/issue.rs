//! What people did to a pull request's issue that a person has to look at before the merge.

use crate::model::{Comment, IssueRecord, Message, Reason, Task};
use crate::rules::people::command::{Command, is_addressed};
use crate::rules::people::requests::follows_issue;
use crate::rules::people::trusted_text;

/// The first line of a ready pull request whose issue has changed. It is published, and found again by its text.
pub const EDIT_NOTE: &str =
    "> **The issue was edited after this work was reviewed.** Check that the change still does what the issue asks.";

/// The next question, if any. Each is asked only once. `description` is the pull request's.
pub fn question_about_issue(task: &Task, record: &IssueRecord, description: &str) -> Option<Reason> {
    let messages = &task.conversation.messages;
    let was_asked =
        |new: &Reason| messages.iter().any(|old| matches!(old, Message::Question(old) if old.key == new.key));
    let questions = closed(record).into_iter().chain(requests(task, record)).chain(edited(task, record, description));
    questions.into_iter().find(|question| !was_asked(question))
}

/// Journals store the keys, so their form must not change.
fn ask(key: String, text: String) -> Reason {
    Reason { text, asker: None, key: Some(key) }
}

fn closed(record: &IssueRecord) -> Option<Reason> {
    let number = record.issue.number;
    let text = format!("Issue #{number} is closed. To merge this pull request anyway, retry.");
    (!record.issue.open).then(|| ask(format!("closed {number}"), text))
}

/// Those that the lane does not act on, since they may be meant for another pull request.
fn requests(task: &Task, record: &IssueRecord) -> Vec<Reason> {
    let number = record.issue.number;
    if follows_issue(task) && task.issue() == Some(number) {
        return Vec::new();
    }
    let is_open_request = |comment: &&Comment| {
        comment.is_from_a_trusted_person()
            && is_addressed(&comment.body)
            && Command::with_rest(&comment.body) != Some((Command::Retry, ""))
            && comment.act.at > task.claim.approved
            && !task.conversation.acted_on.contains(&comment.id)
    };

    let mut questions = Vec::new();
    for comment in record.comments.iter().filter(is_open_request) {
        let author = &comment.act.by;
        let time = comment.act.at.format("%F %T");
        let text = format!(
            "{author} asked for a change on issue #{number} at {time} UTC, but dispatch now reads requests \
             only on this pull request. Repeat the request here, or retry to merge without it."
        );
        questions.push(ask(format!("request {number} {author} {time}"), text));
    }
    questions
}

fn edited(task: &Task, record: &IssueRecord, description: &str) -> Option<Reason> {
    let number = record.issue.number;
    let now = trusted_text::brief(record);
    let edits: Vec<_> = record.edits.iter().filter(|edit| edit.at > task.claim.approved).collect();

    // Not every forge records edits, so the text is compared too. An outsider's edit never reaches a task.
    let claimed = &task.claim.brief.body;
    let start = format!("issue #{number}: ");
    let differs = claimed.contains(&start) && !claimed.contains(&format!("{start}{}\n\n{}\n\n", now.title, now.body));
    let is_edited = edits.iter().any(|edit| edit.trusted) || differs && edits.is_empty();

    let text = format!(
        "Issue #{number} was edited after this pull request was ready, so the change may no longer do what it asks. \
         Say what to change, or retry to merge it as it is."
    );
    (is_edited || description.contains(EDIT_NOTE)).then(|| ask(format!("edited {number} {}", now.text_digest()), text))
}

pub fn without_edit_note(description: &str) -> String {
    match description.split_once(EDIT_NOTE) {
        Some((before, after)) => format!("{before}{}", after.trim_start()),
        None => description.into(),
    }
}
