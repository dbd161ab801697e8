//! The git ref that holds the shared state: one commit with one file, updated only by compare-and-swap.
//!
//! The commit's parents are the tasks' unpublished commits, not the previous state, so no history builds up.

use serde::{Deserialize, Serialize};

use crate::forge::{Push, Remote};
use crate::model::{Blame, Context, Result, Sha, Shared};

pub const SHARED_REF: &str = "refs/dispatch/shared";
const FILE: &str = "state.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    state: T,
}

pub fn fetch(remote: &Remote) -> Result<Option<Sha>> {
    // No fetched branch can have this name, because branch names are escaped.
    remote.fetch_into(SHARED_REF, "=shared")
}

pub fn read(remote: &Remote, commit: &Sha) -> Result<Shared> {
    let text = remote.git.read_texts(commit, &[FILE])?.pop().flatten().unwrap_or_default();
    let unreadable = |error| {
        let remedy =
            format!("delete it with `git push origin :{SHARED_REF}`; dispatch then recovers tasks from their open PRs");
        Blame::Machine.fault(format!("{SHARED_REF} on the remote cannot be read ({error})"), remedy)
    };
    let stored: Versioned<serde_json::Value> = serde_json::from_str(&text).map_err(unreadable)?;
    if stored.version > VERSION {
        return Err(Blame::Machine.fault(format!("{SHARED_REF} was written by a newer dispatch"), "upgrade dispatch"));
    }
    serde_json::from_value(stored.state).map_err(unreadable)
}

/// The commit is unsigned and authored by dispatch, because it is never merged.
pub fn commit(remote: &Remote, shared: &Shared) -> Result<Sha> {
    let text = serde_json::to_vec_pretty(&Versioned { version: VERSION, state: shared })?;
    let blob: Sha = remote.git.feed(&["hash-object", "-w", "--stdin"], &text)?.text().parse()?;
    let tree: Sha = remote.git.feed(&["mktree"], format!("100644 blob {blob}\t{FILE}\n").as_bytes())?.text().parse()?;
    let kept = [&shared.issue, &shared.land].into_iter().flat_map(|lane| lane.tasks.values());
    let parents: std::collections::BTreeSet<&Sha> = kept.flat_map(|task| &task.commits).collect();
    let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
    let identity = format!("dispatch <dispatch@localhost> {} +0000", chrono::Utc::now().timestamp());
    let commit = format!("tree {tree}\n{parents}author {identity}\ncommitter {identity}\n\nThe state of dispatch\n");
    let written = remote.git.feed(&["hash-object", "-w", "-t", "commit", "--stdin"], commit.as_bytes())?;
    written.text().parse().context("git named no commit")
}

/// Moves the ref if it is still at `old`. If `branch` is given, both are pushed atomically. It is a commit and git's
/// form of a lease: `NAME:EXPECTED`, where nothing after the colon expects no branch.
pub fn swap(remote: &Remote, old: Option<&Sha>, new: &Sha, branch: Option<(&Sha, &str)>) -> Result<Push> {
    let expected = format!("--force-with-lease={SHARED_REF}:{}", old.map_or("", Sha::as_str));
    let mut refspecs = vec![format!("{new}:{SHARED_REF}")];
    let Some((commit, lease)) = branch else { return remote.send(&["--atomic", &expected], &refspecs) };

    let (name, _) = lease.split_once(':').context("a branch was pushed without a lease")?;
    refspecs.push(format!("{commit}:refs/heads/{name}"));
    remote.send(&["--atomic", &expected, &format!("--force-with-lease=refs/heads/{lease}")], &refspecs)
}
