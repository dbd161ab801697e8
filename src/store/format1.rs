//! The records in `tests/format1` that no test reads from outside.

use std::path::Path;

use serde_json::Value;

use super::lines;
use crate::model::{Entry, IssueNumber, LaneKind, Shared, State, Task, TaskId};

#[test]
fn the_second_lanes_journal_folds() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format1/land/journal.jsonl");
    let task = Task::fold(&lines::read::<Entry>(&path, 0).unwrap().0).unwrap();

    assert_eq!((task.claim.lane, task.state(), task.spend.calls), (LaneKind::Land, State::Done, 2));
    assert_eq!(task.landing().closes, [IssueNumber(1)]);
    assert!(task.landing().merged.is_some());
}

#[test]
fn shared_state_parses_and_its_task_folds() {
    let file: Value = serde_json::from_str(include_str!("../../tests/format1/shared/state.json")).unwrap();
    let shared: Shared = serde_json::from_value(file["state"].clone()).unwrap();
    let stored = &shared.issue.tasks[&TaskId(1)];
    let entries: Vec<Entry> = stored.journal.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let task = Task::fold(&entries).unwrap();

    assert_eq!((task.state(), task.progress.attempt), (State::Working, 2));
    assert!(stored.commits.contains(task.head()) && stored.lease.is_some());
    assert!(shared.issue.last_tick.is_some() && !shared.ledger.is_empty());
}
