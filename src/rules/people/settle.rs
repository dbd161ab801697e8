//! What people's actions on the forge mean for a task.

use super::requests::{self, NewComment, Pages};
use super::{threads, trusted_text};
use crate::config::Queue;
use crate::model::{
    Brief, Comment, Ending, Event, Incoming, IssueRecord, LandingEvent, LinkedPull, Mergeable, Pull, PullLink,
    PullRecord, PullState, Remark, Resumption, Stage, Stance, Standing, State, Task, TestProof, conventions, label,
};
use crate::rules::gate::waiver::{self, Consent};
use crate::rules::land;
use crate::rules::plan::queue::{self, Skip};

/// A task's issue and pull request, freshly read.
#[derive(Debug, Clone)]
pub struct IssueSnapshot {
    pub issue: IssueRecord,
    pub pull: Option<PullRecord>,
    pub login: Option<String>,
}

impl IssueSnapshot {
    pub fn pages(&self) -> Pages<'_> {
        Pages { issue: &self.issue.comments, pull: self.pull.as_ref(), login: self.login.as_deref() }
    }
}

/// The transition that people have caused, if any.
pub fn transition(task: &Task, snapshot: Option<&IssueSnapshot>, settings: &Queue) -> Option<Event> {
    if task.state().is_finished() {
        return None;
    }
    let Some(snapshot) = snapshot else {
        let (ending, reason) = requested(task).unwrap_or((Ending::Cancelled, "the issue was deleted".into()));
        return Some(Event::Ended { ending, reason });
    };
    // The journal has lost its last lines. Without this, the handoff's own labels would read as a person's "no".
    if let Some(record) =
        snapshot.pull.as_ref().filter(|record| !task.delivery.ever_handed_off && shows_handoff(task, record))
    {
        let pull = record.pull.link.clone();
        let commit = task.history.head.clone();
        let handled = task.conversation.handled.clone();
        return Some(Event::Adopted { pull, commit, standing: Standing::Ready, heard: handled });
    }
    let said = snapshot.pages().unhandled(task);
    if let Some((ending, reason)) = ending(task, snapshot, &said, settings) {
        return Some(Event::Ended { ending, reason });
    }
    let pull = snapshot.pull.as_ref().map(|record| &record.pull);
    if task.state() == State::Ready
        && task.is_with_land_lane()
        && pull.is_some_and(|pull| land::is_withheld(&pull.labels))
    {
        return Some(LandingEvent::Withheld.into());
    }
    let reviewed = pull.filter(|pull| task.state() == State::Ready && !land::lane_labels(&pull.labels).is_empty());
    if reviewed.is_some_and(|pull| !pull.labels.has(label::HUMAN_REVIEW)) {
        return None;
    }
    let requests = requests(task, snapshot, &said);
    if let Some(event) = waived(task, snapshot, &requests) {
        return Some(event);
    }
    if !requests.is_empty() && task.state() != State::Queued {
        let threads = snapshot.pull.as_ref().map(|record| threads::unanswered(&record.threads)).unwrap_or_default();
        return Some(Event::AttemptStarted { requests, threads, stage: restart_stage(task, snapshot) });
    }
    let retries = requests::retries(&said);
    if !retries.is_empty() {
        return Some(Event::Resumed { cause: Resumption::Retry, requests: retries });
    }
    // The land lane has checked its own commits. Checking them here would only hand them back to it.
    let needs_work = reviewed.is_none_or(|pull| pull.mergeable == Mergeable::Conflicting);
    if !needs_work {
        return None;
    }
    let pull = pull?;
    // A forge may still show our previous commit for a moment after a push.
    let pushed = match task.state() {
        State::Ready => pull.head != *task.head(),
        _ => !task.history.known.contains(&pull.head),
    };
    incoming(task, pull, pushed).map(|incoming| Event::Noticed { incoming })
}

/// The label or a plain "yes" gives a model nothing new to think about, so the task only resumes.
fn waived(task: &Task, snapshot: &IssueSnapshot, requests: &[Remark]) -> Option<Event> {
    if !task.asks_for_waiver() {
        return None;
    }
    let consents: Vec<Consent> = requests.iter().map(|request| waiver::consent(&request.text)).collect();
    if !task.evidence.is_waived_by_answer && consents.iter().any(|consent| *consent != Consent::None) {
        return Some(Event::TestWaived);
    }
    let is_answered = !requests.is_empty() || trusted_text::brief(&snapshot.issue).labels.has(label::NO_NEW_TEST);
    (is_answered && consents.iter().all(|consent| *consent == Consent::Plain))
        .then(|| Event::Resumed { cause: Resumption::TestWaived, requests: requests.to_vec() })
}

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
    let is_draft_text = record.body.lines().any(|line| line.starts_with(conventions::DRAFT_PREFIX));
    let is_ours = land::own_issue(&record.pull, &record.body) == task.issue();
    record.pull.state == PullState::Open && is_offered(&record.pull) && is_ours && !is_draft_text
}

fn requested(task: &Task) -> Option<(Ending, String)> {
    let command = |ending| if ending == Ending::Done { "done" } else { "cancel" };
    task.progress.requested.map(|ending| (ending, format!("a person ran `dispatch {}`", command(ending))))
}

fn ending(task: &Task, snapshot: &IssueSnapshot, said: &[NewComment], settings: &Queue) -> Option<(Ending, String)> {
    let issue = &snapshot.issue.issue;
    let pull = snapshot.pull.as_ref().map(|record| (record.pull.state, record.pull.link.number));
    let cancelled = |reason: &str| Some((Ending::Cancelled, reason.to_owned()));
    let elsewhere = snapshot.pull.as_ref().map(|record| &record.base).filter(|base| **base != task.claim.base);
    match (pull, task.progress.requested) {
        // Not done: an issue that depends on this one would start without its code.
        (Some((PullState::Merged, number)), _) if let Some(base) = elsewhere => cancelled(&format!(
            "PR {number} for #{} was merged into {base}, not into {}",
            issue.number, task.claim.base
        )),
        (Some((PullState::Merged, number)), _) => {
            Some((Ending::Done, format!("PR {number} for #{} was merged into {}", issue.number, task.claim.base)))
        }
        _ if let Some(reason) = requests::release(said, snapshot.pull.as_ref()) => Some((Ending::Released, reason)),
        (_, Some(_)) => requested(task),
        // On the local forge a merge is only inferred from git.
        (Some((PullState::Closed, number)), _) if issue.url.is_none() => cancelled(&format!(
            "PR {number} for #{0} was closed without a merge (if its work is on {1}, run `dispatch done {0}`)",
            issue.number, task.claim.base
        )),
        (Some((PullState::Closed, number)), _) => {
            cancelled(&format!("PR {number} for #{} was closed without a merge", issue.number))
        }
        // A finished pull request is the person's to merge or close, whatever became of its issue.
        _ if !issue.open && task.state() != State::Ready => cancelled("the issue was closed"),
        // Handoff itself takes the issue out of the queue.
        _ if task.delivery.ever_handed_off => None,
        _ if !queue::is_marked(issue, settings) => cancelled("its approval was withdrawn"),
        _ if issue.labels.has(label::FOR_HUMAN) => cancelled("a person took it over"),
        _ => None,
    }
}

/// Answers to the question, `/dispatch` and requests for changes. Nothing else starts work.
fn requests(task: &Task, snapshot: &IssueSnapshot, said: &[NewComment]) -> Vec<Remark> {
    let standing = snapshot.pull.as_ref().map(standing_requests).unwrap_or_default();
    let asks = |said: &&NewComment| {
        said.is_request() || standing.contains(&said.comment) || snapshot.pages().is_answer(task, said)
    };
    let is_new =
        |said: &&NewComment| !snapshot.pull.as_ref().is_some_and(|record| land::has_receipt(record, said.comment));
    said.iter().filter(asks).filter(is_new).map(NewComment::remark).collect()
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

fn restart_stage(task: &Task, snapshot: &IssueSnapshot) -> Stage {
    let is_labelled = trusted_text::brief(&snapshot.issue).labels.has(label::NO_NEW_TEST);
    let waived = is_labelled || task.evidence.is_waived_by_answer;
    // The answer may say how to test it, and only the premise can take back "untestable".
    let untestable = task.evidence.test == Some(TestProof::Untestable) && !waived && task.delivery.published.is_none();
    if task.stage() == Stage::Ready || untestable { Stage::Ready } else { task.claim.lane.builds_in() }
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
pub fn is_marked_ready(task: &Task, snapshot: &IssueSnapshot) -> bool {
    let is_ready = |record: &PullRecord| record.pull.state == PullState::Open && !record.pull.draft;
    let is_news = task.delivery.pull.is_some() && !task.delivery.undrafted && !task.delivery.marked_ready;
    is_news && snapshot.pull.as_ref().is_some_and(|record| is_ready(record) && !shows_handoff(task, record))
}

/// Other pull requests that close the issue.
pub fn rivals<'a>(record: &'a IssueRecord, own: Option<&PullLink>) -> impl Iterator<Item = &'a LinkedPull> {
    let own = own.map(|link| link.number);
    let closes = move |other: &&LinkedPull| land::closes(&other.pull, &other.body).contains(&record.issue.number);
    record.pulls.iter().filter(move |other| Some(other.pull.link.number) != own).filter(closes)
}

/// The task's brief as the issue and the pull request stand now, if that differs. After an outsider's edit the approved
/// text stays.
pub fn new_brief(task: &Task, snapshot: &IssueSnapshot, settings: &Queue) -> Option<Brief> {
    let mut brief = Brief { earlier: task.claim.brief.earlier.clone(), ..trusted_text::brief(&snapshot.issue) };
    let on_issue = snapshot.issue.comments.iter().filter(|comment| comment.is_from_a_trusted_person());
    let mut comments: Vec<&Comment> =
        on_issue.chain(snapshot.pull.iter().flat_map(trusted_text::said_on_pull)).collect();
    comments.sort_by_key(|comment| comment.act.at);
    brief.comments = comments.into_iter().map(trusted_text::remark).collect();
    let approved = match queue::queued_at(&snapshot.issue, settings) {
        Ok(_) => true,
        Err(Skip::EditedAfterApproval(_)) => false,
        Err(_) => !snapshot.issue.edits.iter().any(|edit| !edit.trusted && edit.at >= task.claim.approved),
    };
    if !approved {
        brief.title = task.claim.brief.title.clone();
        brief.body = task.claim.brief.body.clone();
    }
    (brief != task.claim.brief).then_some(brief)
}
