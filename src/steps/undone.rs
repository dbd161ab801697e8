//! Observes which evidence the land lane's builder has taken from a pull request. What people did is not counted.

use std::collections::BTreeSet;

use super::test_runs;
use crate::checks::{Checkout, audit};
use crate::context::{Job, Project};
use crate::evidence::changed_files::changed_files;
use crate::evidence::gather::{History, Request, gather};
use crate::evidence::split::split;
use crate::evidence::undone::Corners;
use crate::model::{Commit, Event, Exit, LaneKind, Result, Sha, TestEvidence, TestRun, Undone};

/// `evidence` is the head's. None if there is nothing to hold the builder to.
pub fn observe(job: &mut Job, base_run: &TestRun, evidence: &TestEvidence) -> Result<Option<Undone>> {
    let task = job.task();
    if task.claim.lane != LaneKind::Land || task.history.made.is_empty() || evidence.failure.is_some() {
        return Ok(None);
    }

    let commits = commits(job)?;
    let earlier = before_push(job, &commits.delivered.sha);
    let mut tests: BTreeSet<String> = earlier.iter().flat_map(|earlier| earlier.tests.clone()).collect();
    let mut had_failing_test = earlier.is_some_and(|earlier| earlier.failing_test);

    if commits.delivered.tree != commits.head.tree {
        let runs = Corners {
            fork: test_runs::of_commit(job, &commits.fork, base_run, "fork-test")?,
            delivered: test_runs::of_commit(job, &commits.delivered, base_run, "delivered-test")?,
            base: base_run.clone(),
            head: test_runs::of_head(job, base_run)?,
        };
        tests.extend(runs.lost());
        if !runs.names_every_test() {
            tests.extend(weakened_files(job.project, &commits, &runs, evidence)?);
        }
        if !evidence.has_failing_test() && !had_failing_test {
            had_failing_test = delivered_evidence(job, &commits, runs)?.has_failing_test();
        }
    }

    let failing_test = had_failing_test && !evidence.has_failing_test();
    Ok(Some(Undone { delivered: commits.delivered.sha, tests: tests.into_iter().collect(), failing_test }))
}

fn commits(job: &Job) -> Result<Corners<Commit>> {
    let git = &job.project.git;
    let history = &job.task().history;
    let delivered = match &history.adopted {
        Some(adopted) if git.contains(&history.head.sha, adopted)? => adopted,
        // The branch was rebuilt, so nothing tells a person's work from the builder's.
        _ => &history.base,
    };
    Ok(Corners {
        fork: job.commit_at(&git.merge_base(delivered, &history.base)?)?,
        delivered: job.commit_at(delivered)?,
        base: job.base()?,
        head: history.head.clone(),
    })
}

/// What the builder had undone before a person pushed `delivered`. A push on top of a loss is no approval of it.
fn before_push(job: &Job, delivered: &Sha) -> Option<Undone> {
    let mut recorded = job.journal.entries().iter().filter_map(|entry| match &entry.event {
        Event::TestsCompared { evidence, .. } => evidence.undone.as_ref(),
        _ => None,
    });
    recorded.rfind(|undone| undone.delivered != *delivered).cloned()
}

/// The files in which the builder changed or removed lines of a test. Any such edit may have dropped one.
fn weakened_files(
    project: &Project,
    commits: &Corners<Commit>,
    runs: &Corners<TestRun>,
    evidence: &TestEvidence,
) -> Result<Vec<String>> {
    // An added line can silence a test that failed. Only a named test that fails without the change speaks against that.
    let counts_additions = runs.delivered.exit != Exit::SUCCESS && !(runs.has_names() && evidence.has_failing_test());
    let edits = |from: &Commit, to: &Commit| -> Result<_> {
        let split = split(changed_files(project, &from.sha, &to.sha, runs.has_names().then_some(&runs.base))?);
        let mut edits: BTreeSet<_> = split.changed_tests.into_iter().map(|edit| (edit.path, edit.before)).collect();
        if counts_additions {
            edits.extend(split.additions.into_iter().map(|(path, _)| (path, Some(String::new()))));
        }
        Ok(edits)
    };
    Ok(commits.by_builder(edits)?.into_iter().map(|(path, _)| path).collect())
}

fn delivered_evidence(job: &mut Job, commits: &Corners<Commit>, runs: Corners<TestRun>) -> Result<TestEvidence> {
    let request = Request {
        base: &commits.fork,
        head: &commits.delivered,
        base_run: &runs.fork,
        head_run: &runs.delivered,
        history: History::default(),
        waiver: None,
        log: &job.log_name("delivered-evidence"),
        open: &|commit| Checkout::prepared(job, commit),
        progress: &mut drop,
    };
    let result = gather(job.project, request);
    audit::record_alarm(job, result)
}
