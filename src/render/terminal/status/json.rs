//! The object that `--json` prints.

use serde_json::{Value, json};

use crate::model::{Outcome, Task};

/// Before the first tick there is no outcome.
pub fn json(outcome: Option<Outcome>, reason: &str, tasks: &[Task]) -> Value {
    let task = |task: &Task| {
        json!({
            "issue": task.issue(),
            "title": task.claim.brief.title,
            "state": task.state().to_string(),
            "stage": task.stage(),
            "round": task.progress.round,
            "branch": task.claim.branch,
            "head": task.head(),
            "pr": task.delivery.pull.as_ref().map(|link| link.number),
            "question": task.question(),
        })
    };
    json!({ "outcome": outcome, "reason": reason, "tasks": tasks.iter().map(task).collect::<Value>() })
}
