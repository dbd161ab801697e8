//! A check may fail on the base itself: on one that was merged in, or with no commit at all, as when a date has passed.
//! No builder is paid to fix that.

use super::check::{self, Tests};
use super::{base, integrate, test_runs};
use crate::checks::audit;
use crate::context::Job;
use crate::evidence::test_run::{TestSpec, run_tests};
use crate::evidence::{judge, runners};
use crate::model::{Check, CheckRun, Place, Result, Selection, Verdict, bail, label};
use crate::render::known_failures;

/// Call this before the checks. A base that has failed one may have moved since, or pass by now.
pub fn look_again(job: &mut Job) -> Result<()> {
    // The newer base may list the failure, and its configuration already applies to the old one.
    if job.task().has_waited() && !failed_checks(job).is_empty() {
        wait_for_merge(job)?;
    }
    for (name, command) in job.project.config.checks() {
        let check = check::at_head(job, name, command, Place::Worktree);
        if should_pass_on_base(job, &check) && job.task().failure_on_base(&check).is_some() {
            run_on_base(job, &check)?;
        }
    }
    Ok(())
}

/// Makes the task wait, if a repair of the base is all that its failed checks need.
pub fn wait_if_at_fault(job: &mut Job) -> Result<()> {
    let failed = failed_checks(job);
    let Some(first) = failed.first() else { return Ok(()) };
    let mut is_at_fault = true;
    for run in &failed {
        is_at_fault &= is_inherited(job, &run.check)?;
    }
    if !is_at_fault {
        return Ok(());
    }
    wait_for_merge(job)?;

    let task = job.task();
    let base = job.base()?;
    let tests = if first.check.name == Check::TEST { test_runs::known(job, &base.tree) } else { None };
    let advice = |run| known_failures::advice(&job.project.config, &run, &Vec::from_iter(runners::to_leave_out(&run)));
    bail!(Verdict::Wait.because(format!(
        "{}, and fails on `{}` itself at {}; the task continues once that is fixed{}",
        first.describe(),
        task.claim.base,
        base.sha.short(),
        tests.and_then(advice).unwrap_or_default()
    )))
}

fn failed_checks(job: &Job) -> Vec<CheckRun> {
    job.task().round.checks.iter().filter(|run| !run.is_green()).cloned().collect()
}

fn wait_for_merge(job: &mut Job) -> Result<()> {
    if job.project.fetch_base()? != job.task().history.base && integrate::notice_base(job)? {
        bail!(Verdict::Wait.because(format!("`{}` has moved; dispatch will merge it in", job.task().claim.base)));
    }
    Ok(())
}

/// Whether the base fails this check too, and the head adds no failure of its own.
pub fn is_inherited(job: &mut Job, check: &Check) -> Result<bool> {
    if !should_pass_on_base(job, check) {
        return Ok(false);
    }
    if job.task().failure_on_base(check).is_none() && may_fail_on_base(job, check)? {
        run_on_base(job, check)?;
    }
    if job.task().failure_on_base(check).is_none() {
        return Ok(false);
    }
    if check.name != Check::TEST {
        return Ok(true);
    }

    let on_base = base::test_run(job)?;
    let on_head = test_runs::known(job, &check.commit.tree);
    Ok(on_head.is_some_and(|on_head| judge::fails_alike(&on_base, &on_base, &on_head)))
}

/// A task that started on a failing base is there to fix it.
fn should_pass_on_base(job: &Job, check: &Check) -> bool {
    let task = job.task();
    let has_passed = |run: &CheckRun| run.check.place == Place::Base && run.check.name == check.name && run.is_green();
    check.place == Place::Worktree
        && job.project.config.checks.get(&check.name) == Some(&check.command)
        && !task.claim.brief.labels.has(label::FIXES_BASE)
        && (task.history.base != task.claim.commit.sha || task.evidence.checks.iter().any(has_passed))
}

/// A quick look, at only what has failed. That may need other tests or checks to run first, so only a pass is final.
fn may_fail_on_base(job: &mut Job, check: &Check) -> Result<bool> {
    if check.name != Check::TEST {
        let Some(checkout) = base::check_out(job)? else { return Ok(false) };
        return Ok(!base::run(job, &checkout, &check.name, &check.command)?.passed());
    }

    let on_base = base::test_run(job)?;
    let Some(on_head) = test_runs::known(job, &check.commit.tree) else { return Ok(false) };
    if judge::failure(&on_base, &on_base).is_some() || !judge::names_a_failure(&on_base, &on_head) {
        return Ok(true);
    }
    let mut old = judge::failed_tests(&on_base, &on_head);
    old.retain(|id| on_base.has_test(id));
    if old.is_empty() || !runners::can_select(&on_base) {
        return Ok(!old.is_empty());
    }

    let Some(checkout) = base::check_out(job)? else { return Ok(false) };
    let log = job.log_name("base-failed-tests") + ".log";
    let spec = TestSpec { only: &Selection::Tests(old), ..TestSpec::new(on_base.reporters, &log) };
    let result = run_tests(&checkout, &job.project.config, &spec);
    Ok(judge::names_a_failure(&on_base, &audit::record_alarm(job, result)?.0))
}

/// Records what the check does on the base now.
fn run_on_base(job: &mut Job, check: &Check) -> Result<()> {
    let Some(checkout) = base::check_out(job)? else { return Ok(()) };
    base::run_checks_before(job, &checkout, &check.name)?;

    let on_base = Check { place: Place::Base, commit: checkout.commit.clone(), ..check.clone() };
    if !check::run(job, &checkout.worktree, on_base, Tests::WHOLE)?.is_green() {
        // So that no other task starts from it.
        test_runs::forget_pass(job, &check.command, &checkout.commit.tree)?;
    }
    Ok(())
}
