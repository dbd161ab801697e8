use super::{base, checks, commit, counter_example, hidden_test, scope, still_failing, test_runs, undone};
use crate::checks::{Checkout, audit};
use crate::context::Job;
use crate::evidence::gather::{History, Request, gather};
use crate::model::{
    Check, Entry, Event, Exit, Grade, Result, Sha, Stage, Step, StepResult, TestEvidence, TestProof, Verdict, Waiver,
};
use crate::render::evidence::headline;
use crate::rules::gate::{self, Objection, evidence as rules};

pub fn run(job: &mut Job) -> Result<StepResult> {
    commit::leftovers(job)?;
    let config = &job.project.config;
    if !gate::has_result(job.task(), config, Step::Checks) {
        checks::configured(job, false)?;
    }
    scope::record(job)?;
    record(job)?;
    if has_nothing_left_to_fix(job)? {
        let fact = format!(
            "The checks now pass on `{}` without this change, and no test needs it. If that settles the issue, close it.",
            job.task().claim.base
        );
        return Ok(Verdict::Block.because(gate::waiver::ask(job.task(), &fact)));
    }
    let objections = rules::objections(job.task(), config);
    // For a script that has no review.
    if objections.is_empty() && rules::current(job.task(), config).is_some() {
        super::example::record(job)?;
    }
    Ok(match rules::current(job.task(), config) {
        None => Verdict::Pass.because("not gathered, since this commit cannot pass anyway"),
        Some(tests) if objections.is_empty() => Verdict::Pass.because(headline(tests)),
        Some(_) => Verdict::Fix.because(objections.join("; ")),
    })
}

/// Whether the work rests only on a failure of the base, which somebody else has repaired since.
fn has_nothing_left_to_fix(job: &mut Job) -> Result<bool> {
    let task = job.task();
    let config = &job.project.config;
    let is_waived = rules::current(task, config).is_some_and(|tests| tests.grade == Grade::Waived);
    if !is_waived
        || rules::waiver(task, config) != Some(Waiver::FixesBase)
        || task.history.base == task.claim.commit.sha
    {
        return Ok(false);
    }
    Ok(base::test_run(job)?.exit == Exit::SUCCESS && base::side_effects(job)?.failed.is_empty())
}

fn history(job: &Job) -> History {
    let evidence = &job.task().evidence;
    let tree = match &evidence.test {
        Some(TestProof::Red { run, .. }) => Some(&run.check.commit.tree),
        Some(TestProof::WithFix { tree }) => Some(tree),
        _ => None,
    };
    let failing_check = match &evidence.test {
        Some(TestProof::Red { run, .. }) if run.check.name != Check::TEST => Some(run.check.name.clone()),
        _ => None,
    };
    History {
        failing_check,
        failing_run: tree.and_then(|tree| Some((tree.clone(), test_runs::failing(job, tree)?))),
        failed_heads: still_failing::on_earlier_heads(job),
        flaky: evidence.flaky.iter().cloned().collect(),
        evidence: evidence.tests.as_ref().map(|(_, tests)| tests.clone()),
        fixed_known_failures: job.journal.entries().iter().filter_map(fixed_known_failures).collect(),
    }
}

fn fixed_known_failures(entry: &Entry) -> Option<(Sha, Vec<String>)> {
    let Event::TestsCompared { commit, evidence, .. } = &entry.event else { return None };
    evidence.fixes_known_failure().then(|| (commit.clone(), evidence.fixed_known_failures()))
}

/// Makes sure that the head's evidence is on record, once its checks have passed.
pub fn record(job: &mut Job) -> Result<()> {
    let project = job.project;
    let task = job.task();
    let has = |step| gate::has_result(task, &project.config, step);
    let objection = gate::objection(task, &project.config, Stage::Verify);
    if has(Step::Evidence)
        || !has(Step::Checks)
        || matches!(objection, Some(Objection::Red(_) | Objection::Question(_)))
    {
        return Ok(());
    }
    let base = job.base()?;
    let head = task.history.head.clone();
    let base_run = base::test_run(job)?;
    let (required, dropped): (Vec<_>, Vec<_>) =
        counter_example::unsatisfied(job, &base_run)?.into_iter().partition(|example| !example.may_be_dropped);
    if let Some(example) = required.first() {
        let path = &example.file.path;
        let failure = Some(format!("the reviewer's test {path} is missing, or does not pass as it was written"));
        let evidence = Box::new(TestEvidence { failure, ..TestEvidence::default() });
        return job.record(Event::TestsCompared { commit: head.sha, evidence, runs: Vec::new() });
    }
    let head_run = test_runs::of_head(job, &base_run)?;
    let request = Request {
        base: &base,
        head: &head,
        head_run: &head_run,
        base_run: &base_run,
        history: history(job),
        waiver: rules::waiver(job.task(), &project.config),
        log: &job.log_name("evidence"),
        open: &|commit| Checkout::prepared(job, commit),
        progress: &mut drop,
    };
    let result = gather(project, request);
    let mut evidence = audit::record_alarm(job, result)?;
    evidence.output = job.without_paths(&evidence.output);
    if let Some(error) = evidence.as_written.as_mut().and_then(|found| found.error.as_mut()) {
        *error = job.without_paths(error);
    }
    evidence.dropped_counter_examples = dropped.into_iter().map(|example| example.file.path).collect();
    evidence.undone = undone::observe(job, &base_run, &evidence)?;
    let mut runs = std::mem::take(&mut evidence.runs);
    // Other work goes back to the builder anyway, and a failure would only give the test away.
    if evidence.failure.is_none() && evidence.grade != Grade::None {
        evidence.hidden_test = hidden_test::observe(job, [&base_run, &head_run], &mut runs)?;
    }
    job.record(Event::TestsCompared { commit: head.sha, evidence: Box::new(evidence), runs })
}
