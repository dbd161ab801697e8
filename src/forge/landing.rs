use crate::config::MergeMethod;
use crate::model::{Candidate, Deployment, MergeRules, PullNumber, Result, Sha, Thread};

/// How many later deployments are searched for one that contains a commit.
pub(super) const LATER_DEPLOYMENTS: usize = 10;

#[derive(Debug, PartialEq)]
pub enum Merge {
    Merged,
    Queued,
    /// The branch must be up to date with its base, which the forge only reported at the merge.
    Behind,
    /// The head moved, or a rule of the forge is not met. Holds the forge's message.
    Refused(String),
}

/// What the land lane needs from a hosted forge.
pub trait Merging {
    /// All open pull requests, whoever opened them.
    fn open_pulls(&self) -> Result<Vec<Candidate>>;
    /// The most recently merged pull requests, each with the time of its merge as `created`. One page is enough.
    fn merged_pulls(&self) -> Result<Vec<Candidate>>;
    fn terms(&self, number: PullNumber) -> Result<MergeRules>;
    /// Returns false if the forge cannot resolve threads.
    fn resolve(&self, thread: &Thread) -> Result<bool>;
    /// Those that the repository allows into this branch, in the order squash, merge, rebase.
    fn merge_methods(&self, base: &str) -> Result<Vec<MergeMethod>>;
    /// Merges exactly `head`, through the merge queue if there is one. Never bypasses branch protection.
    fn merge(&self, number: PullNumber, head: &Sha, method: MergeMethod, title: &str, message: &str) -> Result<Merge>;
    /// Only needed on a forge whose `merge` can return `Queued`.
    fn leave_queue(&self, _number: PullNumber) -> Result<()> {
        Ok(())
    }
    /// If the commit's own deployment has not succeeded, a successful one of a later commit that contains it counts.
    fn deployment(&self, commit: &Sha, environment: &str) -> Result<Deployment>;
}
