//! The land lane's types. Its task is one pull request, and has that pull request's number.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Action, Awaited, Commit, IssueNumber, LaneData, OpenThread, Pull, PullLink, Sha, State, Task, Time, Waiting,
};

/// An open pull request from anyone, as a list shows it.
#[derive(Debug, Clone)]
pub struct Candidate {
    pub pull: Pull,
    pub title: String,
    pub body: String,
    pub base: String,
    pub from_fork: bool,
    pub created: Time,
}

/// What decides whether a pull request may be taken, and merged.
#[derive(Debug, Clone)]
pub struct MergeRules {
    pub from_fork: bool,
    /// Each time a label was added, oldest first.
    pub labelled: Vec<(String, Action)>,
    pub merge_commit: Option<Sha>,
    /// How many approving reviews the base branch requires.
    pub required_approvals: usize,
    /// Why the forge will not merge it. dispatch respects this even if its token could override it.
    pub obstacle: Option<MergeObstacle>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum MergeObstacle {
    /// The forge counts too few approving reviews.
    Approval,
    /// The branch requires every thread to be resolved, and one is not.
    OpenThreads,
    /// Another rule of the branch is not met.
    Rule(String),
    /// The branch must be up to date with its base.
    Behind,
    /// In the merge queue, which is not merged.
    Queued,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Deployment {
    /// Also when there is none yet.
    Pending,
    Succeeded {
        url: Option<String>,
    },
    Failed {
        why: String,
    },
}

/// A model's report on the Test Plan's manual items.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ManualResults {
    /// One for each item that the prompt lists.
    pub results: Vec<ManualResult>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ManualResult {
    /// As the prompt gives it, counted from 1.
    pub item: usize,
    pub outcome: ManualOutcome,
    /// What was done and seen, or why it could not be run.
    #[serde(default)]
    pub note: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ManualOutcome {
    Passed,
    Failed,
    NotRun,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    /// The likely cause, with file and line, and the smallest change that would fix it.
    pub diagnosis: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "landing", rename_all = "snake_case")]
pub enum LandingEvent {
    /// Follows the claim. `text` is the description of a pull request that another tool opened.
    Taken {
        pull: PullLink,
        commit: Commit,
        closes: Vec<IssueNumber>,
        text: Option<String>,
        /// A person has merged it already, as `commit`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_merged: bool,
    },
    /// A person has changed which issues its text names.
    Closes {
        issues: Vec<IssueNumber>,
    },
    /// The base has been merged in. These threads are new since the last sync.
    Synced {
        threads: Vec<OpenThread>,
    },
    /// Our reply with this key is posted. It `clears` the thread where that is left unresolved on purpose.
    Replied {
        key: String,
        clears: bool,
    },
    /// Until `Labelled`, the pull request may have some of the old labels beside the new.
    Relabelling,
    Labelled {
        labels: Vec<String>,
    },
    ThreadsClear {
        commit: Sha,
    },
    LeftToPerson,
    /// dispatch merges as soon as a person has done this.
    Awaits {
        what: Awaited,
    },
    /// The text of a pull request that another tool opened has changed.
    Described {
        text: String,
    },
    /// In the issue lane's journal: a person took the pull request out of the land lane, or kept it out.
    Withheld,
    Enqueued,
    Dequeued,
    Merged {
        commit: Sha,
    },
    /// Found between stages: a person or the merge queue did it, or we did and were killed.
    SawMerge {
        commit: Sha,
    },
    Deployed {
        url: Option<String>,
    },
    DeployFailed {
        why: String,
    },
    ManualItems {
        items: Vec<String>,
    },
    FollowedUp {
        issue: IssueNumber,
    },
}

#[derive(Debug, Clone, Default)]
pub struct Landing {
    pub closes: Vec<IssueNumber>,
    pub text: Option<String>,
    /// The head as it was when the lane took it.
    pub arrived: Option<Sha>,
    /// The review and merge labels as dispatch last left them. Any difference is a person's change, except while
    /// `relabelling`.
    pub labels: Vec<String>,
    pub relabelling: bool,
    /// Whether this attempt's builder has been shown a passing review's notes.
    pub suggested: bool,
    pub replies: Vec<(String, bool)>,
    pub threads_clear: Option<Sha>,
    /// What the merge step left to a person.
    pub waiting: Option<Waiting>,
    pub enqueued: bool,
    pub merged: Option<Sha>,
    pub deploy: Deploy,
    pub follow_up: Option<IssueNumber>,
    /// The builder's corrections.
    pub title: Option<String>,
    pub description: Option<String>,
    /// Somebody has changed these since the lane took the pull request, so no correction replaces them.
    pub retitled: bool,
    pub redescribed: bool,
}

/// One attempt at the DEPLOY stage.
#[derive(Debug, Clone, Default)]
pub struct Deploy {
    pub live: bool,
    pub url: Option<String>,
    pub failure: Option<String>,
    pub manual_items: Vec<String>,
    pub manual_results: Option<ManualResults>,
    pub diagnosis: Option<String>,
}

impl Task {
    pub fn is_landing(&self) -> bool {
        matches!(self.lane, LaneData::Land(_))
    }

    /// Empty for a task of the issue lane.
    pub fn landing(&self) -> &Landing {
        static EMPTY: LazyLock<Landing> = LazyLock::new(Landing::default);
        match &self.lane {
            LaneData::Land(landing) => landing,
            LaneData::Issue(_) => &EMPTY,
        }
    }

    /// What a person has to do before dispatch merges.
    pub fn awaited(&self) -> Option<&Awaited> {
        match &self.landing().waiting {
            Some(Waiting::Merge(what)) if self.state() == State::Ready => Some(what),
            _ => None,
        }
    }

    /// It is done because its deploy passed, and not because a person accepted it or closed its follow-up.
    pub fn has_deployed(&self) -> bool {
        let deploy = &self.landing().deploy;
        self.state() == State::Done && deploy.live && deploy.failure.is_none() && self.progress.requested.is_none()
    }

    pub fn is_deploying(&self) -> bool {
        self.state().can_move() && self.landing().merged.is_some()
    }

    /// Merged, but its deploy has not passed. No other pull request is merged meanwhile.
    pub fn holds_merges(&self) -> bool {
        self.state() == State::Blocked && self.landing().merged.is_some()
    }
}
