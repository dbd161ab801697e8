//! Runs setup and the checks on the unmodified base, for comparison with the task's commits.

use std::thread;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::test_runs;
use crate::checks::base_copy::{self, Installed, Setup};
use crate::checks::{CheckOutput, CheckSpec, Checkout, audit};
use crate::context::Job;
use crate::evidence::test_run::{TestSpec, run_tests};
use crate::evidence::{other_checks, runners, suite};
use crate::host::files;
use crate::model::{Check, Commit, Digest, Exit, Result, Selection, Sha, TestRun};

/// What setup and the checks change on the base.
#[derive(Serialize, Deserialize)]
pub struct SideEffects {
    pub base: Sha,
    configuration: Digest,
    /// Untracked files and folders that git does not ignore.
    pub created: Vec<String>,
    /// The base's tree afterwards, if tracked files changed.
    pub changed: Option<Sha>,
    /// The tree after a second run. It differs from the first where a file has a timestamp, for example.
    pub rerun: Option<Sha>,
    /// The names of the checks that failed, apart from `test`, whose results are kept by themselves.
    #[serde(default)]
    pub failed: Vec<String>,
}

fn configuration(job: &Job) -> Digest {
    Digest::of([job.project.config_files.digest().as_str(), base_copy::settings(job).as_str()])
}

/// The side effects already observed on the task's current base, if any.
pub fn known_side_effects(job: &Job) -> Result<Option<SideEffects>> {
    let Ok(Some(effects)) = files::read_json::<SideEffects>(&job.folder.side_effects()) else { return Ok(None) };
    if effects.base != job.task().history.base || effects.configuration != configuration(job) {
        return Ok(None);
    }
    // No ref holds that tree, so git may have pruned it.
    for tree in effects.changed.iter().chain(&effects.rerun) {
        if job.project.git.resolve(&format!("{tree}^{{tree}}"))?.is_none() {
            return Ok(None);
        }
    }
    Ok(Some(effects))
}

/// The `baseline` step observes them at no extra cost. After a merge, or without that step, this runs the checks.
pub fn side_effects(job: &mut Job) -> Result<SideEffects> {
    if let Some(effects) = known_side_effects(job)? {
        return Ok(effects);
    }

    let failed = match check_out(job)? {
        Some(checkout) => run_checks(job, &checkout)?,
        None => Vec::new(),
    };
    observe(job, &job.base()?, failed)
}

/// Makes the clean checkout hold the base, after setup. None if that fails.
pub fn check_out<'a>(job: &mut Job<'a>) -> Result<Option<Checkout<'a>>> {
    let base = job.base()?;
    let setup = base_copy::check_out(job, &base)?;
    let checkout = Checkout::existing(job, job.clean_checkout(), base.clone());
    if setup != Setup::Done {
        if !set_up(job, &checkout)? {
            return Ok(None);
        }
        let installed = Installed::observe(job, &checkout.worktree, &base.tree)?;
        base_copy::save(job, &base, installed)?;
    }
    Ok(Some(checkout))
}

/// Call this just after setup and the checks have run on `base` in the clean checkout. It keeps their caches.
pub fn observe(job: &mut Job, base: &Commit, failed: Vec<String>) -> Result<SideEffects> {
    let worktree = job.clean_checkout();
    let mut checkout = Checkout::existing(job, worktree.clone(), base.clone());
    let mut changed = None;
    let mut rerun = None;
    if !worktree.matches(&base.tree)? {
        worktree.ignore(&worktree.untracked()?, &base.tree)?;
        changed = Some(worktree.snapshot()?).filter(|tree| *tree != base.tree);
    }
    let mut created = worktree.left_behind()?;
    created.extend(test_runs::passing_tree(job, &base.tree).unwrap_or_default());
    created.sort();
    created.dedup();

    if changed.is_some() {
        wait_for_next_second();
        checkout.switch_to(&base.tree)?;
        set_up(job, &checkout)?;
        run_checks(job, &checkout)?;
        worktree.ignore(&worktree.untracked()?, &base.tree)?;
        rerun = Some(worktree.snapshot()?);
    }
    base_copy::save_caches(job, base)?;

    let configuration = configuration(job);
    let effects = SideEffects { base: base.sha.clone(), configuration, created, changed, rerun, failed };
    files::write(&job.folder.side_effects(), serde_json::to_vec(&effects)?)?;
    Ok(effects)
}

/// A timestamp is known by differing between two runs.
fn wait_for_next_second() {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
    thread::sleep(Duration::from_secs(1) - Duration::from_nanos(elapsed.into()));
}

/// Call this when every check has passed on `tree` and changed nothing of its own. A later task may start from it.
pub fn remember_passing_tree(job: &Job, tree: &Sha) -> Result<()> {
    match known_side_effects(job)? {
        Some(SideEffects { changed: None, created, .. }) => test_runs::remember_passing_tree(job, tree, &created),
        _ => Ok(()),
    }
}

/// The results by test. Observing the side effects usually gives them; otherwise this runs the tests.
pub fn test_run(job: &mut Job) -> Result<TestRun> {
    let base = job.base()?;
    if test_runs::known(job, &base.tree).is_none() {
        side_effects(job)?;
    }
    if let Some(run) = test_runs::known(job, &base.tree) {
        return Ok(run);
    }

    let run = test_runs::set_up_and_run(job, &base, None, "base-test")?;
    remember(job, &base, &run)?;
    Ok(run)
}

/// A fault of the machine says nothing about the base.
fn remember(job: &Job, base: &Commit, run: &TestRun) -> Result<()> {
    if run.setup_failed || matches!(run.exit, Exit::PAUSE | Exit::NOT_FOUND) {
        return Ok(());
    }
    test_runs::remember(job, &base.tree, run)
}

/// Says whether it passed.
pub fn set_up(job: &mut Job, base: &Checkout) -> Result<bool> {
    let Some(command) = &job.project.config.workspace.setup else { return Ok(true) };
    Ok(run(job, base, Check::SETUP, command)?.passed())
}

/// Returns the names of those that fail, apart from `test`.
fn run_checks(job: &mut Job, base: &Checkout) -> Result<Vec<String>> {
    let config = &job.project.config;
    let mut failed = Vec::new();
    for (name, command) in config.checks() {
        let is_idle = test_runs::leaves_nothing(job, command, &base.commit.tree);
        if name == Check::TEST {
            run_test_check(job, base, is_idle)?;
        } else if !is_idle && !run(job, base, name, command)?.passed() {
            failed.push(name.into());
        }
    }
    Ok(failed)
}

fn run_test_check(job: &mut Job, base: &Checkout, leaves_nothing: bool) -> Result<()> {
    let config = &job.project.config;
    let log = job.log_name("base-test") + ".log";
    let Some(known) = test_runs::known(job, &base.commit.tree) else {
        let result = suite::run(base, config, None, &log);
        let run = audit::record_alarm(job, result)?;
        test_runs::record_flaky(job, run.flaky)?;
        return remember(job, &base.commit, &run.tests);
    };

    let only = match test_runs::passing_tree(job, &base.commit.tree) {
        _ if leaves_nothing => return Ok(()),
        None => Selection::All,
        // Its results and its files are known, but later runs need not build from nothing.
        Some(_) if runners::can_select(&known) => Selection::Files(Vec::new()),
        Some(_) => return Ok(()),
    };
    let result = run_tests(base, config, &TestSpec { only: &only, ..TestSpec::new(known.reporters, &log) });
    audit::record_alarm(job, result).map(drop)
}

/// Runs the checks before this one for what they build, whether or not they pass.
pub fn run_checks_before(job: &mut Job, base: &Checkout, name: &str) -> Result<()> {
    for (earlier, command) in job.project.config.checks_before(name) {
        if !test_runs::leaves_nothing(job, command, &base.commit.tree) {
            run(job, base, earlier, command)?;
        }
    }
    Ok(())
}

/// Runs one command. Its result is not recorded.
pub fn run(job: &mut Job, base: &Checkout, name: &str, command: &str) -> Result<CheckOutput> {
    let log = Some(job.log_name(&format!("base-{name}")) + ".log");
    let spec = CheckSpec { log, ..CheckSpec::new(name, command) };
    let result = if other_checks::is_one(job.project, &spec) {
        other_checks::run_on_base(job.project, base, &spec).map(|run| run.output)
    } else if name == Check::TEST {
        suite::first_run(base, &job.project.config, &spec.log_name()).map(|(_, output)| output)
    } else {
        base.run(&spec)
    };
    audit::record_alarm(job, result)
}
