use super::commit;
use crate::context::Job;
use crate::git::worktree::Merged;
use crate::model::{Blame, Commit, Event, Incoming, Origin, Result, Sha, TestProof};
use crate::render::commits::Purpose;

/// Runs before the worktree is read, since git may have pruned a base that no ref held yet.
pub fn before_checkout(job: &mut Job) -> Result<()> {
    if *job.task().head() == job.task().history.base && base_was_rewritten(job)? {
        job.folder.void_open_call(job.task())?;
        record(job, integrate_commits(job, Incoming::Base)?)?;
    }
    Ok(())
}

/// Takes in whatever the task has to before its next stage.
pub fn pending(job: &mut Job) -> Result<()> {
    let has_commits = *job.task().head() != job.task().history.base;
    loop {
        if has_commits && job.task().progress.incoming.is_none() && base_was_rewritten(job)? {
            job.record(Event::Noticed { incoming: Incoming::Base })?;
        }
        let progress = &job.task().progress;
        let Some(incoming) = progress.incoming.or(progress.wants_fresh_base.then_some(Incoming::Base)) else {
            return Ok(());
        };
        if job.task().builder.open_call.as_ref().is_some_and(|call| call.role.builds()) {
            // Or the merge would drop the edits of an answer that is still to be adopted.
            commit::builders_edits(job, Purpose::Fix(None))?;
        }
        let moved = integrate_commits(job, incoming)?;
        record(job, moved)?;
    }
}

/// Whether the base branch no longer contains the commit that the task's diff starts from. A merge would bring it back.
pub fn base_was_rewritten(job: &Job) -> Result<bool> {
    let task = job.task();
    let Some(base) = job.project.forge.fetch(&task.claim.base)? else { return Ok(false) };
    Ok(task.landing().merged.is_none() && !job.project.git.contains(&base, &task.history.base)?)
}

/// A person's commits are adopted, and a base that conflicts is merged in. Nothing published is ever rewritten.
pub fn integrate_commits(job: &Job, incoming: Incoming) -> Result<Option<(Commit, Origin)>> {
    let (git, forge, task) = (&job.project.git, &job.project.forge, job.task());
    let gone = || Blame::Task.fault(format!("the base branch `{}` is gone", task.claim.base), "restore it");
    let base = forge.fetch(&task.claim.base)?.ok_or_else(gone)?;
    let dropped = (!git.contains(&base, &task.history.base)?).then_some(&task.history.base);
    let other = match incoming {
        Incoming::Base if dropped.is_some() => return move_to_rewritten_base(job, &base).map(Some),
        Incoming::Base => Some(base.clone()),
        Incoming::Branch => forge.fetch(&task.claim.branch)?,
    };
    let Some(other) = other.filter(|other| other != task.head()) else { return Ok(None) };
    let move_to_other = || {
        let commit = git.commit_at(&other)?;
        job.hold(&other)?;
        job.worktree.restore(&commit).map(|_| commit)
    };
    // A dropped base stays the task's until its changes have been taken out of the branch.
    let merge_base = |head: &Sha| match dropped {
        Some(dropped) if git.contains(head, dropped)? => Ok(dropped.clone()),
        _ => git.merge_base(head, &base),
    };
    let nothing_unpublished = task.delivery.published.as_ref() == Some(task.head());
    if incoming == Incoming::Branch && (nothing_unpublished || git.is_ancestor(task.head(), &other)?) {
        return Ok(Some((move_to_other()?, Origin::Adopted { merge_base: merge_base(&other)? })));
    }
    if git.is_ancestor(&other, task.head())? {
        return Ok(None);
    }
    let (commit, conflicts, unmarked) = if task.delivery.published.is_none() && git.is_ancestor(task.head(), &other)? {
        (move_to_other()?, Vec::new(), Vec::new())
    } else {
        job.worktree.restore(&task.history.head)?;
        let merged = job.worktree.merge(task.head(), &other, None)?;
        let parents = [task.history.parents(), vec![other.clone()]].concat();
        (job.make_commit(&merged.tree, &parents, Purpose::Merge(incoming))?, merged.conflicts, merged.unmarked)
    };
    let merge_base = merge_base(&commit.sha)?;
    Ok(Some((commit, Origin::Merged { other, merge_base, conflicts, unmarked, from: incoming, dropped: None })))
}

/// Applies the task's own diff to the base as it is now, so that what the base dropped stays dropped.
fn move_to_rewritten_base(job: &Job, base: &Sha) -> Result<(Commit, Origin)> {
    let (task, onto) = (job.task(), job.project.git.commit_at(base)?);
    if *task.head() == task.history.base && task.delivery.published.is_none() {
        // The old base may have been pruned, so nothing is read from it.
        job.hold(base)?;
        job.worktree.create(&onto, &task.claim.base, base, &job.project.setting.checkout)?;
        return Ok((onto.clone(), Origin::Rebased { onto, conflicts: Vec::new(), unmarked: Vec::new() }));
    }
    job.worktree.restore(&task.history.head)?;
    let Merged { tree, conflicts, unmarked } = job.worktree.merge(task.head(), base, Some(&task.history.base))?;
    if task.delivery.published.is_none() {
        let commit = job.make_commit(&tree, std::slice::from_ref(base), Purpose::Change(None))?;
        return Ok((commit, Origin::Rebased { onto, conflicts, unmarked }));
    }
    let commit =
        job.make_commit(&tree, &[task.history.parents(), vec![base.clone()]].concat(), Purpose::Merge(Incoming::Base))?;
    let (other, merge_base, dropped) = (base.clone(), base.clone(), Some(task.history.base.clone()));
    Ok((commit, Origin::Merged { other, merge_base, conflicts, unmarked, from: Incoming::Base, dropped }))
}

pub fn record(job: &mut Job, moved: Option<(Commit, Origin)>) -> Result<()> {
    if let (Some((head, Origin::Adopted { .. } | Origin::Rebased { .. })), Some(TestProof::Red { run, .. })) =
        (&moved, &job.task().evidence.test)
        && !job.project.git.contains(&head.sha, &run.check.commit.sha)?
    {
        job.record(Event::TestJudged(TestProof::Rewritten { commit: run.check.commit.sha.clone() }))?;
    }
    job.record(Event::TookIn { moved })?;
    job.worktree.set_base(&job.task().claim.base, &job.task().history.base)?;
    job.worktree.present(job.task().head())
}
