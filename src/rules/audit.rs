//! Distinguishes an agent's changes to the repository from a person's everyday ones.

use std::collections::BTreeSet;

use crate::model::{Sha, Task};

/// Whoever commits inside a task's worktree gets this address.
pub const AGENT_ADDRESS: &str = "dispatch@localhost";

/// What branching, pushing, adding a remote or an editor writes. None of it runs a program or moves our remote.
fn is_everyday(key: &str, remote: &str) -> bool {
    let section = key.split('.').next().unwrap_or_default();
    let name = key.rsplit('.').next().unwrap_or_default();
    match section {
        "branch" | "gui" | "color" | "advice" | "pull" | "rerere" | "maintenance" => true,
        "remote" => {
            matches!(name, "gh-resolved" | "tagopt" | "prune")
                || !key.starts_with(&format!("remote.{remote}.")) && matches!(name, "url" | "fetch")
        }
        "submodule" => matches!(name, "active" | "url"),
        "lfs" => matches!(name, "access" | "repositoryformatversion" | "locksverify"),
        _ => false,
    }
}

/// What `git lfs install` adds.
const LARGE_FILES: [&str; 4] = [
    "filter.lfs.clean\ngit-lfs clean -- %f",
    "filter.lfs.smudge\ngit-lfs smudge -- %f",
    "filter.lfs.process\ngit-lfs filter-process",
    "filter.lfs.required\ntrue",
];

/// The files that an output of `git config --list -z` includes, under any condition.
pub fn includes(list: &str) -> impl Iterator<Item = &str> {
    let entries = list.split('\0').filter_map(|entry| entry.split_once('\n'));
    entries.filter(|(key, _)| key.starts_with("include") && key.ends_with(".path")).map(|(_, path)| path)
}

/// The keys that differ between two outputs of `git config --list -z`.
pub fn changed_settings(before: &str, after: &str, remote: &str) -> Vec<String> {
    let entries = |list| str::split_terminator(list, '\0').collect::<BTreeSet<_>>();
    let before = entries(before);
    let after = entries(after);
    let added = after.difference(&before).filter(|entry| !LARGE_FILES.contains(entry));
    let keys = before.difference(&after).chain(added).filter_map(|entry| entry.split('\n').next());
    keys.filter(|key| !is_everyday(key, remote)).map(String::from).collect()
}

/// Among lines of commit, tree, author's and committer's address: those made in a worktree, and those that hold
/// work of this task which no person has been given yet.
pub fn agents_commits(log: &str, task: &Task) -> Vec<Sha> {
    let unseen = &task.history.made[task.history.made.len().min(task.delivery.shared_commits)..];
    let agents = |line: &str| {
        let fields: Vec<&str> = line.split(' ').collect();
        let commit: Sha = fields.first()?.parse().ok()?;
        let same_work = unseen.iter().any(|own| own.sha == commit || fields.get(1) == Some(&own.tree.as_str()));
        ((same_work || fields.contains(&AGENT_ADDRESS)) && !task.evidence.alarms.contains(&commit)).then_some(commit)
    };
    log.lines().filter_map(agents).collect()
}
