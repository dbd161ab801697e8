//! Checks a pull request that waits for a person against a base that has moved. A pass changes nothing on the forge.

use super::{Observer, tell};
use crate::checks::{Checkout, audit};
use crate::context::Job;
use crate::evidence::merged::{self, Request};
use crate::model::{Event, Halt, Incoming, MergedResult, Result, Sha, Verdict};
use crate::steps;

/// If the merged result fails or conflicts, the task is back at work afterwards.
pub fn run(job: &mut Job, observer: &mut dyn Observer) -> Result<()> {
    let base = job.project.fetch_base()?;
    // The plan's idea of the base was older than the task's.
    if base == job.task().history.base {
        return Ok(());
    }
    job.project.learn_secrets()?;
    job.project.write_tick_files(&job.folder)?;
    let number = job.task().id();
    let branch = &job.task().claim.base;
    observer.notice(&format!("`{branch}` has moved, so #{number} is checked with it merged in"));
    let result = check(job, &base);
    if result.as_ref().is_err_and(Halt::is_interrupt) {
        // Or what a person changes before the next tick would be blamed on the check.
        let _ = audit::overdue(job);
    }
    let result = match result.map_err(steps::result_for) {
        Ok(result) => result,
        // It runs again once a person has resumed the lane.
        Err(Ok(_)) if job.project.store.lane_state()?.stop.is_some() => return Ok(()),
        Err(Ok(stop)) if stop.verdict != Verdict::Pause => Some(MergedResult::Unknown(stop.reason)),
        Err(stop) => return Err(stop?.into()),
    };
    let needs_work = matches!(result, None | Some(MergedResult::Failed(_)));
    let unknown = |why: &str| Event::BaseChecked { base: base.clone(), result: MergedResult::Unknown(why.into()) };
    job.record(match result {
        _ if needs_work && job.project.lane.snapshot(job)?.issue_is_closed() => {
            unknown("the merged result fails or conflicts, but its issue is closed, so dispatch leaves it")
        }
        None if job.task().round.stale == Some((job.task().head().clone(), Incoming::Base)) => unknown("they conflict"),
        None => Event::Noticed { incoming: Incoming::Base },
        Some(result) => Event::BaseChecked { base: base.clone(), result },
    })?;
    tell(job, observer);
    Ok(())
}

fn check(job: &mut Job, base: &Sha) -> Result<Option<MergedResult>> {
    audit::overdue(job)?;
    let task = job.task();
    let project = job.project;
    // A recovered task's base may be older than what its branch holds.
    if project.git.is_ancestor(base, task.head())? {
        return Ok(Some(MergedResult::Passed));
    }
    let open = |commit| {
        let mut checkout = Checkout::clean(job, commit)?;
        checkout.leased = Some(task.id());
        Ok(checkout)
    };
    let base = project.git.commit_at(base)?;
    let log = job.log_name("merged");
    let head = &task.history.head;
    let head_run = steps::test_runs::known(job, &head.tree);
    let branch = &task.claim.base;
    let fixed = &task.evidence.tests.as_ref().map(|(_, tests)| tests.fixed_known_failures()).unwrap_or_default();
    let request = Request { head, head_run: head_run.as_ref(), fixed, base: &base, branch, log: &log, open: &open };
    let mut flaky = Vec::new();
    let result = merged::check(project, &request, &mut flaky);
    let result = audit::record_alarm(job, result)?;
    steps::test_runs::record_flaky(job, flaky)?;
    Ok(result)
}
