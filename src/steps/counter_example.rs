//! Runs the tests that a reviewer attaches to its findings, and holds the builder to those that failed.

use super::{base, scope, test_runs, trials};
use crate::context::Job;
use crate::evidence::counter_example::{failures, has_run, is_satisfied, refusal};
use crate::evidence::split::TestFiles;
use crate::evidence::trials::{Trial, Trials};
use crate::model::{
    Commit, CounterExample, Event, Origin, Reproduction, Result, Selection, Sha, TestFile, TestRun, Version,
};
use crate::render::commits::Purpose;
use crate::rules::gate;

/// Each can cost two runs of the suite.
const MOST_PER_REVIEW: usize = 5;

/// Runs each test of the head's review that has no result yet.
pub fn try_all(job: &mut Job) -> Result<()> {
    let findings = gate::review(job.task()).map(|review| review.findings.clone()).unwrap_or_default();
    let with_test = findings.iter().enumerate().filter_map(|(at, finding)| Some((at, finding, finding.test.as_ref()?)));
    for (count, (position, finding, file)) in with_test.enumerate() {
        if finding.reproduction.is_none() {
            let tried = if count < MOST_PER_REVIEW { confirm(job, file)? } else { Err("was one too many to run") };
            let result = tried.unwrap_or_else(|why| Reproduction::NotReproduced { why: why.into() });
            job.record(Event::FindingTested { finding: position, result })?;
        }
    }
    Ok(())
}

/// The error completes a sentence that starts "the reviewer's test".
fn confirm(job: &mut Job, file: &TestFile) -> Result<Result<Reproduction, &'static str>> {
    let project = job.project;
    let head = job.task().head().clone();
    if let Some(why) = refusal(file, &TestFiles::new(&project.config.evidence.tests)?) {
        return Ok(Err(why));
    }
    let tree = head_with(job, &[file])?;
    let changes = project.git.changes(&head, &tree)?;
    let is_taken = job.task().evidence.counter_examples.iter().any(|example| example.file.path == file.path);
    if is_taken || !matches!(&changes[..], [change] if change.created) {
        return Ok(Err("is not a new file"));
    } else if !scope::faults(job, &changes)?.is_empty() {
        return Ok(Err("is at a protected path, or holds a secret"));
    }
    let base = base::test_run(job)?;
    let before = test_runs::of_head(job, &base)?;
    let commit = Commit { sha: head, tree };
    let (first, second) = trials::with(job, &base, "reviewers-test", |trials| {
        let (first, only) = run_file(trials, &commit, file, &|run| has_run(&base, &before, run))?;
        if failures(&base, &before, &first).is_err() {
            return Ok((first.clone(), first));
        }
        Ok((first, trials.run(Trial::new("with the reviewer's test, again", &commit, &only))?))
    })?;
    let mut tests = match failures(&base, &before, &first) {
        Ok(tests) => tests,
        Err(why) => return Ok(Err(why)),
    };
    let second = failures(&base, &before, &second);
    let has_names = !tests.is_empty();
    tests.retain(|id| second.as_ref().is_ok_and(|again| again.contains(id)));
    if second.is_err() || has_names && tests.is_empty() {
        return Ok(Err("failed only once"));
    }
    Ok(Ok(Reproduction::Confirmed { tests, output: first.excerpt }))
}

/// Runs the file alone, and the whole suite unless that `is_enough`. Also returns which it was.
fn run_file(
    trials: &mut Trials,
    commit: &Commit,
    file: &TestFile,
    is_enough: &dyn Fn(&TestRun) -> bool,
) -> Result<(TestRun, Selection)> {
    const WHAT: &str = "with the reviewer's test";
    if trials.can_select {
        let only = Selection::Files(vec![file.path.clone()]);
        let run = trials.run(Trial::new(WHAT, commit, &only))?;
        if is_enough(&run) {
            return Ok((run, only));
        }
    }
    Ok((trials.run(Trial::new(WHAT, commit, &Selection::All))?, Selection::All))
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

/// The confirmed tests that the head lacks or does not pass. A formatter may rewrite such a file, so one that was
/// edited is also run as the reviewer wrote it.
pub fn unsatisfied(job: &mut Job, base: &TestRun) -> Result<Vec<CounterExample>> {
    let head = job.task().head().clone();
    let mut unsatisfied = Vec::new();
    for example in job.task().evidence.counter_examples.clone() {
        let text = job.project.git.read_texts(&head, &[&example.file.path])?.remove(0);
        let mut passes = text.is_some() && is_satisfied(&example.tests, base, &test_runs::of_head(job, base)?);
        if passes && text.as_ref() != Some(&example.file.content) {
            let commit = Commit { sha: head.clone(), tree: head_with(job, &[&example.file])? };
            let satisfies = |run: &TestRun| is_satisfied(&example.tests, base, run);
            let run = |trials: &mut Trials| run_file(trials, &commit, &example.file, &satisfies);
            passes = satisfies(&trials::with(job, base, "reviewers-test", run)?.0);
        }
        if !passes {
            unsatisfied.push(example);
        }
    }
    Ok(unsatisfied)
}
