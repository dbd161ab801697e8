//! The premise's test, which was written from the issue before any fix existed. Until it has failed on the builder's work
//! it is only in the task's folder: not in the journal, which may be shared through git, nor in any git object.

use super::extra_test::{self, Attempt};
use super::trials;
use crate::context::Job;
use crate::evidence::extra_test::{Outcome, PARTLY_SKIPPED, beside};
use crate::evidence::trials::Trials;
use crate::host::{files, secrets};
use crate::model::{Event, HiddenTest, Result, Role, RunLog, TestFile, TestRun};

/// Call this before the premise's answer is recorded.
pub fn keep(job: &Job, file: Option<TestFile>) -> Result<()> {
    let place = job.folder.hidden_test();
    file.map_or_else(|| files::remove(&place), |file| files::replace_json(&place, &file))
}

/// None if there is no such test on this machine. The logs of its runs are added to `runs`.
pub fn observe(job: &mut Job, [base, head]: [&TestRun; 2], runs: &mut Vec<RunLog>) -> Result<Option<HiddenTest>> {
    let shown = shown_earlier(job);
    let was_shown = shown.is_some();
    let examples = &job.task().evidence.counter_examples;
    if let Some(example) = examples.iter().find(|example| Some(&example.file) == shown.as_ref()) {
        return Ok(Some(HiddenTest::Adopted { path: example.file.path.clone() }));
    }
    let Some(mut file) = files::read_json::<TestFile>(&job.folder.hidden_test()).ok().flatten().or(shown) else {
        return Ok(None);
    };
    if let Some(why) = place(job, &mut file)? {
        return Ok(Some(HiddenTest::Unusable { why: why.into() }));
    }

    let outcome = trials::with(job, base, "hidden-test", |trials| {
        let outcome = on_both(trials, &file, head);
        runs.append(&mut trials.logs.runs);
        outcome
    })?;
    Ok(Some(match outcome {
        Ok(Outcome::Passes { .. }) => HiddenTest::Passed { was_shown },
        Ok(Outcome::Fails { tests, output }) => {
            let file = TestFile { content: secrets::mask(&file.content), ..file };
            HiddenTest::Failed { file, tests, output: job.without_paths(&output) }
        }
        Ok(other) => HiddenTest::Unusable { why: other.why().into() },
        Err(on_base) => HiddenTest::Unusable { why: format!("{} on the base", on_base.why()) },
    }))
}

/// The file, if it has failed on an earlier commit.
fn shown_earlier(job: &Job) -> Option<TestFile> {
    job.journal.entries().iter().rev().find_map(|entry| match &entry.event {
        Event::TestsCompared { evidence, .. } => evidence.failed_hidden_test().cloned(),
        _ => None,
    })
}

/// Finds it a path that no file has, since the builder may have chosen the same one. Says why it cannot run, if so.
fn place(job: &Job, file: &mut TestFile) -> Result<Option<&'static str>> {
    file.path = file.path.trim().trim_start_matches("./").into();
    let history = &job.task().history;
    let base = job.base()?;
    for path in [file.path.clone(), beside(&file.path)] {
        if extra_test::is_free(job, &history.head, &path)? && extra_test::is_free(job, &base, &path)? {
            file.path = path;
            return extra_test::refusal(job, file);
        }
    }
    Ok(Some("is not a new file"))
}

/// Its outcome on the head. The error is its outcome on the base, if it does not fail there.
fn on_both(trials: &mut Trials, file: &TestFile, head_run: &TestRun) -> Result<Result<Outcome, Outcome>> {
    let change = trials.change;
    let on_head =
        Attempt { what: "with the hidden test", file, author: Role::Premise, commit: change.head, without: head_run };
    let on_base =
        Attempt { what: "with the hidden test, on the base", commit: change.base, without: trials.base_run, ..on_head };

    let failed = match on_base.outcome(trials)? {
        Outcome::Fails { tests, .. } => tests,
        // It may need a name that the issue asks for, and so not even load there.
        Outcome::Broken(_) => Vec::new(),
        other => return Ok(Err(other)),
    };
    let mut outcome = on_head.outcome(trials)?;
    if matches!(outcome, Outcome::Broken(_)) && !change.test_paths().is_empty() {
        // In Go, it does not compile beside a test of the same name that the builder wrote.
        let commit = &change.with_old_tests()?;
        outcome = Attempt { commit, without: trials.base_run, ..on_head }.outcome(trials)?;
    }
    Ok(Ok(match outcome {
        Outcome::Passes { tests } if !failed.iter().all(|id| tests.contains(id)) => PARTLY_SKIPPED,
        outcome => outcome,
    }))
}
