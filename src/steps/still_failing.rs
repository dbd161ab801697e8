//! Names the builder's own failing tests before a question, so that the answer can let it drop one.

use std::collections::BTreeSet;

use super::test_runs;
use crate::context::Job;
use crate::model::{Event, Place, Result, Sha, TestProof};

pub fn record(job: &mut Job) -> Result<()> {
    let task = job.task();
    let tree = match &task.evidence.test {
        Some(TestProof::Red { run, .. }) if run.check.place == Place::TestCommit => &run.check.commit.tree,
        Some(TestProof::WithFix { tree }) => tree,
        _ => return Ok(()),
    };
    // After a handoff, no rule keeps the builder from dropping them.
    if task.delivery.ever_handed_off {
        return Ok(());
    }

    let mut ids = failed_at(job, tree).unwrap_or_default();
    if let Some(on_head) = failed_at(job, &task.history.head.tree) {
        ids.retain(|id| on_head.contains(id));
    }
    if ids.is_empty() { Ok(()) } else { job.record(Event::TestsStillFail { ids: Vec::from_iter(ids) }) }
}

/// None if the tests have not run on that tree.
fn failed_at(job: &Job, tree: &Sha) -> Option<BTreeSet<String>> {
    let run = test_runs::known(job, tree).or_else(|| test_runs::failing(job, tree))?;
    Some(run.reports.values().flat_map(|report| report.failed()).cloned().collect())
}
