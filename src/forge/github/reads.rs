//! Reads the overview and pull requests, and decides which users are trusted.

use serde_json::{Value, json};

use super::GitHub;
use super::graphql::{self, take, take_nodes};
use super::shapes::{Actor, FullPull, ListedIssue, ListedPull, Nodes, RawComment};
use crate::forge::access::require_usable;
use crate::forge::http::decode;
use crate::forge::{Access, Summary};
use crate::model::{
    Action, Blame, Comment, CommentId, Digest, Pull, PullNumber, PullRecord, PullReview, Result, Stance, Thread,
    ThreadId, Time, label, same_name,
};
use crate::tracker::IssueQueue;

impl GitHub {
    pub(super) fn read_overview(&self) -> Result<(Summary, IssueQueue)> {
        let variables = json!({
            "pullLabel": label::ORIGIN,
            "label": self.queue.label,
            "assignee": self.queue.assignee.as_deref().unwrap_or("none"),
            "byAssignee": self.queue.assignee.is_some(),
        });
        let lists = ["/repository/pulls", "/repository/labelled", "/repository/assigned"];
        let mut repository =
            take(&mut self.query(&graphql::tick(&self.labels.wanted), variables, &lists)?, "/repository");
        self.check_repository(&repository)?;
        let [issue_stamp, stamp] = ["recent", "pulls"].map(|list| Some(Digest::of([repository[list].to_string()])));
        let default = &repository["defaultBranchRef"];
        let default_branch = decode(json!([default["name"], default["target"]["oid"]]), "Tick")?;

        let mut listed: Vec<ListedIssue> = take_nodes(&mut repository, "/labelled", "Tick")?;
        if self.queue.assignee.is_some() {
            listed.extend(take_nodes(&mut repository, "/assigned", "Tick")?);
        }
        let mut issues: Vec<_> = listed.into_iter().map(|issue| issue.into_issue(&self.location.repository)).collect();
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        let pulls: Vec<ListedPull> = take_nodes(&mut repository, "/pulls", "Tick")?;
        let pulls = pulls.into_iter().filter(|pull| !pull.is_cross_repository).map(Pull::from).collect();
        let lacks_label = (0..self.labels.wanted.len()).any(|index| repository[format!("wanted{index}")].is_null());
        let queue = IssueQueue { issues, stamp: issue_stamp, lacks_label };
        Ok((Summary { pulls, default_branch: Some(default_branch), stamp }, queue))
    }

    fn check_repository(&self, repository: &Value) -> Result<()> {
        let name = &self.location.repository;
        let actual = repository["nameWithOwner"].as_str().ok_or_else(|| graphql::partial("it holds no repository"))?;
        if !same_name(actual, name) {
            let remedy = "run `git remote set-url` with its new address, or fix `forge.repo`";
            return Err(Blame::Machine.fault(format!("the repository {name} was renamed to {actual}"), remedy));
        }
        let archived = repository["isArchived"] == true;
        let no_issues = repository["hasIssuesEnabled"] == false;
        let read_only = matches!(repository["viewerPermission"].as_str(), Some("READ" | "TRIAGE"));
        require_usable(name, archived, no_issues, read_only, repository["defaultBranchRef"].is_null())
    }

    pub(super) fn read_pull(&self, number: PullNumber) -> Result<PullRecord> {
        let lists = ["comments", "reviews", "threads"].map(|list| format!("/repository/pullRequest/{list}"));
        let mut data = self.query(graphql::PULL, json!({ "number": number }), &lists.each_ref().map(String::as_str))?;
        let FullPull { listed, author, base, title, body, comments, reviews: all_reviews, threads: all_threads } =
            decode(take(&mut data, "/repository/pullRequest"), "Pull")?;
        let mut reviews = Vec::new();
        for mut review in all_reviews.nodes {
            let stance = match review.state.as_str() {
                "PENDING" => continue,
                "APPROVED" => Stance::Approves,
                "CHANGES_REQUESTED" => Stance::RequestsChanges,
                "DISMISSED" => Stance::Dismissed,
                _ => Stance::Comments,
            };
            let commit = review.commit.take().map(|commit| commit.oid);
            reviews.push(PullReview { commit, stance, comment: self.to_comment(review)? });
        }
        let mut threads = Vec::new();
        for thread in all_threads.nodes {
            let id = ThreadId(thread.id);
            let resolved = thread.is_resolved;
            let path = thread.path;
            let line = thread.line.or(thread.original_line);
            let url = thread.comments.nodes.first().and_then(|raw| raw.url.clone());
            threads.push(Thread { id, url, resolved, path, line, comments: self.comments(thread.comments)? });
        }
        Ok(PullRecord {
            author: author.as_ref().map(login).unwrap_or_default(),
            pull: listed.into(),
            base,
            title,
            body,
            comments: self.comments(comments)?,
            reviews,
            threads,
        })
    }

    pub(super) fn has_pending_review(&self, number: PullNumber) -> Result<bool> {
        let list = "/repository/pullRequest/reviews";
        let mut data = self.query(graphql::PULL, json!({ "number": number }), &[list])?;
        let reviews: Vec<RawComment> = take_nodes(&mut data, list, "Pull")?;
        Ok(reviews.iter().any(|review| review.state == "PENDING" && review.viewer_did_author))
    }

    pub(super) fn comments(&self, list: Nodes<RawComment>) -> Result<Vec<Comment>> {
        list.nodes.into_iter().filter(|raw| raw.state != "PENDING").map(|raw| self.to_comment(raw)).collect()
    }

    fn to_comment(&self, raw: RawComment) -> Result<Comment> {
        if raw.viewer_did_author
            && let Some(author) = raw.author.as_ref()
        {
            self.trust.grant(&login(author));
        }
        Ok(Comment { id: CommentId(raw.id), act: self.act(raw.author, raw.created_at)?, body: raw.body })
    }

    /// Trust depends on the actor's permission. A label proves nothing, because issue forms add labels too.
    pub(super) fn act(&self, actor: Option<Actor>, at: Time) -> Result<Action> {
        self.trust.act(actor.as_ref().map(login), at, |login| {
            Ok(actor.is_some_and(|actor| actor.kind == "User") && self.has_write_access(login)?)
        })
    }
}

/// Adds `[bot]` to a bot's login, so that a user with the same name cannot impersonate it.
pub(super) fn login(actor: &Actor) -> String {
    if actor.kind == "Bot" { format!("{}[bot]", actor.login.trim_end_matches("[bot]")) } else { actor.login.clone() }
}
