//! The types of Gitea's responses. Null is accepted only for the lists that Gitea sends as null when empty.

use serde::Deserialize;

use crate::forge::http::with_lf;
use crate::model::{self, IssueNumber, Mergeable, Names, PullLink, PullNumber, PullState, Result, Sha, Time};

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Deserialize)]
pub struct Label {
    pub id: u64,
    pub name: String,
}

fn names(labels: &[Label]) -> Names {
    Names(labels.iter().map(|label| label.name.clone()).collect())
}

#[derive(Deserialize)]
pub struct Repository {
    pub archived: bool,
    pub empty: bool,
    pub has_issues: bool,
    pub default_branch: String,
    pub permissions: Permissions,
}

#[derive(Deserialize)]
pub struct Permissions {
    pub push: bool,
    pub admin: bool,
}

#[derive(Deserialize)]
pub struct Branch {
    pub commit: BranchHead,
    pub protected: bool,
    pub effective_branch_protection_name: String,
    pub user_can_push: bool,
    pub enable_status_check: bool,
    pub status_check_contexts: Option<Vec<String>>,
    pub required_approvals: usize,
}

#[derive(Deserialize)]
pub struct BranchHead {
    pub id: Sha,
}

#[derive(Deserialize)]
pub struct Issue {
    pub number: IssueNumber,
    pub title: String,
    pub body: String,
    html_url: String,
    state: String,
    pub user: Option<User>,
    pub created_at: Time,
    pub updated_at: Time,
    labels: Vec<Label>,
    assignees: Option<Vec<User>>,
    pub pull_request: Option<PullSummary>,
}

#[derive(Deserialize)]
pub struct PullSummary {
    merged: bool,
}

/// Gitea does not record why an issue was closed.
fn resolution(state: &str, pull: Option<&PullSummary>) -> model::Resolution {
    if state != "closed" {
        model::Resolution::Open
    } else if pull.is_some_and(|pull| !pull.merged) {
        model::Resolution::Unmerged
    } else {
        model::Resolution::Delivered
    }
}

impl Issue {
    pub fn resolution(&self) -> model::Resolution {
        resolution(&self.state, self.pull_request.as_ref())
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn assignees(&self) -> Names {
        Names(self.assignees.iter().flatten().map(|user| user.login.clone()).collect())
    }

    pub fn with_blockers(&self, blockers: Vec<String>) -> model::Issue {
        model::Issue {
            number: self.number,
            title: self.title.clone(),
            body: self.body.clone(),
            url: Some(self.html_url.clone()),
            open: self.is_open(),
            created: self.created_at,
            labels: names(&self.labels),
            assignees: self.assignees(),
            blockers,
        }
    }
}

/// The other end of a dependency or a mention. One that the token may not read has little more than its state.
#[derive(Deserialize)]
pub struct Linked {
    pub number: IssueNumber,
    state: String,
    pub repository: Option<Named>,
    pull_request: Option<PullSummary>,
}

impl Linked {
    pub fn resolution(&self) -> model::Resolution {
        resolution(&self.state, self.pull_request.as_ref())
    }
}

#[derive(Deserialize)]
pub struct Named {
    pub full_name: String,
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    pub user: Option<User>,
    #[serde(deserialize_with = "with_lf")]
    pub body: String,
    pub created_at: Time,
}

#[derive(Deserialize)]
pub struct TimelineEvent {
    #[serde(rename = "type")]
    pub kind: String,
    pub user: Option<User>,
    pub created_at: Time,
    pub body: String,
    pub label: Option<Label>,
    pub assignee: Option<User>,
    pub removed_assignee: bool,
    /// Where a mention comes from.
    pub ref_issue: Option<Linked>,
}

impl TimelineEvent {
    pub fn added_label(&self) -> Option<&str> {
        if self.kind != "label" || self.body != "1" {
            return None;
        }
        self.label.as_ref().map(|label| label.name.as_str())
    }

    pub fn added_assignee(&self) -> Option<&str> {
        let user = if self.kind == "assignees" && !self.removed_assignee { self.assignee.as_ref() } else { None };
        user.map(|user| user.login.as_str())
    }
}

#[derive(Deserialize)]
pub struct Pull {
    number: PullNumber,
    html_url: String,
    state: String,
    pub user: Option<User>,
    pub title: String,
    #[serde(deserialize_with = "with_lf")]
    pub body: String,
    pub created_at: Time,
    pub merged_at: Option<Time>,
    labels: Vec<Label>,
    pub draft: bool,
    /// Also false for a draft, and while Gitea is still computing it.
    pub mergeable: bool,
    pub merged: bool,
    pub merge_commit_sha: Option<String>,
    pub head: End,
    pub base: End,
}

#[derive(Deserialize)]
pub struct End {
    /// The branch's name. `ref` turns into something else once the branch is deleted.
    pub label: String,
    pub sha: String,
    repo_id: i64,
}

impl Pull {
    pub fn link(&self) -> PullLink {
        PullLink { number: self.number, url: Some(self.html_url.clone()) }
    }

    pub fn author(&self) -> String {
        // Gitea puts this user in the place of a deleted one.
        self.user.as_ref().map(|user| user.login.clone()).filter(|login| login != "Ghost").unwrap_or_default()
    }

    pub fn is_from_fork(&self) -> bool {
        self.head.repo_id != self.base.repo_id
    }

    pub fn listed(&self) -> Result<model::Pull> {
        Ok(model::Pull {
            link: self.link(),
            state: match self.state.as_str() {
                _ if self.merged => PullState::Merged,
                "closed" => PullState::Closed,
                _ => PullState::Open,
            },
            branch: self.head.label.clone(),
            head: self.head.sha.parse()?,
            draft: self.draft,
            labels: names(&self.labels),
            mergeable: if self.mergeable { Mergeable::Yes } else { Mergeable::Unknown },
        })
    }
}

#[derive(Deserialize)]
pub struct Review {
    pub id: u64,
    pub user: Option<User>,
    pub state: String,
    #[serde(deserialize_with = "with_lf")]
    pub body: String,
    /// Empty for a request.
    pub commit_id: String,
    pub submitted_at: Time,
    pub dismissed: bool,
    /// It counts towards the branch's required approvals.
    pub official: bool,
    pub comments_count: usize,
}

#[derive(Deserialize)]
pub struct LineComment {
    #[serde(flatten)]
    pub comment: Comment,
    pub html_url: String,
    pub path: String,
    /// In the new file, or 0.
    pub position: u32,
    /// In the old file, or 0.
    pub original_position: u32,
    pub resolver: Option<User>,
}

#[derive(Deserialize)]
pub struct Status {
    pub id: u64,
    pub status: String,
    pub context: String,
    pub description: String,
    pub target_url: String,
}
