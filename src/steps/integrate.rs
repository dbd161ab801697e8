//! Takes in what people did to a task's branch and its base.

use super::{commit, replay, rewrites, scope};
use crate::context::Job;
use crate::context::rewrites::Fetched;
use crate::git::worktree::Merged;
use crate::model::{Blame, Commit, Context, Event, Fault, Halt, Incoming, MergeCommit, Origin, Result, Sha, TestProof};
use crate::render::commits::Purpose;
use crate::rules::diff::additions;

/// The task's new head, and how it came about. None if there was nothing to take in.
type Moved = Option<(Commit, Origin)>;

/// Runs before the worktree is read, since git may have pruned a base that no ref held yet.
pub fn before_checkout(job: &mut Job) -> Result<()> {
    let history = &job.task().history;
    if history.head.sha != history.base || history.pushed.is_some() || !rewrites::base_was_rewritten(job)? {
        return Ok(());
    }
    job.folder.void_open_call(job.task())?;
    let onto = job.project.git.commit_at(&fetch_base(job)?)?;
    job.hold(&onto.sha)?;
    job.worktree.create(&onto, &job.task().claim.base, &onto.sha, &job.project.setting.checkout)?;

    let origin = Origin::Rebased { onto: onto.clone(), conflicts: Vec::new(), unmarked: Vec::new(), copies: None };
    record(job, Some((onto, origin)))
}

/// Takes in whatever the task has to before its next stage.
pub fn pending(job: &mut Job) -> Result<()> {
    loop {
        let history = &job.task().history;
        let has_commits = history.head.sha != history.base || history.pushed.is_some();
        if has_commits && job.task().progress.incoming.is_none() && rewrites::base_was_rewritten(job)? {
            job.record(Event::Noticed { incoming: Incoming::Base })?;
        }

        let task = job.task();
        let wants_base = task.progress.wants_fresh_base && task.history.conflicts.is_empty();
        let Some(incoming) = task.progress.incoming.or(wants_base.then_some(Incoming::Base)) else { return Ok(()) };
        if task.builder.open_call.as_ref().is_some_and(|call| call.role.builds()) {
            // Or the merge would drop the edits of an answer that is still to be adopted.
            commit::builders_edits(job, Purpose::Fix(None))?;
        }
        let moved = match incoming {
            Incoming::Branch => take_branch(job)?,
            Incoming::Base => take_base(job)?,
        };
        record(job, moved)?;
    }
}

/// Brings the branch up to date with its base, in the middle of a stage.
pub fn base(job: &mut Job) -> Result<()> {
    if let Some(moved) = take_base(job)? {
        record(job, Some(moved))?;
    }
    Ok(())
}

/// Has the base taken in before the next stage, unless that has just been tried to no effect. Says whether it will be.
pub fn notice_base(job: &mut Job) -> Result<bool> {
    if job.task().round.stale == Some((job.task().head().clone(), Incoming::Base)) {
        return Ok(false);
    }
    job.record(Event::Noticed { incoming: Incoming::Base })?;
    Ok(true)
}

fn fetch_base(job: &Job) -> Result<Sha> {
    let name = &job.task().claim.base;
    job.project
        .forge
        .fetch(name)?
        .ok_or_else(|| Blame::Task.fault(format!("the base branch `{name}` is gone"), "restore it"))
}

fn take_base(job: &mut Job) -> Result<Moved> {
    let git = &job.project.git;
    let base = fetch_base(job)?;
    if rewrites::holds_dropped_commit(job, Fetched { branch: &job.task().claim.base, head: &base })? {
        // Whoever rewrote the base may have rewritten the branch too.
        if rewrites::moved_branch(job)?.is_some()
            && let Some(moved) = take_branch(job)?
        {
            return Ok(Some(moved));
        }
        return replay::onto_base(job, &git.commit_at(&base)?).map(Some);
    }

    let history = &job.task().history;
    // Conflicts are resolved one merge at a time.
    if !history.conflicts.is_empty() || git.is_ancestor(&base, &history.head.sha)? {
        return Ok(None);
    }
    if history.pushed.is_none() && git.is_ancestor(&history.head.sha, &base)? {
        let origin = Origin::Merged {
            other: base.clone(),
            merge_base: base.clone(),
            conflicts: Vec::new(),
            unmarked: Vec::new(),
            from: Incoming::Base,
            below_drafts: None,
            changes_diff: false,
        };
        return Ok(Some((git.commit_at(&base)?, origin)));
    }
    merge(job, &base, Incoming::Base).map(Some)
}

/// Commits that a person added are merged with the unpublished work. After any other move, the old head is not theirs
/// any more, and is never merged back.
fn take_branch(job: &mut Job) -> Result<Moved> {
    let project = job.project;
    let task = job.task();
    let history = &task.history;
    let Some(theirs) = project.forge.fetch(&task.claim.branch)? else { return Ok(None) };
    if history.lease() == Some(&theirs) {
        return Ok(None);
    }
    let fetched = Fetched { branch: &task.claim.branch, head: &theirs };
    let was_rewritten = history.lease().map_or(Ok(false), |old| project.has_dropped(fetched, old))?;
    if is_own_push(job, &theirs)? {
        job.record(Event::FoundPushed { commit: theirs })?;
        return Ok(None);
    }

    let is_rebuilt = history.pushed.as_ref().is_some_and(|pushed| pushed.local != pushed.head);
    if !was_rewritten && (history.lease() == Some(task.head()) || project.git.is_ancestor(task.head(), &theirs)?) {
        return Ok(Some((project.git.commit_at(&theirs)?, Origin::Adopted { merge_base: fork_point(job, &theirs)? })));
    }
    if was_rewritten || is_rebuilt || !history.conflicts.is_empty() {
        return replay::onto_branch(job, &project.git.commit_at(&theirs)?, fork_point(job, &theirs)?).map(Some);
    }
    merge(job, &theirs, Incoming::Branch).map(Some)
}

/// Whether the branch has moved on to one of the task's own commits, as when a kill came right after a push.
fn is_own_push(job: &Job, theirs: &Sha) -> Result<bool> {
    let history = &job.task().history;
    let Some(pushed) = history.lease() else { return job.project.git.is_ancestor(theirs, &history.head.sha) };
    Ok(job.project.git.commits(&[&history.head.sha], &[pushed, &history.base])?.contains(theirs))
}

fn fork_point(job: &Job, tip: &Sha) -> Result<Sha> {
    let task = job.task();
    let base = Fetched { branch: &task.claim.base, head: &fetch_base(job)? };
    let work: Vec<Sha> = task.history.made.iter().map(|commit| commit.sha.clone()).collect();
    let fork = job.project.fork_point(base, &task.history.bases, tip, &work)?;
    fork.with_context(|| format!("{} and `{}` share no history", tip.short(), base.branch))
}

/// Earlier work stays in ordinary commits. It lies below the merge if it may be published, and otherwise above it,
/// where the builder's next commit can still replace it.
fn merge(job: &mut Job, other: &Sha, from: Incoming) -> Result<(Commit, Origin)> {
    let git = &job.project.git;
    let purpose = if job.task().evidence.scope.is_some() { Purpose::Fix(None) } else { Purpose::Change(None) };
    job.squash(purpose)?;
    let history = &job.task().history;
    let commit_merge =
        |ours: &Sha, tree: &Sha| job.make_commit(tree, &[ours.clone(), other.clone()], Purpose::Merge(from));

    let Merged { tree, conflicts, unmarked } = git.merge_keeping_additions(&history.head.sha, other)?;
    let mut below_drafts = None;
    let head = if history.has_drafts() && !may_be_published(job)? {
        let bare = git.merge_keeping_additions(&history.accepted, other)?;
        let merge = commit_merge(&history.accepted, &bare.tree)?;
        below_drafts = Some(MergeCommit { commit: merge.sha.clone(), conflicts: bare.conflicts });
        job.on_top_of(&merge, &tree, purpose)?
    } else {
        commit_merge(&history.head.sha, &tree)?
    };

    let merge_base = match from {
        Incoming::Base => other.clone(),
        Incoming::Branch => fork_point(job, &head.sha)?,
    };
    let may_keep_review = from == Incoming::Base && conflicts.is_empty() && job.task().round.reviewed;
    let changes_diff = may_keep_review && !has_same_diff(job, other, &head.sha)?;
    let other = other.clone();
    Ok((head, Origin::Merged { other, merge_base, conflicts, unmarked, from, below_drafts, changes_diff }))
}

/// Whether the diff from `base` to `head` is the one that the task has now.
fn has_same_diff(job: &Job, base: &Sha, head: &Sha) -> Result<bool> {
    Ok(additions::has_nothing_new(&job.changes()?, &job.project.git.changes(base, head)?))
}

/// Drafts that are too large to scan may not.
fn may_be_published(job: &Job) -> Result<bool> {
    match passes_scans(job) {
        Err(Halt::Fault(Fault { blame: Blame::Task, .. })) => Ok(false),
        scanned => scanned,
    }
}

fn passes_scans(job: &Job) -> Result<bool> {
    Ok(scope::faults(job, &job.changes()?)?.is_empty() && !job.adds_a_secret(job.task().head())?)
}

fn record(job: &mut Job, moved: Moved) -> Result<()> {
    if let Some((head, _)) = &moved {
        job.worktree.restore(head)?;
        job.hold(&head.sha)?;
        forget_what_was_removed(job, head)?;
    }
    job.record(Event::TookIn { moved })?;
    job.worktree.set_base(&job.task().claim.base, &job.task().history.base)?;
    job.worktree.present(job.task().head())
}

/// Evidence that needs a commit or a file which a person removed would otherwise bring it back.
fn forget_what_was_removed(job: &mut Job, head: &Commit) -> Result<()> {
    let git = &job.project.git;

    if let Some(TestProof::Red { run, .. }) = &job.task().evidence.test
        && !git.contains(&head.sha, &run.check.commit.sha)?
    {
        job.record(Event::TestJudged(TestProof::Rewritten { commit: run.check.commit.sha.clone() }))?;
    }

    let examples = job.task().evidence.counter_examples.iter().filter(|example| example.is_committed);
    let paths: Vec<&str> = examples.map(|example| &*example.file.path).collect();
    let before = git.read_texts(job.task().head(), &paths)?;
    let after = git.read_texts(&head.sha, &paths)?;
    let removed = (0..paths.len()).filter(|at| before[*at].is_some() && after[*at].is_none());
    let paths: Vec<String> = removed.map(|at| paths[at].into()).collect();
    if !paths.is_empty() {
        job.record(Event::TestsRemoved { paths })?;
    }
    Ok(())
}
