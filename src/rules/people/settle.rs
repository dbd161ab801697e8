//! Facts about a pull request that settling a task relies on.

use crate::model::{
    Comment, Incoming, IssueRecord, LinkedPull, Mergeable, Pull, PullLink, PullRecord, PullState, Stage, Stance, State,
    Task, conventions, label,
};
use crate::rules::land;

/// Whether the task's own pull request waits for a person, and no other lane is working on it.
pub fn owns_ready_pull(task: &Task) -> bool {
    task.state() == State::Ready && !task.is_with_land_lane()
}

/// Whether the pull request waits for a person or for the land lane.
pub fn is_offered(pull: &Pull) -> bool {
    !pull.draft && (pull.labels.has(label::HUMAN_REVIEW) || !land::lane_labels(&pull.labels).is_empty())
}

/// Only a handoff writes the closing keyword, so a draft that a person marked as ready does not count.
pub fn shows_handoff(task: &Task, record: &PullRecord) -> bool {
    if record.pull.state != PullState::Open || !is_offered(&record.pull) {
        return false;
    }
    let is_draft_text = record.body.lines().any(|line| line.starts_with(conventions::DRAFT_PREFIX));
    !is_draft_text && land::own_issue(&record.pull, &record.body) == task.issue()
}

/// Every comment, review and comment in a thread.
pub fn said_on(record: &PullRecord) -> impl Iterator<Item = &Comment> {
    let reviews = record.reviews.iter().map(|review| &review.comment);
    record.comments.iter().chain(reviews).chain(record.threads.iter().flat_map(|thread| &thread.comments))
}

/// The requests for changes that their authors have not since taken back.
pub fn standing_requests(record: &PullRecord) -> Vec<&Comment> {
    let mut standing: Vec<&Comment> = Vec::new();
    for review in &record.reviews {
        match review.stance {
            Stance::RequestsChanges => standing.push(&review.comment),
            Stance::Approves => standing.retain(|request| request.act.by != review.comment.act.by),
            Stance::Comments | Stance::Dismissed => {}
        }
    }
    standing
}

/// The commits that the task has to integrate, unless it knows of them already. `pushed` is whether a person pushed.
pub fn incoming(task: &Task, pull: &Pull, pushed: bool) -> Option<Incoming> {
    if task.state() == State::Blocked || task.progress.incoming.is_some() {
        return None;
    }
    let conflicts =
        pull.mergeable == Mergeable::Conflicting && pull.head == *task.head() && task.stage() > Stage::Verify;
    let incoming = if pushed { Incoming::Branch } else { conflicts.then_some(Incoming::Base)? };
    (task.round.stale != Some((task.head().clone(), incoming))).then_some(incoming)
}

/// Whether a person has just taken the pull request out of draft.
pub fn is_marked_ready(task: &Task, record: &PullRecord) -> bool {
    let was_draft = !task.is_landing() && task.delivery.pull.is_some() && task.delivery.draft.is_draft();
    was_draft && record.pull.state == PullState::Open && !record.pull.draft && !shows_handoff(task, record)
}

/// Other pull requests that close the issue.
pub fn rivals<'a>(record: &'a IssueRecord, own: Option<&PullLink>) -> impl Iterator<Item = &'a LinkedPull> {
    let own = own.map(|link| link.number);
    let closes = move |other: &&LinkedPull| land::closes(&other.pull, &other.body).contains(&record.issue.number);
    record.pulls.iter().filter(move |other| Some(other.pull.link.number) != own).filter(closes)
}
