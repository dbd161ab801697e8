//! Review threads: which of them the builder has to answer.

use super::trusted_text;
use crate::model::{OpenThread, Task, Thread, ThreadAnswer, same_name};

/// The open threads in which a trusted person has the last word, with only trusted people's words.
pub fn unanswered(threads: &[Thread]) -> Vec<OpenThread> {
    let unanswered = |thread: &Thread| {
        let last =
            thread.comments.iter().rfind(|comment| comment.act.trusted).filter(|comment| comment.marker().is_none())?;
        let remarks =
            thread.comments.iter().filter(|comment| comment.is_from_a_trusted_person()).map(trusted_text::remark);
        Some(OpenThread {
            thread: thread.id.clone(),
            last: last.id.clone(),
            path: thread.path.clone(),
            line: thread.line,
            remarks: remarks.collect(),
        })
    };
    threads.iter().filter(|thread| !thread.resolved).filter_map(unanswered).collect()
}

/// The builder's latest answer to the thread at this position.
pub fn answer(task: &Task, position: usize) -> Option<&ThreadAnswer> {
    task.threads.answers.iter().rfind(|answer| same_name(&answer.id, &OpenThread::id(position)))
}

/// Whether a commit has come of the work on the threads.
pub fn brought_commit(task: &Task) -> bool {
    task.threads.since.as_ref() != Some(task.head())
}
