//! What a task and people have said to each other.

use super::{CommentId, Digest, OpenThread, Reason, Remark, Sha, Split, ThreadAnswer};

#[derive(Debug, Clone, Default)]
pub struct Conversation {
    /// Every question asked and every request made, oldest first.
    pub messages: Vec<Message>,
    /// The comments that can no longer start an attempt.
    pub handled: Vec<CommentId>,
    /// Those of them that started or resumed one.
    pub acted_on: Vec<CommentId>,
    /// The comments that the latest model call was given.
    pub given_comments: Vec<CommentId>,
    /// The text as that call was given it.
    pub(super) given_text: Option<Digest>,
    /// The split that the task came back from, since a person asked for more.
    pub earlier_split: Option<Split>,
    /// The review threads that this attempt has to answer.
    pub threads: Threads,
}

impl Conversation {
    pub(super) fn note_handled(&mut self, requests: &[Remark]) {
        for request in requests {
            self.handled.push(request.id.clone());
            self.acted_on.push(request.id.clone());
        }
    }
}

#[derive(Debug, Clone)]
pub enum Message {
    Question(Reason),
    Request(Remark),
}

#[derive(Debug, Clone, Default)]
pub struct Threads {
    pub open: Vec<OpenThread>,
    /// The head when the attempt started on them.
    pub since: Option<Sha>,
    /// Oldest first.
    pub answers: Vec<ThreadAnswer>,
    /// The ids that were answered by a call which also changed files.
    pub committed: Vec<String>,
}
