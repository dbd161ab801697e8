//! Runs one machine check, or remembers that it need not.

use std::path::Path;
use std::time::Instant;

use super::{audit, setup};
use crate::host::log::Log;
use crate::host::process::{Child, Glance};
use crate::host::sandbox::Confined;
use crate::host::secrets;
use crate::model::{Check, CheckRun, Digest, Event, Exit, Place, Result, Verdict, bail, label};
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
    // Cron's PATH is not the terminal's, and may lead to other tools or to none.
    let path = std::env::var("PATH").unwrap_or_default();
    let tools = path.split(':').filter(|folder| !Path::new(folder).starts_with(job.folder.tick()));
    let key = Digest::of([&check.command, check.commit.tree.as_str()].into_iter().chain(surroundings).chain(tools));
    if check.place != Place::CleanCheckout && store.is_green(&key) {
        let run = CheckRun { check, exit: Some(Exit::SUCCESS), millis: 0, log: None };
        job.record(Event::CheckEnded(run.clone()))?;
        return Ok(run);
    }
    let run = run(job, check)?;
    store.remember(&key, run.is_green())?;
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
    let (exit, output) = execute(job, &check, &name)?;
    let (millis, headline) = (start.elapsed().as_millis() as u64, || excerpt::headline(&output));
    if exit == Exit::WAIT && check.place == Place::Deployed {
        bail!(Verdict::Wait.because(format!("`land.deploy_check` asks to wait: {}", headline())));
    }
    if exit == Exit::PAUSE {
        bail!(Verdict::Pause.because(format!("check `{}` asks for a pause (exit 69): {}", check.name, headline())));
    }
    if smells_of_the_machine(job, &check, exit) && fails_on_the_base_too(job, &check, exit)? {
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

/// A program that is not found, or a setup that fails, as when a registry is down. The work can cause either, though.
fn smells_of_the_machine(job: &Job, check: &Check, exit: Exit) -> bool {
    let task = job.task();
    let has_work = task.history.before_builder.is_some() || task.implemented;
    let on_the_work = has_work && check.place != Place::Deployed && !task.brief.labels.has(label::FIXES_BASE);
    on_the_work && (exit == Exit::NOT_FOUND || check.name == setup::NAME && exit != Exit::SUCCESS)
}

fn fails_on_the_base_too(job: &mut Job, check: &Check, exit: Exit) -> Result<bool> {
    let (project, clean) = (job.project, job.clean_checkout());
    let commit = project.git.commit_at(&job.task().history.base)?;
    clean.create(&commit, &job.task().base, &commit.sha, &project.setting.checkout)?;
    let mut on_base = |name: &str, command: &str| {
        let check =
            Check { name: name.into(), command: command.into(), place: Place::CleanCheckout, commit: commit.clone() };
        execute(job, &check, &(job.log_name(&format!("base-{name}")) + ".log")).map(|(exit, _)| exit)
    };
    let set_up = project.config.workspace.setup.as_ref().map(|command| on_base(setup::NAME, command)).transpose()?;
    let fails = set_up.is_some_and(|exit| exit != Exit::SUCCESS)
        || check.name != setup::NAME && on_base(&check.name, &check.command)? == exit;
    clean.remove()?;
    Ok(fails)
}

/// The command runs the agent's code, so it is confined like the agent, and gets less. Gives its masked output.
fn execute(job: &mut Job, check: &Check, log_name: &str) -> Result<(Exit, String)> {
    let (config, clean) = (&job.project.config, job.clean_checkout());
    let worktree = if check.place == Place::CleanCheckout { &clean } else { &job.worktree };
    let mut confinement = match check.name == setup::NAME {
        true => job.confinement_for_setup(worktree)?,
        false => job.confinement(worktree, "check")?,
    };
    if let Some(land) = config.land.as_ref().filter(|_| check.place == Place::Deployed) {
        let url = job.task().landing.deploy.url.clone().unwrap_or_default();
        let environment = confinement.environment.configured(&land.env).with("DISPATCH_DEPLOY_URL", url);
        confinement.environment = environment.with("DISPATCH_MERGE_COMMIT", check.commit.sha.as_str());
    }
    let Confined { arguments, environment } =
        confinement.confine(confinement.find("bash")?, vec!["-c".into(), check.command.clone()])?;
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
        Glance::Continue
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
