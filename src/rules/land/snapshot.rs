//! What a merge is decided on.

use crate::model::{MergeRules, PullRecord, Sha};

/// A pull request, freshly read.
#[derive(Debug, Clone)]
pub struct PullSnapshot {
    pub record: PullRecord,
    pub terms: MergeRules,
    /// The issue for its failed deploy is closed.
    pub follow_up_closed: bool,
    /// The approved commits that differ from the task's head only by a clean merge of the base.
    pub same_change: Vec<Sha>,
}

impl PullSnapshot {
    pub fn new(record: PullRecord, terms: MergeRules) -> Self {
        Self { record, terms, follow_up_closed: false, same_change: Vec::new() }
    }
}
