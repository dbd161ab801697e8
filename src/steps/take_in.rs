use super::setup;
use crate::host::files;
use crate::model::{Commit, Context, Event, Incoming, Lane, Origin, Result, TestProof};
use crate::project::Job;
use crate::render::comments::Purpose;

/// A person's commits are adopted, and a base that conflicts is merged in. Nothing published is ever rewritten.
pub fn take_in(job: &Job, incoming: Incoming) -> Result<Option<(Commit, Origin)>> {
    let (git, forge, task) = (&job.project.git, &job.project.forge, job.task());
    let base = forge.fetch(&task.base)?.with_context(|| format!("the base branch `{}` is gone", task.base))?;
    let other = match incoming {
        Incoming::Base => Some(base.clone()),
        Incoming::Branch => forge.fetch(&task.branch)?,
    };
    let Some(other) = other.filter(|other| other != task.head()) else { return Ok(None) };
    let move_to_other = || {
        let commit = git.commit_at(&other)?;
        job.hold(&other)?;
        job.worktree.restore(&commit).map(|_| commit)
    };
    let nothing_unpublished = task.published.as_ref() == Some(task.head());
    if incoming == Incoming::Branch && (nothing_unpublished || git.is_ancestor(task.head(), &other)?) {
        return Ok(Some((move_to_other()?, Origin::Adopted { merge_base: git.merge_base(&other, &base)? })));
    }
    if git.is_ancestor(&other, task.head())? {
        return Ok(None);
    }
    if task.lane == Lane::Issue && task.published.is_none() && git.is_ancestor(task.head(), &other)? {
        let commit = move_to_other()?;
        let origin = Origin::Merged { merge_base: other.clone(), other, conflicts: Vec::new(), from: incoming };
        return Ok(Some((commit, origin)));
    }
    job.worktree.restore(&task.history.head)?;
    let conflicts = job.worktree.merge(task.head(), &other)?;
    let parents = [task.history.parents(), vec![other.clone()]].concat();
    let commit = job.make_commit(&job.worktree.snapshot()?, &parents, Purpose::Merge)?;
    let merge_base = git.merge_base(&commit.sha, &base)?;
    Ok(Some((commit, Origin::Merged { other, merge_base, conflicts, from: incoming })))
}

pub fn record(job: &mut Job, moved: Option<(Commit, Origin)>) -> Result<()> {
    match (&moved, &job.task().evidence.test) {
        (Some((head, Origin::Adopted { .. })), Some(TestProof::Red { run, .. }))
            if !job.project.git.is_ancestor(&run.check.commit.sha, &head.sha)? =>
        {
            job.record(Event::TestJudged(TestProof::Rewritten { commit: run.check.commit.sha.clone() }))?;
        }
        // It may have brought new dependencies. With conflicts, setup could fail before the builder can resolve them.
        (Some((_, Origin::Merged { conflicts, .. })), _) if conflicts.is_empty() => {
            files::remove(&job.worktree.note(setup::NAME))?;
        }
        _ => {}
    }
    job.record(Event::TookIn { moved })?;
    job.worktree.set_base(&job.task().base, &job.task().history.base)?;
    job.worktree.present(job.task().head())
}
