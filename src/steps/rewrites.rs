//! The one check that a task's history still agrees with what people did to its branch and its base.

use crate::context::Job;
use crate::context::rewrites::Fetched;
use crate::model::{Event, Incoming, Result, Sha, Verdict, bail};

/// Runs before every publish, handoff and merge. It asks git, since a forge's pages can be out of date.
pub fn require_none(job: &mut Job) -> Result<()> {
    let (incoming, why) = if moved_branch(job)?.is_some() {
        (Incoming::Branch, "a person pushed to the branch".into())
    } else if base_was_rewritten(job)? {
        (Incoming::Base, format!("`{}` was rewritten; dispatch will rebuild the branch", job.task().claim.base))
    } else {
        return Ok(());
    };
    job.record(Event::Noticed { incoming })?;
    bail!(Verdict::Wait.because(why))
}

/// The branch's head, if that is neither where dispatch left it nor the task's own.
pub fn moved_branch(job: &Job) -> Result<Option<Sha>> {
    let task = job.task();
    if task.history.lease().is_none() || task.landing().merged.is_some() {
        return Ok(None);
    }
    Ok(job.project.forge.fetch(&task.claim.branch)?.filter(|head| is_unexpected(job, head)))
}

/// Like `moved_branch`, but fetches only if the forge shows another head, as it also may for a moment after a push.
pub fn confirms_move(job: &Job, shown: &Sha) -> Result<bool> {
    Ok(is_unexpected(job, shown) && moved_branch(job)?.is_some())
}

fn is_unexpected(job: &Job, head: &Sha) -> bool {
    Some(head) != job.task().history.lease() && head != job.task().head()
}

/// Whether the head holds a commit that the base has dropped. A merge would bring it back.
pub fn base_was_rewritten(job: &Job) -> Result<bool> {
    let task = job.task();
    if task.landing().merged.is_some() {
        return Ok(false);
    }
    let Some(head) = job.project.forge.fetch(&task.claim.base)? else { return Ok(false) };
    holds_dropped_commit(job, Fetched { branch: &task.claim.base, head: &head })
}

pub fn holds_dropped_commit(job: &Job, base: Fetched) -> Result<bool> {
    let history = &job.task().history;
    if history.bases.iter().all(|seen| seen == base.head) {
        return Ok(false);
    }
    // Git may have pruned a base that no commit of the task holds yet.
    if history.head.sha == history.base {
        return job.project.has_dropped(base, &history.base);
    }
    Ok(job.project.dropped_commit(base, &history.bases, &history.head.sha)?.is_some())
}
