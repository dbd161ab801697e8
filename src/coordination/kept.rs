//! Gives a task's unpublished commits a ref of their own before the task leaves the shared state.

use crate::forge::{Push, Remote};
use crate::model::{Entry, LaneKind, Result, Sha, Shared, SharedTask, Task};

/// The shared ref may be all that holds them: the runner that made them, or this one, may be thrown away.
pub fn keep_commits_of_removed_tasks(remote: &Remote, lane: LaneKind, old: &Shared, new: &Shared) -> Result<()> {
    let removed = old.lane(lane).tasks.iter().filter(|(id, _)| !new.lane(lane).tasks.contains_key(id));
    for (id, task) in removed {
        for commit in unpublished(task) {
            let name = format!("refs/dispatch/kept/{lane}/{id}-{}", commit.short());
            // A rule of the forge must not make it impossible to end a task.
            if remote.send(&[], &[format!("{commit}:{name}")])? != Push::Done {
                remote.git.run(&["update-ref", &name, commit.as_str()])?;
            }
        }
    }
    Ok(())
}

/// All of them, if the journal is damaged.
fn unpublished(shared: &SharedTask) -> Vec<&Sha> {
    let entries: Option<Vec<Entry>> = shared.journal.lines().map(|line| serde_json::from_str(line).ok()).collect();
    let task = entries.and_then(|entries| Task::fold(&entries));
    let is_public = |task: &Task, commit: &Sha| {
        let pushed = [&task.delivery.published, &task.history.adopted, &task.landing().merged];
        *commit == task.history.base || pushed.iter().any(|public| public.as_ref() == Some(commit))
    };
    shared.commits.iter().filter(|commit| !task.as_ref().is_some_and(|task| is_public(task, commit))).collect()
}
