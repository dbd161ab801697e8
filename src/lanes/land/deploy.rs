use crate::context::Job;
use crate::model::{Context, Deployment, Event, LandingEvent, Origin, Place, Result, Sha, StepResult, Verdict, bail};
use crate::steps::unchanged::wait_for;
use crate::steps::{check, clean, setup};

const DEPLOY_CHECK: &str = "deploy";

pub fn run(job: &mut Job) -> Result<StepResult> {
    let land = job.project.land()?;
    let commit = check_out_merge(job)?;
    if let Some(why) = &job.task().landing().deploy.failure {
        return Ok(Verdict::Fix.because(why));
    }
    if !job.task().landing().deploy.live {
        let url = land.deploy_environment.as_ref().map(|name| wait_for_deployment(job, &commit, name)).transpose()?;
        job.record(LandingEvent::Deployed { url: land.deploy_url.clone().or(url.flatten()) }.into())?;
    }
    let Some(command) = &land.deploy_check else {
        let what = if land.deploy_environment.is_some() { "deployed" } else { "no deploy is configured" };
        return Ok(Verdict::Pass.because(what));
    };
    let check = check::at_head(job, DEPLOY_CHECK, command, Place::Deployed);
    let earlier =
        job.task().round.checks.iter().find(|run| run.check.is_same_check(&check) && run.exit.is_some()).cloned();
    let run = match earlier {
        Some(run) => run,
        None => {
            if let Some(failed) = clean::for_checks(job, Place::Deployed)? {
                bail!(Verdict::Broken.because(setup::describe(job, &failed)));
            }
            check::run(job, &job.clean_checkout(), check, check::Tests::WHOLE)?
        }
    };
    Ok(if run.is_green() { Verdict::Pass } else { Verdict::Fix }.because(run.describe()))
}

/// Moves the task's head to the merge commit.
pub fn check_out_merge(job: &mut Job) -> Result<Sha> {
    let merged = job.task().landing().merged.clone().context("the pull request is not merged")?;
    if *job.task().head() != merged {
        job.project.fetch_base()?;
        let commit = job.project.git.commit_at(&merged)?;
        job.worktree.restore(&commit)?;
        job.record(Event::Committed { commit, origin: Origin::Landed })?;
    }
    Ok(merged)
}

/// Returns the deployment's URL, if it has one.
fn wait_for_deployment(job: &mut Job, commit: &Sha, environment: &str) -> Result<Option<String>> {
    let mut address = None;
    wait_for(job, |job| match job.project.landing()?.deployment(commit, environment)? {
        Deployment::Succeeded { url } => {
            address = url;
            Ok(None)
        }
        Deployment::Failed { why } => {
            let why = format!("the deployment to `{environment}` ended in {why}");
            job.record(LandingEvent::DeployFailed { why: why.clone() }.into())?;
            bail!(Verdict::Fix.because(why))
        }
        Deployment::Pending => Ok(Some(format!("{} is not deployed to `{environment}` yet", commit.short()))),
    })?;
    Ok(address)
}
