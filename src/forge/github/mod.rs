//! GitHub and GitHub Enterprise Server: GraphQL to read, REST to write.

mod access;
mod checks;
mod graphql;
mod landing;
mod reads;
mod shapes;

use std::cell::Cell;

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::http::{Http, escaped};
use super::remote::Remote;
use super::trust::Trust;
use super::{Access, Forge, Landing, Location, NewPull, Push, labels, unsure};
use crate::config::Queue;
use crate::model::{
    CiCheck, CiKind, CiSnapshot, CommentId, IssueNumber, IssueRecord, Names, Overview, PullLink, PullNumber,
    PullRecord, Result, Sha, Target, Thread,
};

pub struct GitHub {
    location: Location,
    http: Http,
    remote: Remote,
    trust: Trust,
    queue: Queue,
    has_dependencies: Cell<bool>,
}

#[derive(Deserialize)]
struct Created {
    number: u64,
    html_url: String,
}

impl From<Created> for PullLink {
    fn from(created: Created) -> Self {
        PullLink { number: PullNumber(created.number), url: Some(created.html_url) }
    }
}

impl GitHub {
    pub(super) fn new(location: Location, http: Http, remote: Remote, trust: Trust, queue: Queue) -> Self {
        Self { location, http, remote, trust, queue, has_dependencies: Cell::new(true) }
    }

    fn path(&self, rest: &str) -> String {
        format!("/repos/{}/{rest}", self.location.repository)
    }

    fn write(&self, method: Method, rest: &str, body: Value) -> Result<()> {
        self.http.write(method, &self.path(rest), Some(body))?.done()
    }
}

impl Forge for GitHub {
    fn overview(&self) -> Result<Overview> {
        self.read_overview()
    }

    fn issue(&self, number: IssueNumber) -> Result<Option<IssueRecord>> {
        self.read_issue(number)
    }

    fn is_open(&self, number: IssueNumber) -> Result<Option<bool>> {
        self.read_is_open(number)
    }

    fn dependants(&self, blocker: IssueNumber) -> Result<Vec<IssueNumber>> {
        self.read_dependants(blocker)
    }

    fn pull(&self, number: PullNumber) -> Result<PullRecord> {
        self.read_pull(number)
    }

    fn pull_from(&self, branch: &str) -> Result<Option<PullLink>> {
        let owner = self.location.repository.split('/').next().unwrap_or_default();
        let pulls: Vec<Created> =
            self.http.list(&self.path(&format!("pulls?state=open&head={}", escaped(&format!("{owner}:{branch}")))))?;
        Ok(pulls.into_iter().next().map(PullLink::from))
    }

    fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<IssueNumber> {
        self.create_labels(labels)?;
        let body = json!({ "title": title, "body": body, "labels": labels });
        Ok(IssueNumber(self.http.write(Method::POST, &self.path("issues"), Some(body))?.read::<Created>()?.number))
    }

    fn close_issue(&self, number: IssueNumber) -> Result<()> {
        self.write(
            Method::PATCH,
            &format!("issues/{number}"),
            json!({ "state": "closed", "state_reason": "completed" }),
        )
    }

    fn unassign(&self, number: IssueNumber, login: &str) -> Result<()> {
        self.write(Method::DELETE, &format!("issues/{number}/assignees"), json!({ "assignees": [login] }))
    }

    fn create_labels(&self, labels: &[String]) -> Result<()> {
        let known =
            Names(self.http.list::<shapes::Named>(&self.path("labels"))?.into_iter().map(|label| label.name).collect());
        for name in labels.iter().filter(|name| !known.has(name)) {
            let (colour, description) = labels::look_of(name);
            let body = json!({ "name": name, "color": colour, "description": description });
            let reply = self.http.write(Method::POST, &self.path("labels"), Some(body))?;
            if reply.body["errors"][0]["code"] != "already_exists" {
                reply.done()?;
            }
        }
        Ok(())
    }

    fn add_labels(&self, target: Target, labels: &[String]) -> Result<()> {
        self.create_labels(labels)?;
        self.write(Method::POST, &format!("issues/{}/labels", target.number()), json!({ "labels": labels }))
    }

    fn remove_label(&self, target: Target, label: &str) -> Result<()> {
        let path = self.path(&format!("issues/{}/labels/{}", target.number(), escaped(label)));
        self.http.write(Method::DELETE, &path, None)?.found::<Value>().map(drop)
    }

    fn comment(&self, target: Target, body: &str) -> Result<()> {
        self.write(Method::POST, &format!("issues/{}/comments", target.number()), json!({ "body": body }))
    }

    fn edit_comment(&self, _target: Target, id: &CommentId, body: &str) -> Result<()> {
        self.write(Method::PATCH, &format!("issues/comments/{}", escaped(&id.0)), json!({ "body": body }))
    }

    fn reply(&self, _pull: PullNumber, thread: &Thread, body: &str) -> Result<()> {
        self.mutate(graphql::REPLY, json!({ "id": thread.id, "body": body }))
    }

    fn create_pull(&self, pull: &NewPull) -> Result<PullLink> {
        let create = |draft: bool| {
            let body = json!({ "title": pull.title, "body": pull.body, "head": pull.branch, "base": pull.base, "draft": draft });
            self.http.write(Method::POST, &self.path("pulls"), Some(body))
        };
        let mut reply = create(true)?;
        if reply.status == 422 && lacks_drafts(&reply.message()) {
            reply = create(false)?;
        }
        if reply.status == 422 && reply.message().contains("already exists") {
            return Err(unsure::fault(reply.message()));
        }
        reply.read::<Created>().map(PullLink::from)
    }

    fn edit_pull(&self, number: PullNumber, title: &str, body: &str) -> Result<()> {
        self.write(Method::PATCH, &format!("pulls/{number}"), json!({ "title": title, "body": body }))
    }

    fn set_draft(&self, number: PullNumber, draft: bool) -> Result<()> {
        let data = self.query(graphql::PULL, json!({ "number": number }), &[])?;
        let id = &data["repository"]["pullRequest"]["id"];
        match self.mutate(if draft { graphql::DRAFT } else { graphql::READY }, json!({ "id": id })) {
            // The text and the labels still say that it is not ready.
            Err(error) if draft && lacks_drafts(&error.to_string()) => Ok(()),
            result => result,
        }
    }

    fn close_pull(&self, number: PullNumber) -> Result<()> {
        self.write(Method::PATCH, &format!("pulls/{number}"), json!({ "state": "closed" }))
    }

    fn ci(&self, pull: PullNumber) -> Result<CiSnapshot> {
        self.read_ci(pull)
    }

    fn ci_log(&self, check: &CiCheck) -> Result<Option<String>> {
        if check.kind == CiKind::Job {
            self.http.log(&self.path(&format!("actions/jobs/{}/logs", check.id)))
        } else {
            Ok(None)
        }
    }

    fn rerun(&self, run: u64) -> Result<bool> {
        let reply = self.http.write(
            Method::POST,
            &self.path(&format!("actions/runs/{run}/rerun-failed-jobs")),
            Some(json!({})),
        )?;
        Ok(reply.status == 201)
    }

    fn landing(&self) -> Option<&dyn Landing> {
        Some(self)
    }

    fn access(&self) -> Option<&dyn Access> {
        Some(self)
    }

    fn fetch(&self, branch: &str) -> Result<Option<Sha>> {
        self.remote.fetch(branch)
    }

    fn push(&self, commit: &Sha, branch: &str) -> Result<Push> {
        self.remote.push(commit, branch)
    }
}

/// Some plans and older servers have no draft pull requests.
fn lacks_drafts(message: &str) -> bool {
    message.to_lowercase().contains("draft pull requests are not supported")
}
