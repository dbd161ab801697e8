//! The records in `tests/format*` that no test reads from outside.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::lines;
use crate::model::{Entry, IssueNumber, LaneKind, Shared, State, Task, TaskId};

/// The file as each release wrote it.
fn fixtures(file: &str) -> [PathBuf; 2] {
    ["tests/format1", "tests/format3"].map(|format| Path::new(env!("CARGO_MANIFEST_DIR")).join(format).join(file))
}

#[test]
fn the_second_lanes_journal_folds() {
    for path in fixtures("land/journal.jsonl") {
        let task = Task::fold(&lines::read::<Entry>(&path, 0).unwrap().0).unwrap();

        assert_eq!((task.claim.lane, task.state(), task.spend.calls), (LaneKind::Land, State::Done, 2), "{path:?}");
        assert_eq!(task.landing().closes, [IssueNumber(1)]);
        assert!(task.landing().merged.is_some());
    }
}

#[test]
fn shared_state_parses_and_its_task_folds() {
    for path in fixtures("shared/state.json") {
        let file: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let shared: Shared = serde_json::from_value(file["state"].clone()).unwrap();
        let stored = &shared.issue.tasks[&TaskId(1)];
        let entries: Vec<Entry> = stored.journal.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let task = Task::fold(&entries).unwrap();

        assert_eq!((task.state(), task.progress.attempt), (State::Working, 2), "{path:?}");
        assert!(stored.commits.contains(task.head()) && stored.lease.is_some());
        assert!(shared.issue.last_tick.is_some() && !shared.ledger.is_empty());
    }
}
