//! Review threads: which of them the builder has to answer.

use super::trusted_text;
use crate::model::{Comment, Digest, OpenThread, PullRecord, Task, Thread, ThreadAnswer, ThreadOutcome, same_name};

/// The open threads whose last trusted comment is a person's, with only trusted people's comments.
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
    task.conversation.threads.answers.iter().rfind(|answer| same_name(&answer.id, &OpenThread::id(position)))
}

/// Whether the work on the threads produced a commit.
pub fn brought_commit(task: &Task) -> bool {
    task.conversation.threads.since.as_ref() != Some(task.head())
}

/// The builder's answer, if dispatch accepts it: "fixed" needs a commit, and "not applicable" needs a reason.
pub fn sound_answer(task: &Task, position: usize) -> Option<&ThreadAnswer> {
    answer(task, position).filter(|answer| match answer.outcome {
        ThreadOutcome::Fixed => task.conversation.threads.committed.iter().any(|id| same_name(id, &answer.id)),
        ThreadOutcome::NotApplicable => !answer.reply.trim().is_empty(),
    })
}

/// The key of the land lane's reply.
pub fn reply_key(task: &Task, thread: &OpenThread) -> String {
    format!("answer-{}", Digest::of([task.claimed.to_rfc3339(), thread.last.0.clone()]))
}

/// The open threads that are new or have changed since the land lane last read them. A marker in one is ignored.
pub fn new_to(task: &Task, threads: &[Thread]) -> Vec<OpenThread> {
    let open = threads.iter().filter(|thread| !thread.resolved).filter_map(as_open);
    open.filter(|thread| task.conversation.threads.open.iter().all(|known| known.last != thread.last)).collect()
}

/// The thread as the forge shows it now, if it is open and no trusted person has added to it since it was taken up.
pub fn unchanged<'a>(open: &OpenThread, threads: &'a [Thread]) -> Option<&'a Thread> {
    let thread = threads.iter().find(|thread| thread.id == open.thread && !thread.resolved)?;
    (as_open(thread)?.last == open.last).then_some(thread)
}

/// Whether a thread that is still open has no answer that dispatch accepts.
pub fn need_the_builder(task: &Task, threads: &[Thread]) -> bool {
    let mut taken_up = task.conversation.threads.open.iter().enumerate();
    taken_up.any(|(position, open)| unchanged(open, threads).is_some() && sound_answer(task, position).is_none())
}

/// Whether the thread ends in our one reply to its last trusted remark, and our own journal says that this clears it.
fn is_cleared(task: &Task, thread: &Thread) -> bool {
    let Some(key) = as_open(thread).map(|open| reply_key(task, &open)) else { return false };
    let reply = thread.comments.iter().position(|comment| comment.marker() == Some(&key));
    reply == Some(thread.comments.len() - 1) && task.landing().replies.contains(&(key, true))
}

/// The threads and reviews that prevent a merge, each with its link. Those of untrusted people count too.
pub fn obstacles(task: &Task, record: &PullRecord) -> Vec<String> {
    let link = record.pull.link.url.clone().unwrap_or_default();
    let open = record.threads.iter().filter(|thread| !thread.resolved && !is_cleared(task, thread));
    let open =
        open.map(|thread| format!("the thread on {} is open ({})", thread.path, thread.url.as_ref().unwrap_or(&link)));
    let requests = super::settle::standing_requests(record).into_iter();
    let requests = requests.filter(|request| !is_about_earlier_work(task, record, request));
    requests.map(|request| format!("{} has requested changes ({link})", request.act.by)).chain(open).collect()
}

/// A trusted person's request that newer commits have followed. The merge waits for their approval instead.
fn is_about_earlier_work(task: &Task, record: &PullRecord, request: &Comment) -> bool {
    let review = record.reviews.iter().find(|review| review.comment.id == request.id);
    let commit = review.and_then(|review| review.commit.as_ref());
    request.act.trusted && commit.is_some_and(|commit| !task.history.known.contains(commit))
}
