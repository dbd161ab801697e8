//! Runs the tests that a reviewer attaches to its findings, and holds the builder to those that failed.

use super::extra_test::{self, Attempt};
use super::{base, test_runs, trials};
use crate::context::Job;
use crate::evidence::extra_test::{Outcome, differs_only_in_imports, has_moved, is_satisfied};
use crate::evidence::judge;
use crate::evidence::trials::Trials;
use crate::model::{
    CounterExample, Event, HiddenTest, Origin, Reproduction, Result, Role, Selection, Sha, TestFile, TestRun, Version,
};
use crate::render::commits::Purpose;
use crate::rules::gate;

/// Each can cost two runs of the suite.
const MOST_PER_REVIEW: usize = 5;
const WHAT: &str = "with the reviewer's test";
const LOG: &str = "reviewers-test";

/// Runs each test of the head's review that has no result yet.
pub fn try_all(job: &mut Job) -> Result<()> {
    let findings = gate::review(job.task()).map(|review| review.findings.clone()).unwrap_or_default();
    let with_test = findings.iter().enumerate().filter_map(|(at, finding)| Some((at, finding, finding.test.as_ref()?)));
    for (count, (position, finding, file)) in with_test.enumerate() {
        if finding.reproduction.is_none() {
            let outcome =
                if count < MOST_PER_REVIEW { on_head(job, file)? } else { Outcome::Unknown("was one too many to run") };
            let result = match outcome {
                Outcome::Fails { tests, output } => Reproduction::Confirmed { tests, output },
                other => Reproduction::NotReproduced { why: other.why().into() },
            };
            job.record(Event::FindingTested { finding: position, result })?;
        }
    }
    Ok(())
}

fn on_head(job: &mut Job, file: &TestFile) -> Result<Outcome> {
    let head = job.task().history.head.clone();
    if let Some(why) = extra_test::refusal(job, file)? {
        return Ok(Outcome::Unknown(why));
    }
    let is_taken = job.task().evidence.counter_examples.iter().any(|example| example.file.path == file.path);
    let changes = job.project.git.differences(&head.sha, &head_with(job, &[file])?)?;
    if is_taken || !matches!(&changes[..], [change] if change.old.is_absent()) {
        return Ok(Outcome::Unknown("is not a new file"));
    }

    if let Some(outcome) = as_hidden_test(job, file) {
        return Ok(outcome);
    }

    let base = base::test_run(job)?;
    let attempt =
        Attempt { what: WHAT, file, author: Role::Review, commit: &head, without: &test_runs::of_head(job, &base)? };
    trials::with(job, &base, LOG, |trials| attempt.outcome(trials))
}

/// The hidden test has failed twice on the head already.
fn as_hidden_test(job: &Job, wanted: &TestFile) -> Option<Outcome> {
    match gate::evidence::current(job.task(), &job.project.config)?.hidden_test.clone()? {
        HiddenTest::Failed { file, tests, output } if file == *wanted => Some(Outcome::Fails { tests, output }),
        _ => None,
    }
}

fn head_with(job: &Job, files: &[&TestFile]) -> Result<Sha> {
    let mut edits = Vec::new();
    for TestFile { path, content } in files {
        let mode = if content.starts_with("#!") { "100755" } else { "100644" }.into();
        edits.push((path.as_str(), Version { mode, object: job.project.git.store(content.as_bytes())? }));
    }
    job.project.git.edit_tree(&job.task().history.head.tree, &edits)
}

/// Runs before the builder's turn. Any earlier, the head would no longer be the commit that was reviewed.
pub fn commit(job: &mut Job) -> Result<()> {
    let new = job.task().evidence.counter_examples.iter().filter(|example| !example.is_committed);
    let tree = head_with(job, &new.map(|example| &example.file).collect::<Vec<_>>())?;
    if job.commit_tree(&tree, Origin::Reviewer, Purpose::CounterExample)? {
        job.worktree.restore(&job.task().history.head)?;
    }
    Ok(())
}

/// The confirmed tests that the head lacks or does not pass.
pub fn unsatisfied(job: &mut Job, base: &TestRun) -> Result<Vec<CounterExample>> {
    let mut unsatisfied = Vec::new();
    for example in job.task().evidence.counter_examples.clone() {
        if !holds(job, base, &example)? {
            unsatisfied.push(example);
        }
    }
    Ok(unsatisfied)
}

/// The builder may reformat the test, or move it to another file. It then also has to pass as the reviewer wrote it,
/// unless it has only followed code that was moved.
fn holds(job: &mut Job, base: &TestRun, example: &CounterExample) -> Result<bool> {
    let CounterExample { file, tests, .. } = example;
    let git = &job.project.git;
    let head = job.task().history.head.clone();
    let head_run = test_runs::of_head(job, base)?;
    let text = git.read_texts(&head.sha, &[&file.path])?.remove(0);
    let mut has_other_imports = false;
    if let Some(text) = text
        && is_satisfied(tests, base, &head_run)
    {
        if text == file.content {
            return Ok(true);
        }
        has_other_imports = differs_only_in_imports(file, &text);
    } else {
        let changes = job.changes()?;
        let elsewhere = changes.iter().filter(|change| change.path != file.path);
        let added: Vec<&str> = elsewhere.flat_map(|change| change.added()).map(str::trim).collect();
        if !has_moved(file, tests, base, &head_run, &added) {
            return Ok(false);
        }
    }

    let attempt = Attempt { what: WHAT, file, author: Role::Review, commit: &head, without: &head_run };
    let passes = |trials: &mut Trials, only: &Selection| -> Result<bool> {
        Ok(attempt.run(trials, only)?.is_some_and(|run| is_satisfied(tests, base, &run)))
    };
    trials::with(job, base, LOG, |trials| {
        let only = attempt.selection(trials);
        if passes(trials, &only)? || only != Selection::All && passes(trials, &Selection::All)? {
            return Ok(true);
        }
        Ok(has_other_imports && attempt.run(trials, &only)?.is_some_and(|run| judge::load_error(&run).is_some()))
    })
}
