//! What a merge waits for.

use serde::{Deserialize, Serialize};
use strum::Display;

/// What a person has to do before dispatch merges. Each text follows "waits for".
#[derive(Debug, Clone, PartialEq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Awaited {
    #[strum(to_string = "an approval")]
    Approval(WhyApproval),
    #[strum(to_string = "the label `{0}` to be removed")]
    Hold(String),
    #[strum(to_string = "its threads to be resolved")]
    ResolvedThreads,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhyApproval {
    Required,
    NoNewTest,
    /// The pull request has changed since a person approved it.
    Outdated,
    /// The forge dismissed an approval, as it may at any push.
    Dismissed,
    /// A person asked for changes to an earlier commit, and has not looked again.
    ChangesRequested,
}
