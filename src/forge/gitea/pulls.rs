//! Pull requests. On Gitea, a draft is a title that starts with `WIP:`, and a thread is the comments on one line.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;
use ureq::http::Method;

use super::Gitea;
use super::shapes::{LineComment, Pull, Review};
use crate::forge::Access;
use crate::model::{
    self, Blame, Comment, CommentId, Mergeable, Names, PullNumber, PullRecord, PullReview, PullState, Result, Stance,
    Thread, ThreadId,
};

/// The suffix for the id of a thread on a removed line.
pub const OLD_SIDE: &str = ":old";

pub fn title(title: &str, draft: bool) -> String {
    static MARK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)^(\s*(wip:|\[wip\]))+\s*").expect("a fixed pattern"));
    format!("{}{}", if draft { "WIP: " } else { "" }, MARK.replace(title, ""))
}

impl Gitea {
    pub(super) fn list_pulls(&self) -> Result<Vec<Pull>> {
        self.http.list("pulls?state=open&sort=oldest")
    }

    pub(super) fn find_pull(&self, number: PullNumber) -> Result<Pull> {
        let deleted = || Blame::Task.fault(format!("PR {number} was deleted on the forge"), "its task cannot continue");
        self.http.get(&format!("pulls/{number}"))?.found()?.ok_or_else(deleted)
    }

    /// Gitea reports both conflicts and drafts as "not mergeable", so ask git.
    pub(super) fn with_mergeability(&self, found: &Pull) -> Result<model::Pull> {
        let mut pull = found.listed()?;
        if pull.mergeable != Mergeable::Yes && pull.state == PullState::Open && !found.is_from_fork() {
            pull.mergeable =
                self.remote.mergeable((&pull.branch, &pull.head), (&found.base.label, &found.base.sha.parse()?))?;
        }
        Ok(pull)
    }

    /// The submitted reviews, oldest first.
    pub(super) fn reviews(&self, number: PullNumber) -> Result<Vec<Review>> {
        let mut reviews: Vec<Review> = self.http.list(&format!("pulls/{number}/reviews"))?;
        reviews.retain(|review| !matches!(review.state.as_str(), "PENDING" | "REQUEST_REVIEW"));
        reviews.sort_by_key(|review| (review.submitted_at, review.id));
        Ok(reviews)
    }

    /// The list shows an administrator other people's pending reviews too.
    pub(super) fn has_pending_review(&self, number: PullNumber) -> Result<bool> {
        let mut reviews: Vec<Review> = self.http.list(&format!("pulls/{number}/reviews"))?;
        reviews.retain(|review| review.state == "PENDING");
        let own = if reviews.is_empty() { None } else { self.login()? };
        Ok(reviews.into_iter().any(|review| review.user.map(|user| user.login) == own))
    }

    /// A request makes Gitea stop counting that user's approval or request for changes, so those users are left out.
    pub(super) fn ask_for_reviews(&self, number: PullNumber, logins: &[&str]) -> Result<()> {
        let mut standing = if logins.is_empty() { Vec::new() } else { self.reviews(number)? };
        standing.retain(|review| !review.dismissed && matches!(review.state.as_str(), "APPROVED" | "REQUEST_CHANGES"));
        let decided = Names(standing.into_iter().filter_map(|review| Some(review.user?.login)).collect());
        // One request for each, because a single refused login fails the whole request.
        for login in logins.iter().filter(|login| !decided.has(login)) {
            let path = format!("pulls/{number}/requested_reviewers");
            let reply = self.http.write(Method::POST, &path, Some(json!({ "reviewers": [login] })))?;
            if !matches!(reply.status, 403 | 404 | 422) {
                reply.done()?;
            }
        }
        Ok(())
    }

    pub(super) fn read_pull(&self, number: PullNumber) -> Result<PullRecord> {
        let found = self.find_pull(number)?;
        let pull = self.with_mergeability(&found)?;
        let comments = self.comments(number.0)?;
        let reviews = self.reviews(number)?;
        Ok(PullRecord {
            author: found.author(),
            pull,
            base: found.base.label,
            title: title(&found.title, false),
            body: found.body,
            comments,
            threads: self.threads(number, &reviews)?,
            reviews: reviews.into_iter().map(|review| self.review(review)).collect::<Result<_>>()?,
        })
    }

    fn review(&self, review: Review) -> Result<PullReview> {
        let stance = match review.state.as_str() {
            _ if review.dismissed => Stance::Dismissed,
            "APPROVED" => Stance::Approves,
            "REQUEST_CHANGES" => Stance::RequestsChanges,
            _ => Stance::Comments,
        };
        let act = self.act(review.user.as_ref(), review.submitted_at)?;
        let comment = Comment { id: CommentId(format!("review-{}", review.id)), act, body: review.body };
        Ok(PullReview { commit: review.commit_id.parse().ok(), stance, comment })
    }

    /// All comments on one line form a thread. Gitea resolves each review's part separately.
    fn threads(&self, number: PullNumber, reviews: &[Review]) -> Result<Vec<Thread>> {
        let mut threads: BTreeMap<String, Thread> = BTreeMap::new();
        for review in reviews.iter().filter(|review| review.comments_count > 0) {
            let mut lines: Vec<LineComment> =
                self.http.get(&format!("pulls/{number}/reviews/{}/comments", review.id))?.read()?;
            lines.sort_by_key(|raw| raw.comment.id);
            let mut opened = Vec::new();
            for raw in lines {
                let line = raw.position.max(raw.original_position);
                let id = format!("{}:{line}{}", raw.path, if raw.position == 0 { OLD_SIDE } else { "" });
                let comment = self.to_comment(&raw.comment)?;
                let resolved = raw.resolver.is_some();
                let thread = threads.entry(id.clone()).or_insert(Thread {
                    id: ThreadId(id.clone()),
                    url: Some(raw.html_url),
                    resolved,
                    path: raw.path,
                    line: Some(line),
                    comments: Vec::new(),
                });
                // A reply from dispatch is a separate review, which nobody should have to resolve.
                if !opened.contains(&id) && comment.marker().is_none() {
                    thread.resolved &= resolved;
                }
                opened.push(id);
                thread.comments.push(comment);
            }
        }
        let mut threads: Vec<Thread> = threads.into_values().collect();
        for thread in &mut threads {
            // A reply in the web UI joins the review it answers, so review order is not comment order.
            thread.comments.sort_by_key(|comment| comment.id.0.parse::<u64>().ok());
        }
        Ok(threads)
    }
}
