use super::red_run::{self, Failure};
use crate::context::Job;
use crate::evidence::changed_files::changed_files;
use crate::evidence::split::split;
use crate::model::{
    Change, Check, Commit, Context, Event, Origin, Result, Role, Span, StepResult, TestProof, Verdict, Waiver,
};
use crate::render::comments;
use crate::render::commits::Purpose;
use crate::rules::diff::side_effects::lists_dependencies;
use crate::rules::diff::weakened_tests;
use crate::rules::gate::{self, waiver};
use crate::steps::ask::ask;
use crate::steps::setup;

const TRIES: usize = 2;

pub fn run(job: &mut Job) -> Result<StepResult> {
    if job.task().delivery.published.is_some() {
        return Ok(Verdict::Pass.because("not needed again, since the work is already published"));
    }
    loop {
        if let Some(TestProof::Red { run, .. }) = &job.task().evidence.test {
            let commit = run.check.commit.sha.short();
            return Ok(Verdict::Pass.because(format!("{} at {commit}, as it should", run.describe())));
        }
        if let Some(TestProof::Rewritten { commit }) = &job.task().evidence.test {
            return Ok(
                Verdict::Pass.because(format!("the test failed at {}, before the base was rewritten", commit.short()))
            );
        }
        if let Some(TestProof::WithFix { .. }) = &job.task().evidence.test {
            return Ok(Verdict::Pass.because("the test came with its fix, and fails on the base's code, as it should"));
        }
        if let Some((proof, reason)) = reason_to_skip(job) {
            job.record(Event::TestJudged(proof))?;
            return Ok(Verdict::Pass.because(reason));
        }
        let turn = &job.task().round;
        if let Some(why) = turn.refused_tests.get(TRIES - 1) {
            let why = why.trim_end_matches('.');
            let fact =
                format!("The agent tried twice to write a failing test, but {why}.{}", gate::refusals(job.task()));
            return Ok(Verdict::Block.because(waiver::ask(job.task(), &fact)));
        }
        if turn.test_work.is_none() {
            let rejected = turn.refused_tests.last().cloned();
            set_earlier_work_aside(job)?;
            ask(job, Role::Test, rejected)?;
        }
        if let Some(question) = job.task().round.test_work.as_ref().and_then(|work| work.question.as_ref()) {
            return Ok(comments::agent_asks(Role::Test, &format!("{question}{}", gate::refusals(job.task()))));
        }
        let proof = prove(job)?;
        job.record(Event::TestJudged(proof))?;
    }
}

fn reason_to_skip(job: &Job) -> Option<(TestProof, String)> {
    let task = job.task();
    // Whether the diff is only documentation is judged on the finished work.
    if let Some(waiver) = waiver::of(task, &job.project.config).filter(|waiver| *waiver != Waiver::Documentation) {
        return Some((TestProof::Waived { waiver }, format!("waived, because {waiver}")));
    }
    waiver::is_untestable(task)
        .then(|| (TestProof::Untestable, "the agent says that no test can cover this change".into()))
}

/// The commit that the builder started from, or the base if a newer one has been merged in since.
fn before_builder(job: &Job) -> Result<Option<Commit>> {
    let git = &job.project.git;
    let history = &job.task().history;
    match &history.before_builder {
        Some(start) if start.sha != history.base && !git.is_ancestor(&history.base, &start.sha)? => {
            git.commit_at(&history.base).map(Some)
        }
        start => Ok(start.clone()),
    }
}

/// A test cannot be seen to fail on top of the work that makes it pass.
fn set_earlier_work_aside(job: &mut Job) -> Result<()> {
    let task = job.task();
    let refused_earlier =
        matches!(task.evidence.test, Some(TestProof::Refused { .. })) && task.round.refused_tests.is_empty();
    let start = before_builder(job)?.filter(|start| start.sha != *task.head());
    if !(task.builder.implemented || refused_earlier) || task.builder.open_call.is_some() {
        return Ok(());
    }
    let Some(commit) = start else {
        return Ok(());
    };
    let aside = format!("{}-aside", job.reference());
    if let Some(earlier) = &task.history.set_aside {
        job.project.git.run(&["update-ref", &format!("{aside}-{}", earlier.short()), earlier.as_str()])?;
    }
    job.project.git.run(&["update-ref", &aside, task.head().as_str()])?;
    job.worktree.restore(&commit)?;
    job.record(Event::Committed { commit, origin: Origin::SetAside })
}

/// Runs the tests to see the new one fail. This works wherever a language keeps its tests.
fn prove(job: &mut Job) -> Result<TestProof> {
    job.squash(Purpose::Test)?;
    let start = before_builder(job)?.context("the builder has not been called")?;
    let changes = job.project.git.changes(&start.tree, &job.task().history.head.tree)?;
    if let Some(why) = crate::steps::scope::faults(job, &changes)?.pop() {
        return Ok(TestProof::Refused { why });
    }

    // Taking away a skip, or a line of a snapshot, makes a test too.
    let has_test = !changes.is_empty();
    let failure = if has_test { red_run::find(job)? } else { red_run::of_known_failures(job)? };
    // Setup may compile the tests. If the dependencies have changed, it is likelier to fail for those.
    let edits_dependencies = changes.iter().any(|change| lists_dependencies(&change.path));
    Ok(match failure {
        Some(Failure::Check(run)) if run.check.name == Check::SETUP && edits_dependencies => {
            TestProof::Refused { why: setup::describe(job, &run) }
        }
        Some(Failure::Check(run)) => TestProof::Red { run, spans: lines_of_test(job, &start, &changes)? },
        Some(Failure::WithoutFix(tree)) => {
            job.reword(Purpose::Change(None))?;
            TestProof::WithFix { tree }
        }
        None if has_test => {
            let why =
                "the tests passed with the new test in place: either it does not run, or it does not reproduce the bug";
            TestProof::Refused { why: why.into() }
        }
        None => TestProof::Refused { why: "no test was written".into() },
    })
}

/// A stub beside the test is there to be replaced. If no line is known to be a test's, any may be.
fn lines_of_test(job: &Job, start: &Commit, changes: &[Change]) -> Result<Vec<Span>> {
    let added = weakened_tests::spans(changes);
    let split = split(changed_files(job.project, &start.tree, &job.task().history.head.tree, None)?);
    let of_tests = Vec::from_iter(added.iter().flat_map(|span| split.tests_within(span)));
    Ok(if of_tests.is_empty() { added } else { of_tests })
}
