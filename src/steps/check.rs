//! Runs one machine check, or remembers that it need not.

use std::time::Instant;

use anyhow::{Result, bail};

use super::audit;
use crate::host::log::Log;
use crate::host::process::{Child, Glance};
use crate::host::sandbox::Confined;
use crate::host::secrets;
use crate::model::{Check, CheckRun, Digest, Event, Exit, Place, Verdict};
use crate::project::Job;
use crate::render::excerpt;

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
    let key = Digest::of([check.command.as_str(), check.commit.tree.as_str()].into_iter().chain(surroundings));
    if check.place != Place::CleanCheckout && store.is_green(&key) {
        let run = CheckRun { check, exit: Some(Exit::SUCCESS), millis: 0, log: None };
        job.record(Event::CheckEnded(run.clone()))?;
        return Ok(run);
    }
    let run = run(job, check)?;
    store.remember(&key, run.is_green())?;
    Ok(run)
}

/// The command runs the agent's code, so it is confined like the agent, and gets less.
pub fn run(job: &mut Job, mut check: Check) -> Result<CheckRun> {
    let config = &job.project.config;
    let command = check.command.clone();
    if !config.checks.values().chain(&config.workspace.setup).any(|configured| *configured == command) {
        check.command = secrets::mask(&command);
    }
    let name = job.log_name(&format!("check-{}", check.name)) + ".log";
    job.record(Event::CheckStarted(check.clone()))?;

    let clean = job.clean_checkout();
    let worktree = if check.place == Place::CleanCheckout { &clean } else { &job.worktree };
    let mut confinement = match check.name == super::setup::NAME {
        true => job.confinement_for_setup(worktree)?,
        false => job.confinement(worktree, "check")?,
    };
    if let Some(land) = config.land.as_ref().filter(|_| check.place == Place::Deployed) {
        let url = job.task().landing.deploy.url.clone().unwrap_or_default();
        let environment = confinement.environment.configured(&land.env).with("DISPATCH_DEPLOY_URL", url);
        confinement.environment = environment.with("DISPATCH_MERGE_COMMIT", check.commit.sha.as_str());
    }
    let Confined { arguments, environment } =
        confinement.confine(confinement.find("bash")?, vec!["-c".into(), command])?;
    audit::before(job)?;
    let (log, start) = (Log::create(job.folder.log(&name))?, Instant::now());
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
        Glance::Continue
    })?;
    // Masked before any cut, since half of a secret is no longer recognised.
    let output = secrets::mask(&log.finish()?);
    worktree.present(&check.commit.sha)?;
    audit::settings(job, &format!("check `{}`", check.name))?;
    if exit != Exit::SUCCESS {
        confinement.probe()?;
    }
    if exit == Exit::WAIT && check.place == Place::Deployed {
        bail!(Verdict::Wait.because(format!("`land.deploy_check` asks to wait: {}", excerpt::headline(&output))));
    }
    if exit == Exit::PAUSE {
        bail!(Verdict::Pause.because(format!(
            "check `{}` asks for a pause (exit 69): {}",
            check.name,
            excerpt::headline(&output)
        )));
    }
    let run = CheckRun { check, exit: Some(exit), millis: start.elapsed().as_millis() as u64, log: Some(name) };
    job.record(Event::CheckEnded(run.clone()))?;
    Ok(run)
}
