//! The land lane: which pull requests it takes, and what people's labels mean for them.

pub mod approval;
mod closing;
pub mod merge;
#[cfg(test)]
mod tests;

use chrono::TimeDelta;
pub use closing::{closes, own_issue};

use super::people::requests::{self, Command, NewComment, Pages};
use super::people::threads;
use super::people::trusted_text::{self, after_command};
use super::plan::queue::{self, QueueEntry, Skip};
use crate::config::{Config, Land};
use crate::model::{
    Action, Brief, Candidate, Comment, CommentId, Digest, Ending, Event, Incoming, IssueData, IssueNumber, IssueRecord,
    LandingEvent, LaneData, MergeRules, Message, Names, Pull, PullRecord, PullState, Reason, Resumption, Sha, Stage,
    State, Task, Time, label, same_name,
};
use approval as approvals;

/// A task's pull request, freshly read.
#[derive(Debug, Clone)]
pub struct PullSnapshot {
    pub record: PullRecord,
    pub terms: MergeRules,
    pub follow_up_closed: bool,
    /// Read only while the task is blocked, since its question can be answered there too.
    pub issue_comments: Vec<Comment>,
    pub login: Option<String>,
    /// The approved commits that differ from the task's head only by a clean merge of the base.
    pub same_change: Vec<Sha>,
}

impl PullSnapshot {
    pub fn new(record: PullRecord, terms: MergeRules) -> Self {
        Self {
            record,
            terms,
            follow_up_closed: false,
            issue_comments: Vec::new(),
            login: None,
            same_change: Vec::new(),
        }
    }

    pub fn pages(&self) -> Pages<'_> {
        Pages { issue: &self.issue_comments, pull: Some(&self.record), login: self.login.as_deref() }
    }
}

/// The review and merge labels that the pull request has.
pub fn lane_labels(labels: &Names) -> Vec<&'static str> {
    label::OF_LANDING.iter().copied().filter(|name| labels.has(name)).collect()
}

pub fn is_blocked(labels: &Names) -> bool {
    labels.has(label::REVIEW_BLOCKED) || labels.has(label::MERGE_BLOCKED)
}

fn takes(land: &Land, origin: &str) -> bool {
    land.origins.iter().any(|other| same_name(other, origin))
}

/// Why the pull request is not taken, as far as a list can tell.
pub fn skip(pull: &Pull, base: &str, from_fork: bool, land: &Land, own_base: &str) -> Option<Skip> {
    let origins: Vec<&str> = pull.labels.0.iter().map(String::as_str).filter(|name| takes(land, name)).collect();
    let why = if pull.state != PullState::Open {
        "it is not open".into()
    } else if from_fork {
        "it comes from a fork".into()
    } else if base != own_base {
        format!("it targets `{base}`, not `{own_base}`")
    } else if origins.is_empty() {
        format!("it has none of the labels in `land.origins` ({})", land.origins.join(", "))
    } else if origins.len() > 1 {
        format!("it has more than one origin label ({})", origins.join(", "))
    } else if pull.labels.has(label::HUMAN_REVIEW) {
        format!("it is labelled `{}`", label::HUMAN_REVIEW)
    } else if lane_labels(&pull.labels).is_empty() {
        format!("it is not labelled `{}`", label::REVIEW_NEEDED)
    } else if lane_labels(&pull.labels) != [label::REVIEW_NEEDED] {
        format!(
            "it is labelled {}; to queue it, remove all of those and add `{}`",
            lane_labels(&pull.labels).join(" and "),
            label::REVIEW_NEEDED
        )
    } else if pull.draft {
        "it is a draft".into()
    } else {
        return None;
    };
    Some(Skip::Other(why))
}

/// Who last added the label, if the pull request still has it.
fn labeller<'a>(snapshot: &'a PullSnapshot, label: &str) -> Option<&'a Action> {
    if snapshot.record.pull.labels.has(label) { queue::latest(&snapshot.terms.labelled, label) } else { None }
}

/// When a trusted person queued the pull request for this lane.
pub fn queued_at(snapshot: &PullSnapshot, land: &Land, own_base: &str) -> Result<Time, Skip> {
    if let Some(skip) = skip(&snapshot.record.pull, &snapshot.record.base, snapshot.terms.from_fork, land, own_base) {
        return Err(skip);
    }
    let act = labeller(snapshot, label::REVIEW_NEEDED).ok_or(Skip::NotApproved)?;
    if act.trusted { Ok(act.at) } else { Err(Skip::UntrustedApprover(act.by.clone())) }
}

/// A pull request that is, or seems to be, meant for the lane.
pub fn queue_entry(candidate: &Candidate, tasks: &[Task], land: &Land, own_base: &str) -> Option<QueueEntry> {
    let pull = &candidate.pull;
    let waiting = [label::REVIEW_NEEDED, label::REVIEW_IN_PROGRESS, label::MERGE_NEEDED, label::MERGE_IN_PROGRESS];
    waiting.iter().find(|name| pull.labels.has(name))?;
    let closes = closes(pull, &candidate.body);
    // This label passes the throttle, since work that waits for a hold to end must not keep the fix out. So it is
    // taken from the record, never from the pull request.
    let mut labels = pull.labels.clone();
    labels.0.retain(|name| !same_name(name, label::FIXES_DEPLOY));
    if fixes_a_deploy(tasks, &closes) {
        labels.0.push(label::FIXES_DEPLOY.into());
    }
    let skip = skip(pull, &candidate.base, candidate.from_fork, land, own_base)
        .or_else(|| hold(tasks, &closes).map(Skip::Other));
    Some(QueueEntry {
        id: pull.link.number.into(),
        title: candidate.title.clone(),
        created: candidate.created,
        labels,
        blockers: Vec::new(),
        skip,
    })
}

/// A pull request that a person merged before the lane could, and whose deploy nobody has checked.
pub fn merged_entry(merged: &Candidate, land: &Land, own_base: &str, now: Time) -> Option<QueueEntry> {
    // An older merge is from before the lane was turned on, or has long been replaced.
    let is_recent = now - merged.created < TimeDelta::days(1);
    (is_recent && needs_deploy_check(&merged.pull, &merged.base, land, own_base)).then(|| QueueEntry {
        id: merged.pull.link.number.into(),
        title: merged.title.clone(),
        created: merged.created,
        labels: Names::default(),
        blockers: Vec::new(),
        skip: None,
    })
}

pub fn needs_deploy_check(pull: &Pull, base: &str, land: &Land, own_base: &str) -> bool {
    let was_checked = [label::MERGE_COMPLETE, label::MERGE_BLOCKED].iter().any(|name| pull.labels.has(name));
    let has_origin = pull.labels.0.iter().any(|name| takes(land, name));
    land.has_deploy() && pull.state == PullState::Merged && base == own_base && has_origin && !was_checked
}

fn fixes_a_deploy(tasks: &[Task], closes: &[IssueNumber]) -> bool {
    tasks
        .iter()
        .any(|task| task.holds_merges() && task.landing().follow_up.is_some_and(|issue| closes.contains(&issue)))
}

/// Why work for these issues may not be merged now. Only a failed deploy's own follow-up gets past it.
pub fn hold(tasks: &[Task], closes: &[IssueNumber]) -> Option<String> {
    if fixes_a_deploy(tasks, closes) {
        return None;
    }
    let task = tasks.iter().find(|task| task.holds_merges())?;
    let follow_up = task.landing().follow_up.map(|issue| format!("#{issue} is fixed or ")).unwrap_or_default();
    Some(format!(
        "the deploy of {} has not passed, so merges are held until \
         {follow_up}you run `dispatch --lane land resume`",
        task.pull_and_issue()
    ))
}

/// A question if the pull request's issue was closed or has a new request. Each question is asked only once.
pub fn question_about_issue(task: &Task, record: &IssueRecord) -> Option<Reason> {
    // Journals store the keys, so their form must not change.
    let ask = |key, text| Reason { text, asker: None, key: Some(key) };
    let number = record.issue.number;
    let closed = (!record.issue.open).then(|| {
        ask(format!("closed {number}"), format!("Issue #{number} is closed. To merge this pull request anyway, retry."))
    });
    let is_request = |comment: &&Comment| comment.is_from_a_trusted_person() && after_command(&comment.body).is_some();
    let requests = record.comments.iter().filter(is_request).filter(|comment| comment.act.at > task.claim.approved);
    let is_open = |comment: &&Comment| !task.conversation.handled.contains(&comment.id);
    let requests = requests.filter(is_open).filter(|comment| Command::of(comment) != Some(Command::Retry));
    let requests = requests.map(|comment| {
        let author = &comment.act.by;
        let time = comment.act.at.format("%F %T");
        let text = format!(
            "{author} asked for a change on issue #{number} at {time} UTC, but dispatch now reads requests \
             only on this pull request. Repeat the request here, or retry to merge without it."
        );
        ask(format!("request {number} {author} {time}"), text)
    });
    let messages = &task.conversation.messages;
    let was_asked =
        |new: &Reason| messages.iter().any(|old| matches!(old, Message::Question(old) if old.key == new.key));
    closed.into_iter().chain(requests).find(|question| !was_asked(question))
}

/// The review and merge labels that show the task's state.
pub fn labels(task: &Task) -> &'static [&'static str] {
    let merging = task.stage() >= Stage::Merge;
    match task.state() {
        State::Cancelled => &[],
        State::Done => &[label::REVIEW_COMPLETE, label::MERGE_COMPLETE],
        State::Blocked if merging => &[label::REVIEW_COMPLETE, label::MERGE_BLOCKED],
        State::Blocked => &[label::REVIEW_BLOCKED],
        State::Ready => &[label::REVIEW_COMPLETE, label::HUMAN_REVIEW],
        _ if merging => &[label::REVIEW_COMPLETE, label::MERGE_IN_PROGRESS],
        _ => &[label::REVIEW_IN_PROGRESS],
    }
}

/// A released pull request loses every label by which dispatch finds or counts it.
pub fn labels_of_released() -> Vec<(&'static str, bool)> {
    label::OF_LANDING.iter().chain([&label::HUMAN_REVIEW, &label::ORIGIN]).map(|name| (*name, false)).collect()
}

/// Whether a person has changed the labels so as to take the pull request from the lane.
pub fn is_taken_over(task: &Task, labels: &Names) -> bool {
    let ours = &task.landing().labels;
    let mut now = lane_labels(labels);
    if labels.has(label::HUMAN_REVIEW) {
        now.push(label::HUMAN_REVIEW);
    }
    let was_for_person = task.state() == State::Ready || ours.iter().any(|name| name == label::HUMAN_REVIEW);
    let for_person = labels.has(label::HUMAN_REVIEW) && !was_for_person;
    if task.landing().merged.is_some() {
        false
    } else if task.state() == State::Blocked && (task.landing().relabelling || ours == self::labels(task)) {
        // Between taking `blocked` off and putting `needed` on, it has neither.
        for_person
    } else if task.landing().relabelling {
        for_person || now.is_empty()
    } else {
        now != *ours
    }
}

/// Whether a trusted person has taken `blocked` off, and put either `needed` on.
fn is_retried(task: &Task, snapshot: &PullSnapshot) -> bool {
    let holds = [label::REVIEW_BLOCKED, label::MERGE_BLOCKED, label::HUMAN_REVIEW];
    let mut asked = [label::REVIEW_NEEDED, label::MERGE_NEEDED].into_iter().filter_map(|name| labeller(snapshot, name));
    task.state() == State::Blocked
        && !holds.iter().any(|name| snapshot.record.pull.labels.has(name))
        && asked.any(|act| act.trusted)
}

/// Whether the issue lane's next handoff goes to the land lane.
pub fn hands_to_lane(task: &Task, config: &Config) -> bool {
    matches!(task.lane, LaneData::Issue(IssueData { withheld: false, .. }))
        && config.land.as_ref().is_some_and(|land| takes(land, label::ORIGIN))
}

/// Whether a person has taken a handed-off pull request out of the land lane.
pub fn is_withheld(labels: &Names) -> bool {
    let lane = lane_labels(labels);
    lane.is_empty() || labels.has(label::HUMAN_REVIEW) && !lane.contains(&label::REVIEW_COMPLETE)
}

/// The key of the comment that acknowledges a request. The lanes share no journal, so this tells one what the other
/// did.
pub fn receipt_key(request: &CommentId) -> String {
    format!("heard-{}", Digest::of([&request.0]))
}

pub fn has_receipt(record: &PullRecord, request: &Comment) -> bool {
    record.comments.iter().any(|comment| comment.marker() == Some(&receipt_key(&request.id)))
}

/// Whether the comment is an unacknowledged request, made after the pull request was queued at `approved`.
pub fn is_open_request(record: &PullRecord, comment: &Comment, approved: Time) -> bool {
    after_command(&comment.body).is_some() && comment.act.at >= approved && !has_receipt(record, comment)
}

/// The transition that people have caused, if any.
pub fn transition(task: &Task, snapshot: &PullSnapshot) -> Option<Event> {
    let pull = &snapshot.record.pull;
    let merged = task.landing().merged.is_some();
    let ended = |ending, reason: &str| Some(Event::Ended { ending, reason: reason.into() });
    if task.state().is_finished() {
        return None;
    } else if !merged && let Some(commit) = snapshot.terms.merge_commit.clone() {
        return Some(Event::Landing(LandingEvent::SawMerge { commit }));
    } else if task.progress.requested.is_some() {
        return if merged {
            ended(Ending::Done, "a person accepted its deploy")
        } else {
            ended(Ending::Cancelled, "a person took it over")
        };
    } else if task.holds_merges() && snapshot.follow_up_closed {
        return ended(Ending::Done, "the issue for its failed deploy is closed");
    } else if pull.state == PullState::Closed {
        return ended(Ending::Cancelled, "it was closed without a merge");
    } else if !merged && snapshot.record.base != task.claim.base {
        return ended(Ending::Cancelled, "its base was changed");
    }

    let said = snapshot.pages().unhandled(task);
    if !merged && let Some(reason) = requests::release(&said, Some(&snapshot.record)) {
        return ended(Ending::Released, &reason);
    }
    // Later questions ask for an act, not for words, so a plain comment there is people talking to each other.
    let is_answer = |said: &NewComment| task.stage() <= Stage::Ci && snapshot.pages().is_answer(task, said);
    let asks = |said: &&NewComment| said.is_request() && (said.on_pull || said.follows_question) || is_answer(said);
    let requests: Vec<_> = said.iter().filter(asks).map(NewComment::remark).collect();
    let retried = is_retried(task, snapshot);
    if !retried && is_taken_over(task, &pull.labels) {
        return ended(Ending::Cancelled, "its labels were changed");
    }
    // Once dispatch's own pull request waits for a person, the issue lane handles its comments.
    let is_left = task.state() == State::Ready;
    let takes_requests = !is_left || task.landing().text.is_some();
    if retried || takes_requests && !requests.is_empty() {
        let stage = if merged { Stage::Deploy } else { Stage::Sync };
        return Some(Event::AttemptStarted { requests, threads: Vec::new(), stage });
    }
    let retries = requests::retries(&said);
    if !retries.is_empty() {
        // Only a new attempt takes up new threads.
        let is_new = !merged && !threads::new_to(task, &snapshot.record.threads).is_empty();
        return Some(if is_new {
            Event::AttemptStarted { requests: retries, threads: Vec::new(), stage: Stage::Sync }
        } else {
            Event::Resumed { cause: Resumption::Retry, requests: retries }
        });
    }
    let incoming = super::people::settle::incoming(task, pull, !task.history.known.contains(&pull.head));
    // A pull request that dispatch is still to merge has to stay mergeable.
    let is_kept_up = !is_left || task.awaited().is_some();
    if let Some(incoming) = incoming.filter(|incoming| !merged && (*incoming == Incoming::Branch || is_kept_up)) {
        return Some(Event::Noticed { incoming });
    }
    // Without the label, a person is in the middle of asking for a new start.
    let is_over = task.awaited().is_some_and(|awaited| approvals::has_happened(awaited, task, snapshot))
        || is_blocked(&pull.labels) && merge::is_unblocked(task, &snapshot.record);
    is_over.then(|| Event::Resumed { cause: Resumption::MergeAllowed, requests: Vec::new() })
}

/// The task's brief with the pull request's current title and all that trusted people have said, if that differs.
pub fn new_brief(task: &Task, snapshot: &PullSnapshot) -> Option<Brief> {
    let mut brief = Brief { title: snapshot.record.title.clone(), ..task.claim.brief.clone() };
    let on_issue = snapshot.issue_comments.iter().filter(|comment| comment.is_from_a_trusted_person());
    let said = trusted_text::said_on_pull(&snapshot.record).chain(on_issue);
    let is_new = |comment: &&Comment| task.claim.brief.comments.iter().all(|known| known.id != comment.id);
    brief.comments.extend(said.filter(is_new).map(trusted_text::remark));
    (brief != task.claim.brief).then_some(brief)
}
