//! Review threads: which of them the builder has to answer.

use super::trusted_text;
use crate::model::{Comment, Digest, OpenThread, PullRecord, Task, Thread, ThreadAnswer, ThreadOutcome, same_name};

/// The open threads in which a trusted person has the last word, with only trusted people's words.
pub fn unanswered(threads: &[Thread]) -> Vec<OpenThread> {
    let is_ours = |thread: &&Thread| {
        thread.comments.iter().rfind(|comment| comment.act.trusted).is_some_and(|last| last.marker().is_some())
    };
    threads.iter().filter(|thread| !thread.resolved && !is_ours(thread)).filter_map(as_open).collect()
}

/// None when no trusted person has written in it.
fn as_open(thread: &Thread) -> Option<OpenThread> {
    let remarks: Vec<_> =
        thread.comments.iter().filter(|comment| comment.is_from_a_trusted_person()).map(trusted_text::remark).collect();
    let last = remarks.last()?.id.clone();
    Some(OpenThread { thread: thread.id.clone(), last, path: thread.path.clone(), line: thread.line, remarks })
}

/// The builder's latest answer to the thread at this position.
pub fn answer(task: &Task, position: usize) -> Option<&ThreadAnswer> {
    task.threads.answers.iter().rfind(|answer| same_name(&answer.id, &OpenThread::id(position)))
}

/// Whether a commit has come of the work on the threads.
pub fn brought_commit(task: &Task) -> bool {
    task.threads.since.as_ref() != Some(task.head())
}

/// The builder's answer, if the host can stand behind it: a commit came of a "fixed", or a "not applicable" says why.
pub fn sound_answer(task: &Task, position: usize) -> Option<&ThreadAnswer> {
    answer(task, position).filter(|answer| match answer.outcome {
        ThreadOutcome::Fixed => task.threads.committed.iter().any(|id| same_name(id, &answer.id)),
        ThreadOutcome::NotApplicable => !answer.reply.trim().is_empty(),
    })
}

/// The key of the second lane's reply.
pub fn reply_key(task: &Task, thread: &OpenThread) -> String {
    format!("answer-{}", Digest::of([task.claimed.to_rfc3339(), thread.last.0.clone()]))
}

/// The open threads that the second lane has not taken up as they stand now. Whose marker ends one counts for nothing.
pub fn new_to(task: &Task, threads: &[Thread]) -> Vec<OpenThread> {
    let open = threads.iter().filter(|thread| !thread.resolved).filter_map(as_open);
    open.filter(|thread| task.threads.open.iter().all(|known| known.last != thread.last)).collect()
}

/// The thread gate: all that keeps the pull request from a merge, each with its link. A thread passes when the forge
/// says that it is resolved, or when its last comment is a reply that our own journal says clears it.
pub fn obstacles(task: &Task, record: &PullRecord) -> Vec<String> {
    let link = record.pull.link.url.clone().unwrap_or_default();
    let cleared = |thread: &Thread| {
        let marker = thread.comments.last().and_then(Comment::marker);
        let ours = |open: &OpenThread| open.thread == thread.id && marker == Some(&reply_key(task, open));
        task.threads.open.iter().any(ours)
            && task.landing.replies.iter().any(|(key, clears)| *clears && marker == Some(key))
    };
    let open = record.threads.iter().filter(|thread| !thread.resolved && !cleared(thread));
    let requests = super::settle::standing_requests(record).into_iter().filter(|request| request.act.trusted);
    requests
        .map(|request| format!("{} has requested changes ({link})", request.act.by))
        .chain(
            open.map(|thread| {
                format!("the thread on {} is open ({})", thread.path, thread.url.as_ref().unwrap_or(&link))
            }),
        )
        .collect()
}
