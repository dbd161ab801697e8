use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::shapes::ListedPull;
use super::{GitHub, graphql};
use crate::config::MergeMethod;
use crate::forge::http::with_lf;
use crate::forge::{Merge, Merging};
use crate::model::{Candidate, Deployment, MergeRules, PullNumber, Result, Sha, Thread, Time};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DescribedPull {
    #[serde(flatten)]
    listed: ListedPull,
    title: String,
    #[serde(deserialize_with = "with_lf")]
    body: String,
    base_ref_name: String,
    created_at: Time,
    merged_at: Option<Time>,
}

impl GitHub {
    fn candidates(&self, variables: Value, lists: &[&str]) -> Result<Vec<Candidate>> {
        let mut data = self.query(graphql::CANDIDATES, variables, lists)?;
        let candidate = |found: DescribedPull| Candidate {
            from_fork: found.listed.is_cross_repository,
            pull: found.listed.into(),
            title: found.title,
            body: found.body,
            base: found.base_ref_name,
            created: found.merged_at.unwrap_or(found.created_at),
        };
        Ok(graphql::take_nodes(&mut data, "/repository/pulls", "Candidates")?.into_iter().map(candidate).collect())
    }
}

impl Merging for GitHub {
    fn open_pulls(&self) -> Result<Vec<Candidate>> {
        let order = json!({ "field": "CREATED_AT", "direction": "ASC" });
        self.candidates(json!({ "state": "OPEN", "order": order }), &["/repository/pulls"])
    }

    fn merged_pulls(&self) -> Result<Vec<Candidate>> {
        let order = json!({ "field": "UPDATED_AT", "direction": "DESC" });
        self.candidates(json!({ "state": "MERGED", "order": order }), &[])
    }

    fn terms(&self, number: PullNumber) -> Result<MergeRules> {
        self.read_terms(number)
    }

    fn resolve(&self, thread: &Thread) -> Result<bool> {
        self.mutate(graphql::RESOLVE, json!({ "id": thread.id })).map(|()| true)
    }

    fn merge_methods(&self, base: &str) -> Result<Vec<MergeMethod>> {
        let data = self.query(graphql::MERGE_METHODS, json!({ "branch": format!("refs/heads/{base}") }), &[])?;
        let repository = &data["repository"];
        let rules = self.rules_of(base)?;
        let is_linear = repository["ref"]["refUpdateRule"]["requiresLinearHistory"] == true
            || rules.iter().any(|rule| rule["type"] == "required_linear_history");
        let rules_allow = |method: MergeMethod| {
            let mut lists = rules.iter().filter_map(|rule| rule["parameters"]["allowed_merge_methods"].as_array());
            lists.all(|list| list.contains(&method.to_string().into()))
        };
        let methods = [
            (MergeMethod::Squash, repository["squashMergeAllowed"] == true),
            (MergeMethod::Merge, repository["mergeCommitAllowed"] == true && !is_linear),
            (MergeMethod::Rebase, repository["rebaseMergeAllowed"] == true),
        ];
        Ok(methods
            .into_iter()
            .filter(|(method, is_on)| *is_on && rules_allow(*method))
            .map(|(method, _)| method)
            .collect())
    }

    fn merge(&self, number: PullNumber, head: &Sha, method: MergeMethod, title: &str, message: &str) -> Result<Merge> {
        let pull = self.pull_terms(number)?;
        if pull.is_merge_queue_enabled {
            return match self.mutate(graphql::ENQUEUE, json!({ "id": pull.id, "head": head })) {
                Ok(()) => Ok(Merge::Queued),
                Err(error) if !error.concerns_one_task() => Err(error),
                Err(error) => Ok(Merge::Refused(error.to_string())),
            };
        }
        let method = method.to_string();
        let body = json!({ "merge_method": method, "sha": head, "commit_title": title, "commit_message": message });
        let reply = self.http.write(Method::PUT, &format!("pulls/{number}/merge"), Some(body))?;
        match reply.status {
            405 | 409 | 422 => Ok(Merge::Refused(reply.message())),
            _ => reply.done().map(|()| Merge::Merged),
        }
    }

    fn leave_queue(&self, number: PullNumber) -> Result<()> {
        self.mutate(graphql::DEQUEUE, json!({ "id": self.pull_terms(number)?.id }))
    }

    fn deployment(&self, commit: &Sha, environment: &str) -> Result<Deployment> {
        self.read_deployment(commit, environment)
    }
}
