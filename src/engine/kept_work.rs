//! The refs that hold a task's commits after it has ended.

use crate::context::{Job, Project};
use crate::forge;
use crate::model::{PullState, Result, Sha, State};

/// Deletes each of the task's refs whose commit is proven to be merged. All other work keeps a ref.
pub fn release(job: &Job) -> Result<()> {
    let git = &job.project.git;
    hold_head(job)?;

    for name in [job.reference(), format!("{}-aside", job.reference())] {
        let Some(commit) = git.resolve(&name)? else { continue };
        // If the forge cannot be read, there is no proof.
        if commit == job.task().history.base || is_merged(job, &commit).unwrap_or(false) {
            git.run(&["update-ref", "-d", &name, commit.as_str()])?;
        }
    }
    Ok(())
}

/// With shared state, another runner may have made the commits.
fn hold_head(job: &Job) -> Result<()> {
    let task = job.task();
    let is_own_work = *task.head() != task.history.base && task.landing().merged.as_ref() != Some(task.head());
    if is_own_work && job.project.git.has_commit(task.head())? && !holds(job.project, &job.reference(), task.head())? {
        job.hold(task.head())?;
    }
    Ok(())
}

/// A task can be done with work that its pull request never had, or with no merge at all.
fn is_merged(job: &Job, commit: &Sha) -> Result<bool> {
    let project = job.project;
    if job.task().state() != State::Done || job.is_foreign()? {
        return Ok(false);
    }

    if let Some(link) = &job.task().delivery.pull {
        let pull = project.forge.pull(link.number)?.pull;
        if pull.state == PullState::Merged && project.git.is_ancestor(commit, &pull.head).unwrap_or(false) {
            return Ok(true);
        }
    }

    let Some(base) = project.forge.fetch(&job.task().claim.base)? else { return Ok(false) };
    forge::is_merged(&project.git, commit, &base, None)
}

/// Whether the ref exists, and keeps git from pruning the commit.
pub fn holds(project: &Project, reference: &str, commit: &Sha) -> Result<bool> {
    let Some(tip) = project.git.resolve(reference)? else { return Ok(false) };
    project.git.contains(&tip, commit)
}
