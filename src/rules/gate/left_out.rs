//! What follows from files that the builder wrote and that no commit holds.

use crate::model::Task;

const MOST_NAMED: usize = 10;

/// Whether the builder has yet to decide about some. A tool that names its files at random would never let that end, so
/// it is asked once in an attempt. After that the pull request names them.
pub fn needs_the_builder(task: &Task) -> bool {
    let left_out = &task.evidence.left_out;
    let is_first_time = task.progress.round == 0 || !left_out.was_ever_told();
    left_out.commit.as_ref() == Some(task.head()) && left_out.is_news() && is_first_time
}

/// Why VERIFY returns the work to the builder. That uses no round, since nothing has failed.
pub fn objection(task: &Task) -> Option<String> {
    let has_returned = task.round.returns > 0 || task.landing().suggested;
    if needs_the_builder(task) && !has_returned { sentence(task) } else { None }
}

pub fn sentence(task: &Task) -> Option<String> {
    let paths = &task.evidence.left_out.paths;
    if paths.is_empty() {
        return None;
    }
    let named = paths[..paths.len().min(MOST_NAMED)].join(", ");
    let more = if paths.len() > MOST_NAMED { " and more" } else { "" };
    Some(format!("the commit lacks files that the agent wrote: {named}{more}"))
}
