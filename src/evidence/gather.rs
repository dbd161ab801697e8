//! Gathers the test evidence for a change, in throwaway checkouts. It needs no task and writes no journal.

use std::collections::BTreeSet;
use std::time::Duration;

use super::abandoned::{self, FailedHead};
use super::as_written;
use super::change::Change;
use super::edited::{added_inside, edited};
use super::entries::Entries;
use super::hunks::Tried;
use super::lost::{self, Missing};
use super::other_suites::{self, Finder, joined};
use super::proof::{self, Proof, Question};
use super::run_logs::RunLogs;
use super::trials::Trials;
use super::{doctests, excused, failing_base, hunks, judge, known_failures, silenced, suite};
use crate::checks::Open;
use crate::context::Project;
use crate::model::{
    AsWritten, Check, Commit, Exit, FlakyTest, Grade, HunkResult, Result, Sha, TestEvidence, TestRun, Waiver,
};

pub struct Request<'a, 'p> {
    /// The merge base.
    pub base: &'a Commit,
    pub head: &'a Commit,
    /// The whole suite on each.
    pub base_run: &'a TestRun,
    pub head_run: &'a TestRun,
    pub history: History,
    pub waiver: Option<Waiver>,
    /// What the names of the logs start with.
    pub log: &'a str,
    pub open: Open<'a, 'p>,
    pub progress: &'a mut dyn FnMut(String),
}

/// What earlier runs for the same work have shown.
#[derive(Default)]
pub struct History {
    /// The run in which the new tests first failed, and its tree.
    pub failing_run: Option<(Sha, TestRun)>,
    /// The check of that run, if it is not `test`.
    pub failing_check: Option<String>,
    pub failed_heads: Vec<FailedHead>,
    pub flaky: Vec<String>,
    /// That of an earlier head.
    pub evidence: Option<TestEvidence>,
    /// The earlier heads that fixed known failures, and those tests.
    pub fixed_known_failures: Vec<(Sha, Vec<String>)>,
}

/// For two commits of which nothing is known yet.
pub fn run_and_gather(
    project: &Project,
    [base, head]: [&Commit; 2],
    waiver: Option<Waiver>,
    open: Open,
    progress: &mut dyn FnMut(String),
) -> Result<TestEvidence> {
    let config = &project.config;
    progress("running the tests on the base".into());
    let (base_run, mut flaky) = suite::set_up_and_run(&open(base.clone())?, config, None, "test-base.log")?;
    if base_run.setup_failed {
        return Err(proof::machine_fault(&base_run));
    }

    progress("running the tests with the change".into());
    let (head_run, on_head) = suite::set_up_and_run(&open(head.clone())?, config, Some(&base_run), "test-head.log")?;
    flaky.extend(on_head);

    let history = History { flaky, ..History::default() };
    let base_run = &base_run;
    let head_run = &head_run;
    gather(project, Request { base, head, base_run, head_run, history, waiver, log: "test", open, progress })
}

pub fn gather(project: &Project, request: Request) -> Result<TestEvidence> {
    let Request { base, head, base_run, head_run, history, waiver, log, open, progress } = request;
    let mut logs = RunLogs::new(log, progress);
    let whole_base = if base_run.exit != Exit::SUCCESS && head_run.exit == Exit::SUCCESS {
        Some(failing_base::complete(&project.config, base, [base_run, head_run], open, &mut logs)?)
    } else {
        None
    };
    let base_run = whole_base.as_ref().map_or(base_run, |whole| &whole.run);
    let mut suites = Vec::new();
    if judge::failure(base_run, head_run).is_none() {
        suites = Finder { project, base, base_run, open, logs: &mut logs }.find(head)?;
    }
    let lost_in_one_check = other_suites::lost_in_one([base_run, head_run], &suites);
    let base_run = &joined(base_run, suites.iter().map(|suite| &suite.base));
    let head_run = &joined(head_run, suites.iter().map(|suite| &suite.head));

    let mut evidence = judge::compare(base_run, head_run);
    let change = Change::new(project, base, head, base_run)?;
    suites.iter_mut().try_for_each(|suite| suite.note_files(&change))?;
    evidence.skipped = silenced::newly_skipped(base_run, head_run);
    evidence.changed_tests = change.split.changed_tests.clone();
    let entries = Entries::of(&project.git, &project.config, &base.sha, &head.tree)?;
    evidence.known_failures = entries.listed;
    evidence.moved_known_failures = entries.moved;
    evidence.base_is_partial = whole_base.as_ref().is_some_and(|whole| !whole.is_complete)
        || suites.iter().any(|suite| suite.base.exit != Exit::SUCCESS);
    if base_run.exit != Exit::SUCCESS && !whole_base.as_ref().is_some_and(|whole| whole.is_complete) {
        // That run may have stopped before an old one.
        evidence.skipped = change.added_tests(head_run, evidence.skipped)?;
    }
    if evidence.failure.is_some() {
        evidence.failure = other_suites::fault(&suites).or(evidence.failure);
        if head_run.exit == Exit::SUCCESS {
            evidence.lost = Missing::between(base_run, head_run).lost_ids();
        }
        return Ok(evidence);
    }

    let mut trials = Trials::new(&change, base_run, open, logs);
    trials.other_suites = &suites;
    add_trials(&mut evidence, &mut trials, head_run, history, waiver)?;
    evidence.lost.extend(lost_in_one_check);
    evidence.lost.sort();
    evidence.runs = trials.logs.runs;
    Ok(evidence)
}

/// Adds all that takes further runs, for a head that passes.
fn add_trials(
    evidence: &mut TestEvidence,
    trials: &mut Trials,
    head_run: &TestRun,
    history: History,
    waiver: Option<Waiver>,
) -> Result<()> {
    let change = trials.change;
    let base_run = trials.base_run;
    let old = change.written_tests(base_run, change.base)?;
    let new = change.written_tests(head_run, change.head)?;
    let edited = if evidence.runners.is_empty() {
        BTreeSet::new()
    } else {
        edited(judge::results(base_run, head_run).tests.keys(), &change.edits()?)
    };
    let failing_run = history.failing_run.as_ref();
    let question = Question { head_run, written: &new, edited: &edited, failing_run, is_waived: waiver.is_some() };
    let proof = proof::find(trials, &question)?;

    add_proof(evidence, &proof, waiver);
    let as_written = as_written::observe(trials, &old, &new)?;
    evidence.as_written = as_written.as_ref().map(|found| found.result.clone());
    if evidence.as_written.as_ref().is_some_and(|found| !found.is_complete()) {
        evidence.changed_tests.extend(added_inside(old.ids.iter(), &change.edits()?));
    }
    doctests::note_edits(evidence, &change.split, base_run, head_run);
    let newly_left_out = known_failures::added_by(trials, &proof, evidence)?;
    evidence.skipped.extend(newly_left_out);
    let tried = try_hunks(trials, evidence, head_run, &proof, history.evidence.as_ref())?;
    evidence.hunks = tried.hunks;
    let flaky_ids = history.flaky.iter().chain(&proof.flaky).chain(&tried.flaky);
    evidence.flaky = flaky([base_run, head_run], &edited, flaky_ids);

    let missing = lost::find(trials, head_run, &proof, &old, &as_written.unwrap_or_default())?;
    // The tests of a check that is no part of the head's run would all seem to be missing.
    let is_comparable = history.failing_check.is_none_or(|check| trials.includes(&check));
    let failing_run = if is_comparable { failing_run } else { None };
    evidence.abandoned = abandoned::find(trials, head_run, &proof, failing_run, &history.failed_heads)?;
    add_missing(evidence, base_run, missing);
    evidence.abandoned = evidence.abandoned.iter().filter(|id| !evidence.leaves_out(id)).cloned().collect();
    evidence.abandoned.extend(known_failures::broken_again(trials, &history.fixed_known_failures, evidence)?);
    evidence.abandoned.sort();
    evidence.lost.extend(known_failures::broken_by(trials, &proof)?);
    Ok(())
}

fn add_proof(evidence: &mut TestEvidence, proof: &Proof, waiver: Option<Waiver>) {
    evidence.grade = proof.grade;
    evidence.fixed = proof.fixed.clone();
    let fails_in_setup = proof.grade == Grade::ExitCode && proof.run.setup_failed;
    evidence.check = if fails_in_setup { Some(Check::SETUP.into()) } else { proof.check.clone() };
    evidence.output = proof.output.clone();
    if proof.grade == Grade::None && waiver.is_some() {
        evidence.grade = Grade::Waived;
        evidence.waiver = waiver;
    }
}

/// One that fails on the base is abandoned, not lost.
fn add_missing(evidence: &mut TestEvidence, base_run: &TestRun, missing: Missing) {
    if let Some(AsWritten { not_run, .. }) = &mut evidence.as_written {
        *not_run = not_run.saturating_sub(missing.replayed.len());
    }
    evidence.replayed = missing.replayed.len();

    let failed_on_base = judge::failed_tests(base_run, base_run);
    let (dropped, lost): (Vec<_>, _) =
        missing.lost_ids().into_iter().partition(|id| failed_on_base.binary_search(id).is_ok());
    evidence.lost = lost;
    evidence.abandoned.extend(dropped);
    evidence.abandoned.sort();
    evidence.abandoned.dedup();
}

fn flaky<'a>(
    [base_run, head_run]: [&TestRun; 2],
    edited: &BTreeSet<String>,
    ids: impl Iterator<Item = &'a String>,
) -> Vec<FlakyTest> {
    // The runs may lack the tests of another check.
    let is_new = |id: &String| head_run.has_test(id) && !base_run.has_test(id);
    let describe = |id: &String| FlakyTest { id: id.clone(), is_new_or_edited: is_new(id) || edited.contains(id) };
    BTreeSet::from_iter(ids).into_iter().map(describe).collect()
}

fn try_hunks(
    trials: &mut Trials,
    evidence: &mut TestEvidence,
    head_run: &TestRun,
    proof: &Proof,
    earlier: Option<&TestEvidence>,
) -> Result<Tried> {
    let change = trials.change;
    let all = hunks::find(change)?;
    let time = change.project.config.hunk_time();
    let is_worthwhile = evidence.grade != Grade::None && !all.is_empty();
    evidence.hunks_need_sandbox = is_worthwhile && time.is_none();
    let time = if is_worthwhile { time.map_or(Duration::ZERO, |time| time.0) } else { Duration::ZERO };

    let earlier = earlier.filter(|earlier| earlier.change.as_ref() == Some(&change.digest));
    let earlier = earlier.map_or(&[][..], |earlier| &earlier.hunks);
    let mut tried = hunks::try_all(trials, &all, head_run, proof, time, earlier)?;
    excused::mark(change, &mut tried.hunks)?;
    if tried.hunks.iter().any(|hunk| hunk.result != HunkResult::NotTried) {
        evidence.change = Some(change.digest.clone());
    }
    Ok(tried)
}
