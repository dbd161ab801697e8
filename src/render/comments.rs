//! What dispatch says on issues, and in commits.

use super::pull_text::list;
use super::text::{self, code, inline};
use super::{Logs, excerpt};
use crate::config::ForgeKind;
use crate::model::{Act, LaneKind, Stage, State, Task, TaskId, TestProof, ThreadOutcome, label};
use crate::rules::{gate, threads};

pub const BUILDER_ASKS: &str = "The builder (a model) asks: ";
pub const PREMISE_ASKS: &str = "A model read the issue against the code, and asks: ";

#[derive(Clone, Copy)]
pub enum Purpose {
    Test,
    Change,
    Fix,
    Leftovers,
    Merge,
}

pub fn commit_message(task: &Task, purpose: Purpose) -> String {
    let start = match purpose {
        Purpose::Test => "Test: ",
        Purpose::Change => "",
        Purpose::Fix => "Follow up: ",
        Purpose::Leftovers => "Add what the checks and stages changed: ",
        Purpose::Merge => "Merge newer commits: ",
    };
    format!(
        "{start}{}\n\nRefs #{}\n",
        text::title(&task.claim.brief.title),
        task.issue().map_or(task.id(), TaskId::from)
    )
}

pub fn how_to_review(task: &Task) -> String {
    let answer = format!("`dispatch answer {} \"…\"`", task.id());
    match task.delivery.pull.as_ref().and_then(|link| link.url.as_ref()) {
        Some(_) if task.is_with_land_lane() => {
            format!("To send it back, start a comment here with `/dispatch`, or run {answer}.")
        }
        Some(_) => format!("To send it back, request changes, start a comment with `/dispatch`, or run {answer}."),
        None => format!(
            "To take it: `git merge {}`. To send it back: {answer}. To drop it: `dispatch cancel {}`.",
            task.claim.branch,
            task.id()
        ),
    }
}

/// The one comment that is edited as the task moves.
pub fn status(task: &Task) -> String {
    let reason = inline(&task.progress.reason, 2000);
    let state = match task.state() {
        _ if task.is_handed_off() => format!("ready for review in {}", task.pull_name()),
        State::Working | State::Waiting | State::Ready => {
            let place = if task.delivery.pull.is_some() { format!(" in {}", task.pull_name()) } else { String::new() };
            format!("working on this{place} (attempt {}, round {})", task.progress.attempt, task.progress.round)
        }
        State::Queued => format!("back in the queue: {reason}"),
        State::Blocked => "waiting for an answer to the question below".into(),
        State::Done => {
            let files = task.evidence.scope.iter().flat_map(|scope| &scope.files);
            let files = list(files.map(|file| format!("{} +{} −{}", code(&file.path), file.added, file.removed)));
            let files = if files.is_empty() { ".".into() } else { format!(":\n\n{files}") };
            format!("done: {reason}. What shipped came from {} at `{}`{files}", task.pull_name(), task.head().short())
        }
        State::Cancelled => format!("stopped, because {reason}. Approve the issue again for a new start"),
    };
    format!("**dispatch**: {state}{}", if task.state() == State::Done { "" } else { "." })
}

pub fn question(task: &Task, logs: Logs) -> String {
    let number = task.id();
    // Links into the task's own pull request, as to its threads, must still work.
    let url = task.delivery.pull.as_ref().and_then(|link| link.url.as_deref()).unwrap_or_default();
    let question = text::quoted(&task.progress.reason, 8000).replace(&text::inert(url), url);
    let mut parts = vec!["**dispatch has a question.**".into(), question];
    let blockers = gate::review(task).into_iter().flat_map(|review| review.blockers());
    let blockers =
        list(blockers.map(|finding| {
            format!("{} ({}): {}", code(&finding.place()), finding.kind, inline(&finding.summary, 600))
        }));
    if !blockers.is_empty() {
        parts.push(format!("The reviewer's open findings (a model's words):\n\n{blockers}"));
    }
    for run in task.turn.checks.iter().filter(|run| !run.is_green()).take(3) {
        let output = logs(run.log.as_ref()).filter(|output| !output.trim().is_empty());
        let output =
            output.map(|output| format!(":\n\n{}", text::fenced(&text::inert(&excerpt::of_failure(&output, 2000)))));
        parts.push(format!("The {}{}", inline(&run.describe(), 200), output.unwrap_or(".".into())));
    }
    if task.claim.lane == LaneKind::Land {
        let (blocked, needed) = if task.stage() >= Stage::Merge {
            (label::MERGE_BLOCKED, label::MERGE_NEEDED)
        } else {
            (label::REVIEW_BLOCKED, label::REVIEW_NEEDED)
        };
        let change = task
            .landing()
            .merged
            .as_ref()
            .map_or(" To say what should change, start a comment with `/dispatch`.", |_| "");
        parts.push(format!(
            "To retry, take `{blocked}` off and put `{needed}` on.{change} \
             `dispatch --lane land log {number}` leads to the whole logs."
        ));
        return parts.join("\n\n");
    }
    let has_work = *task.head() != task.history.base && !matches!(task.evidence.test, Some(TestProof::Refused { .. }));
    let kept =
        if has_work { format!(" The work so far is kept at commit `{}`.", task.head().short()) } else { String::new() };
    let by_comment = if task.claim.brief.url.is_some() { "comment here, or " } else { "" };
    parts.push(format!(
        "To answer, {by_comment}run `dispatch answer {number} \"…\"`. To drop the task, run `dispatch cancel {number}`.{kept} \
         `dispatch log {number}` leads to the whole logs."
    ));
    parts.join("\n\n")
}

/// "Fixed" is said only when a commit came of it.
pub fn thread_reply(task: &Task, position: usize) -> String {
    let (head, changed) = (task.head().short(), threads::brought_commit(task));
    let Some(answer) = threads::answer(task, position) else {
        let work = if changed { format!("The work since is in {head}") } else { "Nothing was changed".into() };
        return format!(
            "**dispatch**: the builder was shown this thread and did not answer it. {work}; please check for yourself."
        );
    };
    let verdict = match answer.outcome {
        ThreadOutcome::Fixed if changed => format!("the builder (a model) says that this is fixed in {head}"),
        ThreadOutcome::Fixed => "the builder (a model) says that this is fixed, but it changed nothing".into(),
        ThreadOutcome::NotApplicable => "the builder (a model) says that this does not apply".into(),
    };
    format!("**dispatch**: {verdict}.\n\n{}", text::quoted(&answer.reply, 3000))
}

pub fn approval_void(edit: &Act, forge: Option<ForgeKind>) -> String {
    let doubt = " Gitea does not say when a text was edited, so another change may have looked like that.";
    format!(
        "**dispatch** will not take this issue: {} edited it after it was approved, and has no write access.{} \
         If the new text is right, take the approval off and give it again.",
        code(&edit.by),
        if forge == Some(ForgeKind::Gitea) { doubt } else { "" }
    )
}
