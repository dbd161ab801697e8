//! The types of GitHub's responses. Strict on purpose: a missing list must be an error, not an empty one.

use serde::Deserialize;

use crate::forge::http::with_lf;
use crate::model::{Issue, IssueNumber, Mergeable, Names, Pull, PullLink, PullNumber, PullState, Sha, Time, same_name};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Nodes<T> {
    pub nodes: Vec<T>,
    #[serde(default)]
    pub total_count: usize,
}

#[derive(Deserialize)]
pub struct Named {
    #[serde(alias = "login", alias = "nameWithOwner")]
    pub name: String,
}

fn names(list: Nodes<Named>) -> Names {
    Names(list.nodes.into_iter().map(|node| node.name).collect())
}

#[derive(Deserialize)]
pub struct Access {
    pub permission: String,
}

#[derive(Deserialize)]
pub struct Actor {
    #[serde(rename = "__typename")]
    pub kind: String,
    pub login: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedIssue {
    number: IssueNumber,
    title: String,
    body: String,
    url: String,
    state: String,
    created_at: Time,
    labels: Nodes<Named>,
    assignees: Nodes<Named>,
    blocked_by: Option<Nodes<Option<Dependency>>>,
    sub_issues: Option<Nodes<Option<Dependency>>>,
}

#[derive(Deserialize)]
struct Dependency {
    number: IssueNumber,
    state: String,
    repository: Named,
}

/// Names the open ones, and says `hidden` if the token cannot see them all.
fn still_open(list: Option<Nodes<Option<Dependency>>>, repository: &str, prefix: &str, hidden: &str) -> Vec<String> {
    let (total, seen): (usize, Vec<Dependency>) =
        list.map(|list| (list.total_count, list.nodes.into_iter().flatten().collect())).unwrap_or_default();
    let open = seen.iter().filter(|blocker| blocker.state != "CLOSED").map(|blocker| {
        let own = same_name(&blocker.repository.name, repository);
        format!("{prefix}{}#{}", if own { "" } else { &blocker.repository.name }, blocker.number)
    });
    open.chain((total > seen.len()).then(|| format!("{hidden} that the token cannot see"))).collect()
}

impl ListedIssue {
    pub fn is_linked_to(&self, blocker: IssueNumber, repository: &str) -> bool {
        let mut blockers = self.blocked_by.iter().flat_map(|list| &list.nodes).flatten();
        blockers.any(|other| other.number == blocker && same_name(&other.repository.name, repository))
    }

    pub fn into_issue(self, repository: &str) -> Issue {
        let mut blockers = still_open(self.blocked_by, repository, "", "an issue");
        blockers.extend(still_open(self.sub_issues, repository, "its sub-issue ", "a sub-issue"));
        Issue {
            number: self.number,
            title: self.title,
            body: self.body,
            url: Some(self.url),
            open: self.state == "OPEN",
            created: self.created_at,
            labels: names(self.labels),
            assignees: names(self.assignees),
            blockers,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedPull {
    number: PullNumber,
    url: String,
    state: String,
    is_draft: bool,
    pub is_cross_repository: bool,
    head_ref_name: String,
    head_ref_oid: Sha,
    mergeable: String,
    labels: Nodes<Named>,
}

pub fn mergeable(value: &str) -> Mergeable {
    match value {
        "MERGEABLE" => Mergeable::Yes,
        "CONFLICTING" => Mergeable::Conflicting,
        _ => Mergeable::Unknown,
    }
}

impl From<ListedPull> for Pull {
    fn from(pull: ListedPull) -> Self {
        Pull {
            link: PullLink { number: pull.number, url: Some(pull.url) },
            state: match pull.state.as_str() {
                "MERGED" => PullState::Merged,
                "CLOSED" => PullState::Closed,
                _ => PullState::Open,
            },
            branch: pull.head_ref_name,
            head: pull.head_ref_oid,
            draft: pull.is_draft,
            labels: names(pull.labels),
            mergeable: mergeable(&pull.mergeable),
        }
    }
}

/// A comment, a review, or a comment in a thread.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawComment {
    #[serde(alias = "fullDatabaseId")]
    pub id: String,
    #[serde(default)]
    pub state: String,
    #[serde(deserialize_with = "with_lf")]
    pub body: String,
    pub created_at: Time,
    pub url: Option<String>,
    pub viewer_did_author: bool,
    pub author: Option<Actor>,
    /// Only of a review.
    pub commit: Option<Commit>,
}

#[derive(Deserialize)]
pub struct Commit {
    pub oid: Sha,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mention {
    pub is_cross_repository: bool,
    pub source: Source,
}

#[derive(Deserialize)]
#[serde(tag = "__typename")]
pub enum Source {
    PullRequest(Box<MentioningPull>),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MentioningPull {
    #[serde(flatten)]
    pub listed: ListedPull,
    #[serde(deserialize_with = "with_lf")]
    pub body: String,
    pub merged_at: Option<Time>,
    pub author: Option<Actor>,
}

#[derive(Deserialize)]
pub struct FullIssue {
    #[serde(flatten)]
    pub listed: ListedIssue,
    pub author: Option<Actor>,
    pub comments: Nodes<RawComment>,
    pub edits: Nodes<Edit>,
    pub mentions: Nodes<Option<Mention>>,
    pub timeline: Nodes<TimelineEvent>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    pub edited_at: Time,
    pub editor: Option<Actor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TimelineEvent {
    #[serde(rename = "__typename")]
    pub kind: String,
    pub created_at: Time,
    pub actor: Option<Actor>,
    #[serde(alias = "label", alias = "assignee")]
    pub subject: Option<Named>,
}

#[derive(Deserialize)]
pub struct FullPull {
    #[serde(rename = "baseRefName")]
    pub base: String,
    #[serde(flatten)]
    pub listed: ListedPull,
    pub author: Option<Actor>,
    pub title: String,
    #[serde(deserialize_with = "with_lf")]
    pub body: String,
    pub comments: Nodes<RawComment>,
    pub reviews: Nodes<RawComment>,
    pub threads: Nodes<FullThread>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FullThread {
    pub id: String,
    pub is_resolved: bool,
    pub path: String,
    pub line: Option<u32>,
    pub original_line: Option<u32>,
    pub comments: Nodes<RawComment>,
}
