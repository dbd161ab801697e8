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

/// A push that succeeds only if the branch is still where it is expected.
#[derive(Clone, Copy)]
pub struct BranchPush<'a> {
    pub name: &'a str,
    pub commit: &'a Sha,
    /// None if the branch must not exist yet.
    pub expected: Option<&'a Sha>,
}

/// Moves the ref if it is still at `old`. If `branch` is given, both are pushed atomically.
pub fn swap(remote: &Remote, old: Option<&Sha>, new: &Sha, branch: Option<BranchPush>) -> Result<Push> {
    let state_lease = lease(SHARED_REF, old);
    let mut refspecs = vec![format!("{new}:{SHARED_REF}")];
    let Some(branch) = branch else { return remote.send(&["--atomic", &state_lease], &refspecs) };

    let reference = format!("refs/heads/{}", branch.name);
    refspecs.push(format!("{}:{reference}", branch.commit));
    remote.send(&["--atomic", &state_lease, &lease(&reference, branch.expected)], &refspecs)
}

fn lease(reference: &str, expected: Option<&Sha>) -> String {
    format!("--force-with-lease={reference}:{}", expected.map_or("", Sha::as_str))
}
