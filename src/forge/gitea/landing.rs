use std::collections::BTreeMap;

use serde_json::{Value, json};
use ureq::http::Method;

use super::shapes::{Pull, TimelineEvent};
use super::{Gitea, pulls};
use crate::config::MergeMethod;
use crate::forge::landing::LATER_DEPLOYMENTS;
use crate::forge::{Merge, Merging};
use crate::model::{Candidate, Deployment, MergeObstacle, MergeRules, PullNumber, Result, Sha, Thread, same_name};

impl Gitea {
    /// Gitea enforces all rules at the merge. This one is checked first, to give a clear reason.
    fn obstacle(&self, number: PullNumber, required: usize) -> Result<Option<MergeObstacle>> {
        if required == 0 {
            return Ok(None);
        }
        let counted = self.reviews(number)?.into_iter().filter(|review| review.official && !review.dismissed);
        let latest: BTreeMap<_, _> = counted.filter_map(|review| Some((review.user?.login, review.state))).collect();
        let approvals = latest.values().filter(|state| *state == "APPROVED").count();
        Ok((approvals < required).then_some(MergeObstacle::Approval))
    }

    /// The newest commits that contain a merge commit, on the branch that it was merged into.
    fn commits_after(&self, commit: &Sha) -> Result<Vec<Sha>> {
        let merged: Option<Pull> = self.http.get(&format!("commits/{commit}/pull"))?.found()?;
        let Some(merged) = merged.filter(|pull| pull.base.sha != commit.as_str()) else { return Ok(Vec::new()) };
        let Some(head) = self.remote.fetch(&merged.base.label)? else { return Ok(Vec::new()) };
        if !self.remote.git.has_commit(commit)? {
            return Ok(Vec::new());
        }
        let most = format!("--max-count={LATER_DEPLOYMENTS}");
        let range = format!("{commit}..{head}");
        self.remote.git.run(&["rev-list", "--ancestry-path", &most, &range])?.lines().map(str::parse).collect()
    }

    /// Gitea has no deployments, so use the commit status named after the environment.
    fn deployment_status(&self, commit: &Sha, environment: &str) -> Result<Deployment> {
        let named = self.statuses(commit)?.into_iter().filter(|status| same_name(&status.context, environment));
        let Some(last) = named.max_by_key(|status| status.id) else { return Ok(Deployment::Pending) };
        let url = Some(last.target_url).filter(|url| !url.is_empty());
        Ok(match last.status.as_str() {
            "success" => Deployment::Succeeded { url: url.filter(|url| !url.contains("/actions/runs/")) },
            "failure" | "error" => {
                let parts = [last.status, last.description].into_iter().chain(url).filter(|part| !part.is_empty());
                Deployment::Failed { why: parts.collect::<Vec<_>>().join(": ") }
            }
            _ => Deployment::Pending,
        })
    }
}

fn candidate(pull: Pull) -> Result<Candidate> {
    Ok(Candidate {
        pull: pull.listed()?,
        from_fork: pull.is_from_fork(),
        title: pulls::title(&pull.title, false),
        body: pull.body,
        base: pull.base.label,
        created: pull.merged_at.unwrap_or(pull.created_at),
    })
}

impl Merging for Gitea {
    fn open_pulls(&self) -> Result<Vec<Candidate>> {
        self.list_pulls()?.into_iter().map(candidate).collect()
    }

    fn merged_pulls(&self) -> Result<Vec<Candidate>> {
        let closed: Option<Vec<Pull>> = self.http.get("pulls?state=closed&sort=recentupdate&limit=30")?.read()?;
        // One from a deleted fork may have no head.
        closed.into_iter().flatten().filter(|pull| pull.merged && !pull.head.sha.is_empty()).map(candidate).collect()
    }

    fn terms(&self, number: PullNumber) -> Result<MergeRules> {
        let pull = self.find_pull(number)?;
        let required_approvals = if pull.merged { 0 } else { self.branch(&pull.base.label)?.required_approvals };
        Ok(MergeRules {
            required_approvals,
            from_fork: pull.is_from_fork(),
            labelled: self.acts(&self.timeline(number.0)?, TimelineEvent::added_label)?,
            obstacle: self.obstacle(number, required_approvals)?,
            merge_commit: if pull.merged { pull.merge_commit_sha.map(|sha| sha.parse()).transpose()? } else { None },
        })
    }

    fn resolve(&self, _thread: &Thread) -> Result<bool> {
        Ok(false)
    }

    fn merge_methods(&self, _base: &str) -> Result<Vec<MergeMethod>> {
        let repository: Value = self.http.get("")?.read()?;
        let methods = [
            (MergeMethod::Squash, "allow_squash_merge"),
            (MergeMethod::Merge, "allow_merge_commits"),
            (MergeMethod::Rebase, "allow_rebase"),
        ];
        Ok(methods.into_iter().filter(|(_, key)| repository[key] == true).map(|(method, _)| method).collect())
    }

    fn merge(&self, number: PullNumber, head: &Sha, method: MergeMethod, title: &str, message: &str) -> Result<Merge> {
        let method = method.to_string();
        let body =
            json!({ "Do": method, "head_commit_id": head, "MergeTitleField": title, "MergeMessageField": message });
        let reply = self.http.write(Method::POST, &format!("pulls/{number}/merge"), Some(body))?;
        match reply.status {
            // Only an administrator may read this rule, so detect it from the error message.
            405 if reply.message().contains("behind the base branch") => Ok(Merge::Behind),
            // The answer to a conflict has no message.
            409 if method == "rebase" && reply.message().is_empty() => {
                Ok(Merge::Refused("the rebase conflicts".into()))
            }
            405 | 409 | 422 => Ok(Merge::Refused(reply.message())),
            _ => reply.done().map(|()| Merge::Merged),
        }
    }

    fn deployment(&self, commit: &Sha, environment: &str) -> Result<Deployment> {
        let own = self.deployment_status(commit, environment)?;
        if !matches!(own, Deployment::Succeeded { .. }) {
            for later in self.commits_after(commit)? {
                if let success @ Deployment::Succeeded { .. } = self.deployment_status(&later, environment)? {
                    return Ok(success);
                }
            }
        }
        Ok(own)
    }
}
