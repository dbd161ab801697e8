//! What of a task has reached the forge and its reviewers.

use super::{CiRetries, Commit, Digest, Draft, History, PullLink, Remark, Sha, Time};

#[derive(Debug, Clone, Default)]
pub struct Delivery {
    pub verified: Option<Sha>,
    pub published: Option<Sha>,
    pub pull: Option<PullLink>,
    /// What the pull request's commit leaves undone. Its merge then does not close the issue.
    pub remaining: Option<String>,
    /// The commit that is ready for review, and since when.
    pub handed_off: Option<(Sha, Time)>,
    pub ever_handed_off: bool,
    pub draft: Draft,
    /// How many of the builder's commits a person has been given, by a handoff or in a question.
    pub shared_commits: usize,
    /// The key of the view that the forge shows.
    pub shown: Option<Digest>,
    pub reviewed: Option<Reviewed>,
    /// The latest commit whose failed CI was held against the work.
    pub failed_ci: Option<Sha>,
    pub ci_retries: CiRetries,
}

/// The commit that a person last asked to have changed or, until then, the first one that they were given.
#[derive(Debug, Clone)]
pub struct Reviewed {
    pub commit: Commit,
    /// Its merge base.
    pub base: Sha,
    /// Its tree, with what has come in since that is no response: a newer base, a person's push, a check's output.
    pub untouched: Sha,
    pub requests: Vec<Remark>,
    /// The first commit that was handed off after the requests.
    pub answered: Option<Commit>,
}

impl Reviewed {
    pub(super) fn at_head(history: &History) -> Self {
        let commit = history.head.clone();
        let base = history.base.clone();
        Self { untouched: commit.tree.clone(), commit, base, requests: Vec::new(), answered: None }
    }

    /// The head moves, and not because the builder responded.
    pub(super) fn carry_over(&mut self, from: &Commit, to: &Commit) {
        if self.untouched != from.tree {
            return;
        }
        self.untouched = to.tree.clone();
        if let Some(answered) = self.answered.as_mut().filter(|answered| answered.tree == from.tree) {
            *answered = to.clone();
        }
    }
}
