//! A base that was merged in may fail a check by itself. No builder is paid to fix that.

use super::{base, integrate, test_runs};
use crate::context::Job;
use crate::evidence::{judge, runners};
use crate::model::{Check, CheckRun, Place, Result, Verdict, bail, label};
use crate::render::known_failures;

/// Makes the task wait for a newer base, if that is all that its failed checks need.
pub fn wait_if_at_fault(job: &mut Job) -> Result<()> {
    let red = Vec::from_iter(job.task().round.checks.iter().filter(|run| !run.is_green()).cloned());
    let Some(first) = red.first() else { return Ok(()) };
    let mut is_at_fault = true;
    for run in &red {
        is_at_fault = is_at_fault && is_inherited(job, run)?;
    }

    // The newer base may list the failure, and its configuration already applies to the old one.
    let may_help = is_at_fault || job.task().has_waited();
    if may_help && job.project.fetch_base()? != job.task().history.base && integrate::notice_base(job)? {
        bail!(Verdict::Wait.because(format!("`{}` has moved; dispatch will merge it in", job.task().claim.base)));
    }
    if !is_at_fault {
        return Ok(());
    }

    let task = job.task();
    let base = job.commit_at(&task.history.base)?;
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

/// Whether the base fails this check too, and the head adds no failure of its own.
fn is_inherited(job: &mut Job, run: &CheckRun) -> Result<bool> {
    let task = job.task();
    let name = &run.check.name;
    let has_passed = |run: &CheckRun| run.check.place == Place::Base && run.check.name == *name && run.is_green();
    // A task that started on a failing base is there to fix it.
    let should_pass = task.history.base != task.claim.commit.sha || task.evidence.checks.iter().any(has_passed);
    if !should_pass || task.claim.brief.labels.has(label::FIXES_BASE) || run.check.place != Place::Worktree {
        return Ok(false);
    }
    if name != Check::TEST {
        return Ok(base::known_side_effects(job)?.is_some_and(|effects| effects.failed.contains(name)));
    }

    let on_base = base::test_run(job)?;
    let on_head = test_runs::known(job, &run.check.commit.tree);
    Ok(on_head.is_some_and(|on_head| judge::fails_alike(&on_base, &on_base, &on_head)))
}
