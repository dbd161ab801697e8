//! Gets a task's worktree ready for a stage, whatever happened to it since the last one.

use anyhow::{Context, Result};

use crate::host::{files, survivors};
use crate::model::{Commit, Event, Incoming, Origin, Stage, State};
use crate::project::Job;
use crate::render::comments::Purpose;

/// The caller holds the task's lock, so a stage that has not ended belongs to a tick that was killed.
pub fn end_survivors(job: &mut Job) -> Result<()> {
    if job.task().run.open {
        survivors::end(&job.folder.mark())?;
        job.journal.refresh()?;
    }
    job.worktree.unlock()?;
    files::remove(&job.project.setting.git_folder.join(job.reference() + ".lock"))
}

pub fn prepare(job: &mut Job) -> Result<()> {
    let task = job.task();
    let fresh_claim = task.stage == Stage::Ready && task.evidence.steps.is_empty();
    let made_anew = !job.worktree.exists() || fresh_claim;
    if made_anew {
        job.check_out(&job.worktree)?;
    }
    // A killed call's answer is worth adopting only with the files as the call should have left them.
    if let Some(call) = &task.open_call {
        let spoilt = if call.role.builds() {
            made_anew && call.input == *task.head()
        } else {
            job.worktree.restore(&task.history.head)?
        };
        if spoilt {
            files::remove(&job.folder.log(&format!("{}.out", call.log)))?;
        }
    }
    if let Some(incoming) = task.incoming {
        let moved = take_in(job, incoming)?;
        job.record(Event::TookIn { moved })?;
        job.worktree.set_base(&job.task().base, &job.task().history.base)?;
        job.worktree.present(job.task().head())?;
    }
    Ok(())
}

/// A person's commits are adopted, and a base that conflicts is merged in. Nothing published is ever rewritten.
fn take_in(job: &Job, incoming: Incoming) -> Result<Option<(Commit, Origin)>> {
    let (git, forge, task) = (&job.project.git, &job.project.forge, job.task());
    let base = forge.fetch(&task.base)?.with_context(|| format!("the base branch `{}` is gone", task.base))?;
    let other = match incoming {
        Incoming::Base => Some(base.clone()),
        Incoming::Branch => forge.fetch(&task.branch)?,
    };
    let Some(other) = other.filter(|other| other != task.head()) else { return Ok(None) };
    let nothing_unpublished = task.published.as_ref() == Some(task.head());
    if incoming == Incoming::Branch && (nothing_unpublished || git.is_ancestor(task.head(), &other)?) {
        let commit = git.commit_at(&other)?;
        job.hold(&other)?;
        job.worktree.restore(&commit)?;
        return Ok(Some((commit, Origin::Adopted { merge_base: git.merge_base(&other, &base)? })));
    }
    if git.is_ancestor(&other, task.head())? {
        return Ok(None);
    }
    job.worktree.restore(&task.history.head)?;
    let conflicts = job.worktree.merge(task.head(), &other)?;
    let parents = [task.history.parents(), vec![other.clone()]].concat();
    let commit = job.make_commit(&job.worktree.snapshot()?, &parents, Purpose::Merge)?;
    let merge_base = git.merge_base(&commit.sha, &base)?;
    Ok(Some((commit, Origin::Merged { other, merge_base, conflicts, from: incoming })))
}

/// A finished task's files go. Its commits go too, but only once they are merged: unpublished work is never dropped.
pub fn clear(job: &Job) -> Result<()> {
    job.worktree.remove()?;
    job.clean_checkout().remove()?;
    files::remove(&job.folder.tick())?;
    let task = job.task();
    if task.state == State::Done && task.published.as_ref() == Some(task.head()) {
        let input = format!("delete {0}\ndelete {0}-aside\n", job.reference());
        job.project.git.feed(&["update-ref", "--stdin"], input.as_bytes())?;
    }
    Ok(())
}
