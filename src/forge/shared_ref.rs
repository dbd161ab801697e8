//! The ref through which runners agree. It names one commit with one file, and only a compare-and-swap moves it.
//!
//! That commit's parents are the tasks' unpublished commits, not the state before it, so the ref has no history to grow.

use serde::{Deserialize, Serialize};

use super::{Push, Remote};
use crate::model::{Blame, Context, Result, Sha, Shared};

pub const SHARED_REF: &str = "refs/dispatch/shared";
const FILE: &str = "state.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    state: T,
}

impl Remote {
    pub fn fetch_shared(&self) -> Result<Option<Sha>> {
        // No branch can have this name, since ours are escaped.
        self.fetch_into(SHARED_REF, "=shared")
    }

    pub fn read_shared(&self, commit: &Sha) -> Result<Shared> {
        let text = self.git.read_texts(commit, &[FILE])?.pop().flatten().unwrap_or_default();
        let unreadable = |error| {
            let remedy = format!("delete it with `git push origin :{SHARED_REF}`; open pull requests are then adopted");
            Blame::Machine.fault(format!("{SHARED_REF} on the remote cannot be read ({error})"), remedy)
        };
        let stored: Versioned<serde_json::Value> = serde_json::from_str(&text).map_err(unreadable)?;
        if stored.version > VERSION {
            return Err(
                Blame::Machine.fault(format!("{SHARED_REF} was written by a newer dispatch"), "upgrade dispatch")
            );
        }
        serde_json::from_value(stored.state).map_err(unreadable)
    }

    /// Unsigned and in our own name: it is bookkeeping, and never ships.
    pub fn commit_shared(&self, shared: &Shared) -> Result<Sha> {
        let text = serde_json::to_vec_pretty(&Versioned { version: VERSION, state: shared })?;
        let blob: Sha = self.git.feed(&["hash-object", "-w", "--stdin"], &text)?.text().parse()?;
        let tree: Sha =
            self.git.feed(&["mktree"], format!("100644 blob {blob}\t{FILE}\n").as_bytes())?.text().parse()?;
        let kept = [&shared.issue, &shared.land].into_iter().flat_map(|lane| lane.tasks.values());
        let parents: std::collections::BTreeSet<&Sha> = kept.flat_map(|task| &task.commits).collect();
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let maker = format!("dispatch <dispatch@localhost> {} +0000", chrono::Utc::now().timestamp());
        let commit = format!("tree {tree}\n{parents}author {maker}\ncommitter {maker}\n\nThe state of dispatch\n");
        let written = self.git.feed(&["hash-object", "-w", "-t", "commit", "--stdin"], commit.as_bytes())?;
        written.text().parse().context("git named no commit")
    }

    /// Moves the ref if it is still at `old`. With `branch`, that is pushed too, and both move or neither does.
    pub fn swap_shared(&self, old: Option<&Sha>, new: &Sha, branch: Option<(&Sha, &str)>) -> Result<Push> {
        let expected = format!("--force-with-lease={SHARED_REF}:{}", old.map_or("", Sha::as_str));
        let mut refspecs = vec![format!("{new}:{SHARED_REF}")];
        refspecs.extend(branch.map(|(commit, name)| format!("{commit}:refs/heads/{name}")));
        self.send(&["--atomic", &expected], &refspecs)
    }
}
