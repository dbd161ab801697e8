//! Runs one machine check, or remembers that it need not.

use std::path::Path;
use std::time::Instant;

use super::{setup, side_effects};
use crate::checks::{SHELL, audit};
use crate::context::Job;
use crate::git::worktree::Worktree;
use crate::host::log::Log;
use crate::host::process::{Child, Poll};
use crate::host::{files, secrets};
use crate::model::{Check, CheckRun, Digest, Event, Exit, Halt, Place, Result, Task, Verdict, bail, label};
use crate::render::excerpt;
use crate::sandbox::Confined;

pub fn has_work(task: &Task) -> bool {
    task.history.before_builder.is_some() || task.builder.implemented
}

pub fn at_head(job: &Job, name: &str, command: &str, place: Place) -> Check {
    Check { name: name.into(), command: command.into(), place, commit: job.task().history.head.clone() }
}

/// Green is remembered by command and tree. Red is remembered for its round, so that running a stage again cannot
/// overrule it. A clean checkout trusts no memory.
pub fn run_or_remember(job: &mut Job, check: Check) -> Result<CheckRun> {
    let same = |run: &&CheckRun| run.check.is_same_check(&check) && run.check.commit.tree == check.commit.tree;
    if let Some(run) = job.task().turn.checks.iter().find(same) {
        return Ok(run.clone());
    }
    let (store, workspace) = (&job.project.store, &job.project.config.workspace);
    let surroundings = workspace.setup.iter().chain(&workspace.env).chain(&workspace.copy).map(String::as_str);
    // Cron's PATH is not the terminal's, and may lead to other tools or to none.
    let path = std::env::var("PATH").unwrap_or_default();
    let tools = path.split(':').filter(|folder| !Path::new(folder).starts_with(job.folder.tick()));
    let key =
        Digest::of([SHELL[0], &check.command, check.commit.tree.as_str()].into_iter().chain(surroundings).chain(tools));
    if check.place != Place::CleanCheckout && store.is_green(&key) {
        let run = CheckRun { check, exit: Some(Exit::SUCCESS), millis: 0, log: None };
        job.record(Event::CheckEnded(run.clone()))?;
        return Ok(run);
    }
    let run = run(job, check)?;
    // A check that changes files has to run on every base, so that the task knows which changes are not its own.
    let leaves_files = side_effects::known(job)?.is_some_and(|effects| !effects.created.is_empty());
    store.remember(&key, run.is_green() && !leaves_files && job.worktree.matches(&run.check.commit.tree)?)?;
    Ok(run)
}

pub fn run(job: &mut Job, check: Check) -> Result<CheckRun> {
    let config = &job.project.config;
    let mut recorded = check.clone();
    if !config.checks.values().chain(&config.workspace.setup).any(|configured| *configured == check.command) {
        recorded.command = secrets::mask(&check.command);
    }
    let name = job.log_name(&format!("check-{}", check.name)) + ".log";
    job.record(Event::CheckStarted(recorded.clone()))?;
    let start = Instant::now();
    let worktree = if check.place == Place::CleanCheckout { job.clean_checkout() } else { job.worktree.clone() };
    let room = worktree.room()?;
    let (exit, output) = match execute(job, &worktree, &check, &name) {
        Err(Halt::Fault(_)) if is_on_the_work(job, &check) && worktree.has_filled_disk(room) => {
            recover_from_full_disk(job, &worktree, &check, &name)?
        }
        result => result?,
    };
    let (millis, headline) = (start.elapsed().as_millis() as u64, || excerpt::headline(&output));
    if exit == Exit::WAIT && check.place == Place::Deployed {
        bail!(Verdict::Wait.because(format!("`land.deploy_check` asks to wait: {}", headline())));
    }
    if exit == Exit::PAUSE && (!is_on_the_work(job, &check) || fails_on_the_base_too(job, &check, exit)?) {
        bail!(Verdict::Pause.because(format!("check `{}` asks for a pause (exit 69): {}", check.name, headline())));
    }
    if may_be_the_machine(job, &check, exit) && fails_on_the_base_too(job, &check, exit)? {
        bail!(Verdict::Pause.because(format!(
            "check `{}` {exit}, on the base too, so the machine is at fault: {}; run `dispatch doctor` where ticks run",
            check.name,
            headline()
        )));
    }
    let run = CheckRun { check: recorded, exit: Some(exit), millis, log: Some(name) };
    job.record(Event::CheckEnded(run.clone()))?;
    Ok(run)
}

fn is_on_the_work(job: &Job, check: &Check) -> bool {
    has_work(job.task()) && check.place != Place::Deployed
}

/// A program that is not found, or a setup that fails, as when a registry is down. The work can cause either, though.
fn may_be_the_machine(job: &Job, check: &Check, exit: Exit) -> bool {
    is_on_the_work(job, check)
        && !job.task().claim.brief.labels.has(label::FIXES_BASE)
        && (exit == Exit::NOT_FOUND || check.name == setup::NAME && exit != Exit::SUCCESS)
}

/// Frees the space, and fails the check unless the base fills the disk too.
fn recover_from_full_disk(job: &mut Job, worktree: &Worktree, check: &Check, log: &str) -> Result<(Exit, String)> {
    let (exit, output) = (Exit::Code(1), "error: this check filled the disk with files in the checkout");
    job.check_out(worktree)?;
    fails_on_the_base_too(job, check, exit)?;
    files::write(&job.folder.log(log), output)?;
    Ok((exit, output.into()))
}

fn fails_on_the_base_too(job: &mut Job, check: &Check, exit: Exit) -> Result<bool> {
    let ((clean, commit), setup) = (job.check_out_base()?, &job.project.config.workspace.setup);
    let mut run = |name: &str, command: &str| {
        on_base(
            job,
            &clean,
            &Check { name: name.into(), command: command.into(), place: Place::Base, commit: commit.clone() },
        )
    };
    let mut compare = || {
        let set_up = setup.as_ref().map(|command| run(setup::NAME, command)).transpose()?;
        Ok(set_up.is_some_and(|exit| exit != Exit::SUCCESS)
            || check.name != setup::NAME && run(&check.name, &check.command)? == exit)
    };
    let fails = compare();
    clean.remove().and(fails)
}

/// For a comparison. It is not recorded.
pub fn on_base(job: &mut Job, worktree: &Worktree, check: &Check) -> Result<Exit> {
    let log = job.log_name(&format!("base-{}", check.name)) + ".log";
    Ok(execute(job, worktree, check, &log)?.0)
}

/// The command runs the agent's code, so it is confined like the agent, and gets less. Gives its masked output.
fn execute(job: &mut Job, worktree: &Worktree, check: &Check, log_name: &str) -> Result<(Exit, String)> {
    let config = &job.project.config;
    let mut confinement = match check.name == setup::NAME {
        true => job.confinement_for_setup(worktree)?,
        false => job.confinement(worktree, "check")?,
    };
    if let Some(land) = config.land.as_ref().filter(|_| check.place == Place::Deployed) {
        let url = job.task().landing().deploy.url.clone().unwrap_or_default();
        let environment = confinement.environment.configured(&land.env).with("DISPATCH_DEPLOY_URL", url);
        confinement.environment = environment.with("DISPATCH_MERGE_COMMIT", check.commit.sha.as_str());
    }
    let Confined { arguments, environment } = confinement
        .confine(confinement.find("bash")?, SHELL.into_iter().chain([&*check.command]).map(String::from).collect())?;
    audit::before(job)?;
    let log = Log::create(job.folder.log(log_name))?;
    let child = Child {
        arguments,
        folder: &worktree.path,
        environment: &environment,
        stdin: None,
        stdout: &log.file,
        stderr: &log.file,
        limit: config.limits.check_time.0,
        mark: Some(job.folder.mark().for_child()),
    };
    let exit = child.watch(|| {
        log.bound();
        Poll::Continue
    })?;
    // Masked before any cut, since half of a secret is no longer recognised.
    let output = secrets::mask(&log.finish()?);
    worktree.present(&check.commit.sha)?;
    audit::settings(job, &format!("check `{}`", check.name))?;
    if exit != Exit::SUCCESS {
        confinement.probe()?;
    }
    Ok((exit, output))
}
