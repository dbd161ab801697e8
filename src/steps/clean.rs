//! A verdict is about a commit. So checks and read-only agents run in a clean checkout: one that is made from the commit
//! and `workspace.setup`, and in which no builder, no read-only agent and no other commit has left anything.

use super::check::Tests;
use super::{base, check, setup, test_runs};
use crate::checks::base_copy::{self, Installed, Setup};
use crate::checks::{CheckSpec, Checkout, audit};
use crate::context::Job;
use crate::evidence::other_checks;
use crate::evidence::test_run::{TestSpec, first_reporters, run_tests};
use crate::host::files;
use crate::model::{Check, CheckRun, Commit, Digest, Place, Result, Selection};

/// Its lines are the tree whose checks have the checkout to themselves, and a digest of each that has run there.
/// Any other use makes the checkout again, without it.
const FOR_CHECKS: &str = "for-checks";

/// Runs a check on the head, or reuses its result. If setup fails, that is the result.
pub fn check(job: &mut Job, name: &str, command: &str, place: Place) -> Result<CheckRun> {
    let check = check::at_head(job, name, command, place);
    if let Some(run) = check::remembered(job, &check)? {
        return Ok(run);
    }

    run(job, check, &Selection::All)
}

/// Runs a check on the head, whatever is known of it.
pub fn run(job: &mut Job, check: Check, only: &Selection) -> Result<CheckRun> {
    let place = check.place;
    // These may need the checkout for the base, so they come first.
    if matches!(place, Place::TestCommit | Place::Worktree | Place::CleanCheckout) {
        base::side_effects(job)?;
    }
    let base = check::base_run(job, &check)?;
    if let Some(failed) = for_checks(job, place)? {
        return Ok(failed);
    }
    catch_up(job, &check)?;

    let command = check.command.clone();
    let run = check::run(job, &job.clean_checkout(), check, Tests { base: base.as_ref(), only })?;
    if *only == Selection::All {
        note_run(job, &command)?;
    }
    Ok(run)
}

/// An earlier check whose result was reused has not built here what this one may need.
fn catch_up(job: &mut Job, check: &Check) -> Result<()> {
    // A test's commit gets no verdict, so `test` only has to build.
    let only = if check.place == Place::TestCommit { Selection::Files(Vec::new()) } else { Selection::All };
    for (name, command) in job.project.config.checks_before(&check.name) {
        if !has_run(job, command)? && !test_runs::leaves_nothing(job, command, &check.commit.tree) {
            run_again(job, &check.commit, name, command, &only)?;
            note_run(job, command)?;
        }
    }
    Ok(())
}

/// Runs a check on the checkout as it is, and says whether it passes. That is no verdict, so it is not recorded.
/// `only` is for the `test` check.
pub fn run_again(job: &mut Job, commit: &Commit, name: &str, command: &str, only: &Selection) -> Result<bool> {
    let project = job.project;
    let checkout = Checkout::existing(job, job.clean_checkout(), commit.clone());
    let log = job.log_name(&format!("again-{name}")) + ".log";
    let spec = CheckSpec { log: Some(log.clone()), ..CheckSpec::new(name, command) };
    let result = if name == Check::TEST {
        let earlier = test_runs::known(job, &job.task().history.head.tree);
        let reporters = earlier.map_or(first_reporters(&project.config), |run| run.reporters);
        run_tests(&checkout, &project.config, &TestSpec { only, ..TestSpec::new(reporters, &log) })
            .map(|(_, output)| output)
    } else if other_checks::is_one(project, &spec) {
        other_checks::run(project, &checkout, &spec).map(|run| run.output)
    } else {
        checkout.run(&spec)
    };
    Ok(audit::record_alarm(job, result)?.passed())
}

fn notes(job: &Job) -> Result<String> {
    Ok(files::read_text(&job.clean_checkout().note(FOR_CHECKS))?.unwrap_or_default())
}

fn has_run(job: &Job, command: &str) -> Result<bool> {
    Ok(notes(job)?.lines().any(|line| line == Digest::of([command]).as_str()))
}

fn note_run(job: &Job, command: &str) -> Result<()> {
    // A comparison with the base may have taken the checkout.
    if !is_for_checks(job)? {
        return Ok(());
    }
    files::write(&job.clean_checkout().note(FOR_CHECKS), format!("{}\n{}", notes(job)?, Digest::of([command])))
}

/// The checks of one commit share a checkout, since one may use what another has built. Returns a failed setup.
pub fn for_checks(job: &mut Job, place: Place) -> Result<Option<CheckRun>> {
    if is_for_checks(job)? {
        return Ok(None);
    }
    let failed = open(job, place)?;
    if failed.is_none() {
        files::write(&job.clean_checkout().note(FOR_CHECKS), job.task().history.head.tree.as_str())?;
    }
    Ok(failed)
}

/// Whether the checkout holds the head, and what its checks have made so far.
pub fn is_for_checks(job: &Job) -> Result<bool> {
    Ok(notes(job)?.lines().next() == Some(job.task().history.head.tree.as_str()))
}

/// The next check gets a new checkout, even for the same commit.
pub fn release(job: &Job) -> Result<()> {
    files::remove(&job.clean_checkout().note(FOR_CHECKS))
}

/// For a read-only agent. Setup lets it read the dependencies; a failure that the builder has to fix comes up in a check.
pub fn for_reader(job: &mut Job) -> Result<()> {
    if open(job, Place::Base)?.is_some() {
        // To see whose fault that failure is, the checkout was given to the base.
        base_copy::check_out(job, &job.task().history.head)?;
    }

    let worktree = job.clean_checkout();
    let head = &job.task().history.head;
    if job.project.config.workspace.setup.is_some() && !worktree.matches(&head.tree)? {
        worktree.ignore(&worktree.untracked()?, &head.tree)?;
        worktree.restore(head)?;
    }
    Ok(())
}

fn open(job: &mut Job, place: Place) -> Result<Option<CheckRun>> {
    let head = job.task().history.head.clone();
    let worktree = job.clean_checkout();
    let is_set_up = match base_copy::check_out(job, &head)? {
        Setup::Done => true,
        // Setup may build or install the code itself, which a verdict on that code has to include.
        Setup::Inherited => {
            matches!(place, Place::Base | Place::TestCommit) && *job.task().head() != job.task().history.base
        }
        Setup::Needed => false,
    };
    if is_set_up {
        return Ok(None);
    }

    if let Some(command) = &job.project.config.workspace.setup {
        let run = check::run(job, &worktree, check::at_head(job, Check::SETUP, command, place), Tests::WHOLE)?;
        if !run.is_green() {
            return setup::blame(job, run).map(Some);
        }
    }
    let installed = Installed::observe(job, &worktree, &head.tree)?;
    if head.sha == job.task().history.base && !base_copy::is_of(job, &head.tree) {
        base_copy::save(job, &head, installed)?;
    } else if place == Place::Worktree && job.project.config.workspace.setup.is_some() {
        base_copy::compare_setup(job, &installed)?;
    }
    Ok(None)
}
