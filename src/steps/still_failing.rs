//! The builder's own failing tests. They are named before a question, so that the answer can let it drop one.

use std::collections::BTreeSet;

use super::test_runs;
use crate::context::Job;
use crate::evidence::abandoned::FailedHead;
use crate::model::{Event, Place, Result, Sha, TestProof, TestRun};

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
    if let Some(run) = test_runs::of_all_checks(job, &task.history.head.tree) {
        ids.extend(own_failures(job, &run));
    }
    if ids.is_empty() { Ok(()) } else { job.record(Event::TestsStillFail { ids: Vec::from_iter(ids) }) }
}

/// The heads on which the work has failed since its test was first seen to.
pub fn on_earlier_heads(job: &Job) -> Vec<FailedHead> {
    let since = job.task().evidence.checks.iter().rev().take_while(|run| run.check.place != Place::TestCommit);
    let failed = since.filter(|run| run.check.place == Place::Worktree && !run.is_green());
    let failed_head = |tree: &Sha| {
        let run = test_runs::of_earlier_head(job, tree)?;
        let own_failures = own_failures(job, &run);
        (!own_failures.is_empty()).then(|| FailedHead { tree: tree.clone(), run, own_failures })
    };
    failed.filter_map(|run| failed_head(&run.check.commit.tree)).collect()
}

/// The failed tests that no base has had, and that no reviewer wrote.
fn own_failures(job: &Job, run: &TestRun) -> Vec<String> {
    let task = job.task();
    let mut failed = Vec::from_iter(run.reports.values().flat_map(|report| report.failed()).cloned());
    if failed.is_empty() {
        return failed;
    }

    let bases = task.history.bases.iter();
    let bases = Vec::from_iter(bases.filter_map(|base| test_runs::of_all_checks(job, &job.commit_at(base).ok()?.tree)));
    let is_reviewers = |id: &String| task.evidence.counter_examples.iter().any(|example| example.tests.contains(id));
    failed.retain(|id| !bases.is_empty() && !bases.iter().any(|base| base.has_test(id)) && !is_reviewers(id));
    failed
}

/// None if the tests have not run on that tree.
fn failed_at(job: &Job, tree: &Sha) -> Option<BTreeSet<String>> {
    let run = test_runs::of_all_checks(job, tree).or_else(|| test_runs::failing(job, tree))?;
    Some(run.reports.values().flat_map(|report| report.failed()).cloned().collect())
}
