use super::check_changes::{self, PASSES};
use super::{base, check, clean, commit, left_out, red_base};
use crate::context::Job;
use crate::model::{Check, CheckRun, Difference, Place, Result, Step, StepResult, Verdict, bail};
use crate::rules::gate;

pub fn configured(job: &mut Job, keep_going: bool) -> Result<StepResult> {
    red_base::look_again(job)?;
    let result = run_all(job, &job.project.config.checks(), keep_going)?;
    red_base::wait_if_at_fault(job)?;
    left_out::record(job)?;
    let task = job.task();
    if gate::has_result(task, &job.project.config, Step::Checks) && task.round.checks.iter().all(CheckRun::is_green) {
        base::remember_passing_tree(job, &task.history.head.tree)?;
    }

    // A failed check sends the work back anyway. Otherwise this does, before a review is paid for.
    let task = job.task();
    let all_pass = result.verdict == Verdict::Pass && task.round.checks.iter().all(CheckRun::is_green);
    match gate::left_out::objection(task) {
        Some(objection) if all_pass => Ok(Verdict::Fix.because(objection)),
        _ => Ok(result),
    }
}

/// `dispatch step check NAME -- COMMAND…`
pub fn extra(job: &mut Job, name: &str, command: &[String], keep_going: bool) -> Result<StepResult> {
    if name == Check::SETUP
        || job.project.config.checks.keys().any(|configured| crate::model::same_name(configured, name))
    {
        bail!("`step check` cannot replace the configured check `{name}`; give it another name");
    }
    run_all(job, &[(name, &shlex::try_join(command.iter().map(String::as_str))?)], keep_going)
}

/// Evidence belongs to one tree, so when the checks change files those are committed, and the checks start again.
fn run_all(job: &mut Job, checks: &[(&str, &str)], keep_going: bool) -> Result<StepResult> {
    commit::leftovers(job)?;
    let first = job.task().head().clone();
    for _ in 0..PASSES {
        let outdated: Vec<Check> =
            gate::outdated_checks(job.task(), &job.project.config).into_iter().cloned().collect();
        let outdated =
            outdated.iter().map(|check| (&*check.name, &*check.command)).filter(|check| !checks.contains(check));
        let all = Vec::from_iter(checks.iter().copied().chain(outdated));

        let red = run_each(job, &all, keep_going)?;
        match check_changes::wanted(job, &all, &red)? {
            Some(tree) => commit::changes_of_checks(job, &tree)?,
            None => return Ok(result(checks, &red, keep_going)),
        }
    }
    let changes = job.project.git.differences(&first, job.task().head())?;
    Ok(Verdict::Block.because(never_settles(&changes, job.project.config.workspace.setup.is_some())))
}

/// Returns the runs that failed.
fn run_each(job: &mut Job, checks: &[(&str, &str)], keep_going: bool) -> Result<Vec<CheckRun>> {
    let mut red = Vec::new();
    for (name, command) in checks {
        let run = clean::check(job, name, command, Place::Worktree)?;
        if run.check.name == Check::SETUP {
            return Ok(vec![run]);
        }
        if run.log.is_some() && clean::is_for_checks(job)? && commit::tree_after_checks(job)?.is_none() {
            check::remember(job, &run, command)?;
        }
        if !run.is_green() {
            red.push(run);
        }
        if !red.is_empty() && !keep_going {
            break;
        }
    }
    Ok(red)
}

/// Ignoring helps only with a file that the commit did not have.
fn never_settles(changes: &[Difference], has_setup: bool) -> String {
    let names = |is_new: bool| {
        let chosen = changes.iter().filter(|change| change.old.is_absent() == is_new);
        chosen.take(10).map(|change| change.path.as_str()).collect::<Vec<_>>().join(", ")
    };
    let new = names(true);
    let tracked = names(false);

    let who = if has_setup { "`workspace.setup` or a check" } else { "A check" };
    let mut text = format!("{who} changes files every time it runs, so no commit can be checked.");
    if !new.is_empty() {
        text += &format!(" It made {new}. Should the agent delete those, and add a pattern for them to `.gitignore`?");
    }
    if !tracked.is_empty() {
        text += &format!(
            " It rewrote {tracked}, which git tracks, so `.gitignore` alone does not help. Should the agent make the \
             command write the same each time, or have it write to an ignored file instead?"
        );
    }
    text
}

fn result(checks: &[(&str, &str)], red: &[CheckRun], keep_going: bool) -> StepResult {
    if red.is_empty() {
        let names: Vec<&str> = checks.iter().map(|(name, _)| *name).collect();
        return Verdict::Pass.because(format!("passed: {}", names.join(", ")));
    }
    let reason = red.iter().map(CheckRun::describe).collect::<Vec<_>>().join("; ");
    if keep_going { Verdict::Pass.because(format!("failed: {reason}")) } else { Verdict::Fix.because(reason) }
}
