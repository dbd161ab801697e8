//! GitHub as a tracker.

use serde_json::{Value, json};
use ureq::http::Method;

use super::graphql::{self, take};
use super::shapes::{ListedIssue, Named, Nodes, WholeIssue};
use super::{Created, GitHub};
use crate::forge::http::{escaped, shaped};
use crate::model::{CommentId, IssueNumber, IssueRecord, Names, Result, Target};
use crate::rules::queue;
use crate::tracker::{Discussions, IssueQueue, Tracker, labels};

impl Tracker for GitHub {
    fn queue(&self) -> Result<IssueQueue> {
        self.unread_queue.take().map_or_else(|| Ok(self.read_overview()?.1), Ok)
    }

    fn issue(&self, number: IssueNumber) -> Result<Option<IssueRecord>> {
        // GraphQL's numbers have 32 bits.
        let Ok(number) = i32::try_from(number.0) else { return Ok(None) };
        let lists = ["/repository/issue/comments", "/repository/issue/timeline", "/repository/issue/edits"];
        let mut data = self.query(graphql::ISSUE, json!({ "number": number }), &lists)?;
        if let Some(viewer) = data["viewer"]["login"].as_str() {
            self.trust.grant(viewer);
        }
        let issue = data.pointer_mut("/repository/issue").ok_or_else(|| graphql::partial("it holds no repository"))?;
        let Some(whole) = shaped::<Option<WholeIssue>>(issue.take(), "Issue")? else { return Ok(None) };
        let issue = whole.listed.into_issue(&self.location.repository);
        let mut record = IssueRecord {
            author: self.act(whole.author, issue.created)?,
            issue,
            labelled: Vec::new(),
            assigned: Vec::new(),
            edits: whole
                .edits
                .nodes
                .into_iter()
                .map(|edit| self.act(edit.editor, edit.edited_at))
                .collect::<Result<_>>()?,
            comments: self.comments(whole.comments)?,
        };
        for happening in whole.timeline.nodes {
            let (act, name) =
                (self.act(happening.actor, happening.created_at)?, happening.subject.map(|subject| subject.name));
            match happening.kind.as_str() {
                "LabeledEvent" => record.labelled.extend(name.map(|name| (name, act))),
                "AssignedEvent" => record.assigned.extend(name.map(|name| (name, act))),
                _ => record.edits.push(act),
            }
        }
        Ok(Some(record))
    }

    /// Uses GraphQL, because REST redirects for a transferred issue just as it does for a renamed repository.
    fn is_open(&self, number: IssueNumber) -> Result<Option<bool>> {
        let Ok(number) = i32::try_from(number.0) else { return Ok(None) };
        let mut data = self.query(graphql::IS_OPEN, json!({ "number": number }), &[])?;
        Ok(take(&mut data, "/repository/issueOrPullRequest/closed").as_bool().map(|closed| !closed))
    }

    fn dependants(&self, blocker: IssueNumber) -> Result<Vec<IssueNumber>> {
        let mut data = self.query(graphql::OPEN_ISSUES, json!({}), &["/repository/issues"])?;
        let listed = shaped::<Nodes<ListedIssue>>(take(&mut data, "/repository/issues"), "OpenIssues")?.nodes;
        let dependant = |listed: ListedIssue| {
            let linked = listed.is_linked_to(blocker, &self.location.repository);
            let issue = listed.into_issue(&self.location.repository);
            (linked || queue::written_blockers(&issue).contains(&blocker)).then_some(issue.number)
        };
        Ok(listed.into_iter().filter_map(dependant).collect())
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
        let known = Names(self.http.list::<Named>(&self.path("labels"))?.into_iter().map(|label| label.name).collect());
        for name in labels.iter().filter(|name| !known.has(name)) {
            let (colour, description) = labels::style_of(name);
            let body = json!({ "name": name, "color": colour, "description": description });
            let reply = self.http.write(Method::POST, &self.path("labels"), Some(body))?;
            if reply.body["errors"][0]["code"] != "already_exists" {
                reply.done()?;
            }
        }
        Ok(())
    }
}

impl Discussions for GitHub {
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
}
