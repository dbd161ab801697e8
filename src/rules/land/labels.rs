//! The labels by which the land lane and people tell each other where a pull request stands.

use super::snapshot::PullSnapshot;
use crate::model::{Action, Names, Stage, State, Task, label};
use crate::rules::plan::queue;

/// The review and merge labels that the pull request has.
pub fn lane_labels(labels: &Names) -> Vec<&'static str> {
    label::OF_LANDING.iter().copied().filter(|name| labels.has(name)).collect()
}

pub fn is_blocked(labels: &Names) -> bool {
    labels.has(label::REVIEW_BLOCKED) || labels.has(label::MERGE_BLOCKED)
}

/// Who last added the label, if the pull request still has it.
pub(super) fn labeller<'a>(snapshot: &'a PullSnapshot, label: &str) -> Option<&'a Action> {
    if snapshot.record.pull.labels.has(label) { queue::latest(&snapshot.terms.labelled, label) } else { None }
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
pub fn is_retried(task: &Task, snapshot: &PullSnapshot) -> bool {
    let holds = [label::REVIEW_BLOCKED, label::MERGE_BLOCKED, label::HUMAN_REVIEW];
    let mut asked = [label::REVIEW_NEEDED, label::MERGE_NEEDED].into_iter().filter_map(|name| labeller(snapshot, name));
    task.state() == State::Blocked
        && !holds.iter().any(|name| snapshot.record.pull.labels.has(name))
        && asked.any(|act| act.trusted)
}

/// Whether a person has taken a handed-off pull request out of the land lane.
pub fn is_withheld(labels: &Names) -> bool {
    let lane = lane_labels(labels);
    lane.is_empty() || labels.has(label::HUMAN_REVIEW) && !lane.contains(&label::REVIEW_COMPLETE)
}
