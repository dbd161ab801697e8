//! Gitea and Forgejo.

mod access;
mod checks;
mod issues;
mod landing;
mod pulls;
mod shapes;
mod texts;
mod writers;

use std::cell::OnceCell;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::Method;

use super::http::{Http, escaped};
use super::remote::Remote;
use super::trust::Trust;
use super::{Access, Forge, Landing, Location, NewPull, Push, labels, unsure};
use crate::config::Queue;
use crate::model::{
    CiCheck, CiSnapshot, CommentId, IssueNumber, IssueRecord, Overview, PullLink, PullNumber, PullRecord, Result, Sha,
    Target, Thread, same_name,
};

pub struct Gitea {
    location: Location,
    http: Http,
    remote: Remote,
    trust: Trust,
    queue: Queue,
    texts: texts::Texts,
    roster: OnceCell<writers::Roster>,
}

impl Gitea {
    pub(super) fn new(
        location: Location,
        http: Http,
        remote: Remote,
        trust: Trust,
        queue: Queue,
        state: &Path,
    ) -> Self {
        Self { location, http, remote, trust, queue, texts: texts::Texts::under(state), roster: OnceCell::new() }
    }

    fn path(&self, rest: &str) -> String {
        format!("/repos/{}/{rest}", self.location.repository).trim_end_matches('/').into()
    }

    fn read<T: DeserializeOwned>(&self, rest: &str) -> Result<T> {
        self.http.get(&self.path(rest))?.read()
    }

    fn list<T: DeserializeOwned>(&self, rest: &str) -> Result<Vec<T>> {
        self.http.list(&self.path(rest))
    }

    fn write<T: DeserializeOwned>(&self, method: Method, rest: &str, body: Value) -> Result<T> {
        self.http.write(method, &self.path(rest), Some(body))?.read()
    }

    fn change(&self, method: Method, rest: &str, body: Value) -> Result<()> {
        self.write::<Value>(method, rest, body).map(drop)
    }

    /// Creates those that do not exist. Gitea drops a name that it does not know, and accepts a label twice.
    fn label_ids(&self, names: &[String]) -> Result<Vec<u64>> {
        let known: Vec<shapes::Label> = self.list("labels")?;
        let id = |name: &String| match known.iter().find(|label| same_name(&label.name, name)) {
            Some(label) => Ok(label.id),
            None => {
                let (colour, description) = labels::look_of(name);
                let body = json!({ "name": name, "color": format!("#{colour}"), "description": description });
                self.write::<shapes::Label>(Method::POST, "labels", body).map(|label| label.id)
            }
        };
        names.iter().map(id).collect()
    }
}

impl Forge for Gitea {
    fn overview(&self) -> Result<Overview> {
        self.read_overview()
    }

    fn issue(&self, number: IssueNumber) -> Result<Option<IssueRecord>> {
        self.read_issue(number)
    }

    fn is_open(&self, number: IssueNumber) -> Result<Option<bool>> {
        Ok(self.find_issue(number)?.map(|issue| issue.is_open()))
    }

    fn dependants(&self, blocker: IssueNumber) -> Result<Vec<IssueNumber>> {
        self.read_dependants(blocker)
    }

    fn pull(&self, number: PullNumber) -> Result<PullRecord> {
        self.read_pull(number)
    }

    fn pull_from(&self, branch: &str) -> Result<Option<PullLink>> {
        let own = self.list_pulls()?.into_iter().find(|pull| !pull.is_from_fork() && pull.head.label == branch);
        Ok(own.map(|pull| pull.link()))
    }

    fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<IssueNumber> {
        let body = json!({ "title": title, "body": body, "labels": self.label_ids(labels)? });
        Ok(self.write::<shapes::Issue>(Method::POST, "issues", body)?.number)
    }

    fn close_issue(&self, number: IssueNumber) -> Result<()> {
        let body = json!({ "state": "closed" });
        let reply = self.http.write(Method::PATCH, &self.path(&format!("issues/{number}")), Some(body))?;
        // A person has since made it depend on an open issue, so it stays open; its comment says what shipped.
        if reply.status == 412 { Ok(()) } else { reply.done() }
    }

    fn unassign(&self, number: IssueNumber, login: &str) -> Result<()> {
        let mut others = self.read::<shapes::Issue>(&format!("issues/{number}"))?.assignees().0;
        others.retain(|other| !same_name(other, login));
        self.change(Method::PATCH, &format!("issues/{number}"), json!({ "assignees": others }))
    }

    fn create_labels(&self, labels: &[String]) -> Result<()> {
        self.label_ids(labels).map(drop)
    }

    fn add_labels(&self, target: Target, labels: &[String]) -> Result<()> {
        let body = json!({ "labels": self.label_ids(labels)? });
        self.change(Method::POST, &format!("issues/{}/labels", target.number()), body)
    }

    fn remove_label(&self, target: Target, name: &str) -> Result<()> {
        let labels = format!("issues/{}/labels", target.number());
        self.read::<Vec<shapes::Label>>(&labels)?.iter().filter(|label| same_name(&label.name, name)).try_for_each(
            |label| self.http.write(Method::DELETE, &self.path(&format!("{labels}/{}", label.id)), None)?.done(),
        )
    }

    fn comment(&self, target: Target, body: &str) -> Result<()> {
        self.change(Method::POST, &format!("issues/{}/comments", target.number()), json!({ "body": body }))
    }

    fn edit_comment(&self, _target: Target, id: &CommentId, body: &str) -> Result<()> {
        self.change(Method::PATCH, &format!("issues/comments/{}", escaped(&id.0)), json!({ "body": body }))
    }

    fn reply(&self, pull: PullNumber, thread: &Thread, body: &str) -> Result<()> {
        self.comment_on_line(pull, thread, body)
    }

    fn create_pull(&self, pull: &NewPull) -> Result<PullLink> {
        let title = pulls::title(pull.title, true);
        let body = json!({ "title": title, "body": pull.body, "head": pull.branch, "base": pull.base });
        let reply = self.http.write(Method::POST, &self.path("pulls"), Some(body))?;
        if reply.status == 409 {
            return Err(unsure::fault(reply.message()));
        }
        Ok(reply.read::<shapes::Pull>()?.link())
    }

    fn edit_pull(&self, number: PullNumber, title: &str, body: &str) -> Result<()> {
        let title = pulls::title(title, self.find_pull(number)?.draft);
        self.change(Method::PATCH, &format!("pulls/{number}"), json!({ "title": title, "body": body }))
    }

    fn set_draft(&self, number: PullNumber, draft: bool) -> Result<()> {
        let title = pulls::title(&self.find_pull(number)?.title, draft);
        self.change(Method::PATCH, &format!("pulls/{number}"), json!({ "title": title }))
    }

    fn close_pull(&self, number: PullNumber) -> Result<()> {
        self.change(Method::PATCH, &format!("pulls/{number}"), json!({ "state": "closed" }))
    }

    fn ci(&self, pull: PullNumber) -> Result<CiSnapshot> {
        self.read_ci(pull)
    }

    fn ci_log(&self, check: &CiCheck) -> Result<Option<String>> {
        self.read_log(check)
    }

    /// Gitea has no call for it.
    fn rerun(&self, _run: u64) -> Result<bool> {
        Ok(false)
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
