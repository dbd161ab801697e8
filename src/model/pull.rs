use serde::{Deserialize, Serialize};

use super::{Comment, Issue, IssueNumber, Names, PullNumber, Sha};

#[derive(Debug, Clone, PartialEq)]
pub struct Pull {
    pub link: PullLink,
    pub state: PullState,
    pub branch: String,
    pub head: Sha,
    pub draft: bool,
    pub labels: Names,
    pub mergeable: Mergeable,
}

impl Pull {
    /// Tasks are found by number, never by slug: a title may change.
    pub fn issue(&self) -> Option<IssueNumber> {
        self.branch.strip_prefix("agent/")?.split('-').next()?.parse().ok()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PullLink {
    pub number: PullNumber,
    pub url: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PullState {
    Open,
    Merged,
    Closed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mergeable {
    Yes,
    Conflicting,
    Unknown,
}

/// A pull request with its text and all that people said on it.
#[derive(Debug, Clone)]
pub struct PullRecord {
    pub pull: Pull,
    pub title: String,
    pub body: String,
    pub comments: Vec<Comment>,
}

/// What one tick needs to know of the forge.
#[derive(Debug, Clone, Default)]
pub struct Overview {
    /// Open issues that carry the queue's label or assignee.
    pub issues: Vec<Issue>,
    /// Open agent pull requests, drafts too.
    pub pulls: Vec<Pull>,
}

/// Issues and pull requests both take labels and comments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Issue(IssueNumber),
    Pull(PullNumber),
}
