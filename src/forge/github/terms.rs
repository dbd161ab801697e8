//! What a branch's rules require of a pull request. An administrator's token could bypass them, so dispatch enforces
//! them itself.

use serde::Deserialize;
use serde_json::{Value, json};

use super::shapes::{Nodes, TimelineEvent};
use super::{GitHub, graphql};
use crate::forge::http::{decode, escaped};
use crate::model::{MergeObstacle, MergeRules, PullNumber, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PullTerms {
    pub id: String,
    state: String,
    is_cross_repository: bool,
    review_decision: Option<String>,
    merge_state_status: String,
    pub is_merge_queue_enabled: bool,
    is_in_merge_queue: bool,
    merge_commit: Option<Value>,
    base_ref_name: String,
    base_ref: Value,
    opinions: Nodes<Value>,
    threads: Nodes<Value>,
    timeline: Nodes<TimelineEvent>,
}

struct Required {
    approvals: usize,
    resolved_threads: bool,
}

impl PullTerms {
    /// Classic protection and rulesets apply together, so the strictest counts.
    fn required(&self, rules: &[Value]) -> Required {
        let classic = &self.base_ref["refUpdateRule"];
        let values = |key: &'static str| rules.iter().map(move |rule| &rule["parameters"][key]);
        let counts = values("required_approving_review_count").chain([&classic["requiredApprovingReviewCount"]]);
        let count = counts.filter_map(Value::as_u64).max().unwrap_or(0) as usize;
        Required {
            // There is a decision only where reviews are required, perhaps by a rule that the token cannot read.
            approvals: count.max(self.review_decision.is_some().into()),
            resolved_threads: classic["requiresConversationResolution"] == true
                || values("required_review_thread_resolution").any(|value| value == true),
        }
    }

    fn obstacle(&self, required: &Required) -> Option<MergeObstacle> {
        let rule = |why: &str| Some(MergeObstacle::Rule(why.into()));
        let approvals = self.opinions.nodes.iter().filter(|review| review["state"] == "APPROVED").count();
        let has_open_thread = self.threads.nodes.iter().any(|thread| thread["isResolved"] == false);
        match (self.review_decision.as_deref(), self.merge_state_status.as_str()) {
            _ if self.is_in_merge_queue => Some(MergeObstacle::Queued),
            (Some(decision), _) if decision != "APPROVED" => Some(MergeObstacle::Approval),
            // The decision may not reflect a ruleset.
            _ if approvals < required.approvals => Some(MergeObstacle::Approval),
            (_, "BLOCKED") if required.resolved_threads && has_open_thread => Some(MergeObstacle::OpenThreads),
            // The merge queue enforces all other rules.
            _ if self.is_merge_queue_enabled => None,
            (_, "CLEAN" | "HAS_HOOKS" | "UNSTABLE") => None,
            (_, "BEHIND") => Some(MergeObstacle::Behind),
            (_, "BLOCKED") => rule("a rule of the branch is not met"),
            (_, status) => rule(&format!("GitHub gives its merge state as {status}")),
        }
    }
}

impl GitHub {
    pub(super) fn pull_terms(&self, number: PullNumber) -> Result<PullTerms> {
        let lists = ["/repository/pullRequest/timeline", "/repository/pullRequest/threads"];
        let mut data = self.query(graphql::TERMS, json!({ "number": number }), &lists)?;
        decode(graphql::take(&mut data, "/repository/pullRequest"), "Terms")
    }

    pub(super) fn read_terms(&self, number: PullNumber) -> Result<MergeRules> {
        let pull = self.pull_terms(number)?;
        let path = format!("rules/branches/{}?per_page=100", escaped(&pull.base_ref_name));
        let rules = if pull.state == "OPEN" { self.if_visible(&path)? } else { None };
        let required = pull.required(rules.as_ref().and_then(Value::as_array).map_or(&[], Vec::as_slice));
        let obstacle = pull.obstacle(&required);
        let merged =
            (pull.state == "MERGED").then(|| decode(pull.merge_commit.unwrap_or_default()["oid"].take(), "Terms"));
        let mut labelled = Vec::new();
        for event in pull.timeline.nodes {
            let act = self.act(event.actor, event.created_at)?;
            labelled.extend(event.subject.map(|label| (label.name, act)));
        }
        Ok(MergeRules {
            required_approvals: required.approvals,
            from_fork: pull.is_cross_repository,
            labelled,
            merge_commit: merged.transpose()?,
            obstacle,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::MergeObstacle::{Approval, OpenThreads, Rule};
    use super::*;

    #[test]
    fn the_strictest_rule_names_the_obstacle() {
        let two = json!({"required_approving_review_count": 2});
        let resolution = json!({"required_review_thread_resolution": true});
        let other = Some(Rule("a rule of the branch is not met".into()));
        for (decision, state, classic, ruleset, count, obstacle) in [
            (None, "CLEAN", json!(null), json!(null), 0, None),
            (Some("REVIEW_REQUIRED"), "BLOCKED", json!(null), json!(null), 1, Some(Approval)),
            (Some("APPROVED"), "CLEAN", json!(null), json!(null), 1, None),
            (None, "BLOCKED", json!({"requiredApprovingReviewCount": 1}), two, 2, Some(Approval)),
            (None, "BLOCKED", json!({"requiresConversationResolution": true}), json!(null), 0, Some(OpenThreads)),
            (None, "BLOCKED", json!(null), resolution, 0, Some(OpenThreads)),
            (None, "BLOCKED", json!(null), json!(null), 0, other),
        ] {
            let pull: PullTerms = serde_json::from_value(json!({
                "id": "1", "state": "OPEN", "isCrossRepository": false, "reviewDecision": decision,
                "mergeStateStatus": state, "isMergeQueueEnabled": false, "isInMergeQueue": false,
                "baseRefName": "main", "baseRef": {"refUpdateRule": classic}, "timeline": {"nodes": []},
                "opinions": {"nodes": [{"state": "APPROVED"}]}, "threads": {"nodes": [{"isResolved": false}]},
            }))
            .unwrap();
            let required = pull.required(&[json!({"parameters": ruleset})]);
            assert_eq!((required.approvals, pull.obstacle(&required)), (count, obstacle), "{classic} {ruleset}");
        }
    }
}
