//! Whose turn it is. dispatch's own pull request has a task in each lane, and only one may act on a request.

use super::snapshot::Snapshot;
use crate::model::{LaneData, LaneKind, State, Task, label};
use crate::rules::land::labels::lane_labels;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Lane(LaneKind),
    /// The task has ended.
    Person,
}

/// Who acts on the next request for a change.
pub fn owner(task: &Task, seen: &Snapshot) -> Owner {
    if task.state().is_finished() {
        return Owner::Person;
    }
    if task.state() != State::Ready {
        return Owner::Lane(task.claim.lane);
    }

    let is_land_lanes = match &task.lane {
        // From the handoff's label on, also before the land lane has claimed it.
        LaneData::Issue(_) => seen.pull().is_some_and(|record| {
            let labels = &record.pull.labels;
            !lane_labels(labels).is_empty() && !labels.has(label::HUMAN_REVIEW)
        }),
        // Once it waits for a person, only another tool's pull request has no other lane to go back to.
        LaneData::Land(landing) => landing.text.is_some(),
    };
    Owner::Lane(if is_land_lanes { LaneKind::Land } else { LaneKind::Issue })
}

pub fn has_turn(task: &Task, seen: &Snapshot) -> bool {
    owner(task, seen) == Owner::Lane(task.claim.lane)
}
