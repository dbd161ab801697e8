//! Check runs, commit statuses and workflow runs, as one list.

use serde_json::{Value, json};

use super::shapes::mergeable;
use super::{GitHub, graphql};
use crate::forge::http::{decode, escaped};
use crate::model::{CiCheck, CiKind, CiSnapshot, CiState, PullNumber, Result, Sha, Time};

const COMMIT: &str = "/repository/pullRequest/commits/nodes/0/commit";

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl GitHub {
    pub(super) fn read_ci(&self, number: PullNumber) -> Result<CiSnapshot> {
        let lists = [format!("{COMMIT}/checkSuites"), format!("{COMMIT}/statusCheckRollup/contexts")];
        let mut data = self.query(graphql::CHECKS, json!({ "number": number }), &[&lists[0], &lists[1]])?;
        let mut nodes = |list: &str| -> Result<Vec<serde_json::Map<String, Value>>> {
            // With no check at all, there is no rollup.
            if data.pointer(list).is_some() { graphql::take_nodes(&mut data, list, "Checks") } else { Ok(Vec::new()) }
        };
        let workflows = nodes(&lists[0])?.into_iter().filter_map(|suite| workflow(&suite.into()));
        let checks = workflows.chain(nodes(&lists[1])?.into_iter().map(|context| check(&context.into()))).collect();

        let pull = &data["repository"]["pullRequest"];
        let head: Sha = decode(pull["headRefOid"].clone(), "Checks")?;
        let protection =
            pull["baseRef"]["refUpdateRule"]["requiredStatusCheckContexts"].as_array().into_iter().flatten();
        let mut required: Vec<String> = protection.map(|name| text(name).into()).collect();
        required.extend(self.required_by_rulesets(text(&pull["baseRefName"]))?);
        let commit = Some(head).filter(|head| data.pointer(COMMIT).is_some_and(|last| last["oid"] == head.as_str()));
        Ok(CiSnapshot { commit, mergeable: mergeable(text(&pull["mergeable"])), checks, required })
    }

    fn required_by_rulesets(&self, branch: &str) -> Result<Vec<String>> {
        let path = format!("rules/branches/{}", escaped(branch));
        let first = self.http.get(&format!("{path}?per_page=100"))?;
        // Old servers, and private repositories on the free plan, have no rulesets.
        if first.status == 404 || first.status == 403 && first.message().contains("Upgrade") {
            return Ok(Vec::new());
        }
        let first: Vec<Value> = first.read()?;
        let rules = if first.len() < 100 { first } else { self.http.list(&path)? };
        let checks = rules.iter().filter_map(|rule| rule["parameters"]["required_status_checks"].as_array()).flatten();
        Ok(checks.map(|check| text(&check["context"]).into()).collect())
    }
}

fn state(node: &Value) -> CiState {
    match (text(&node["status"]), text(&node["conclusion"])) {
        ("COMPLETED", "SUCCESS") => CiState::Passed,
        ("COMPLETED", "NEUTRAL" | "SKIPPED") => CiState::Neutral,
        ("COMPLETED", "FAILURE" | "TIMED_OUT") => CiState::Failed,
        ("COMPLETED", "CANCELLED" | "STALE") => CiState::Cancelled,
        // A workflow that cannot start is in a protected file, so no fix round could repair it.
        ("COMPLETED", "ACTION_REQUIRED" | "STARTUP_FAILURE") => CiState::NeedsPerson,
        _ => CiState::Pending,
    }
}

fn source(suite: &Value) -> String {
    let run = &suite["workflowRun"];
    format!("{}/{}/{}", text(&suite["app"]["slug"]), text(&run["workflow"]["id"]), text(&run["event"]))
}

/// Other apps leave empty suites queued forever, so only GitHub Actions suites count.
fn workflow(suite: &Value) -> Option<CiCheck> {
    let run = &suite["workflowRun"];
    (run.is_object() || suite["app"]["slug"] == "github-actions").then(|| CiCheck {
        name: run["workflow"]["name"].as_str().unwrap_or("a workflow").into(),
        kind: CiKind::Workflow,
        source: source(suite),
        run: run["databaseId"].as_u64(),
        id: 0,
        state: state(suite),
        url: run["url"].as_str().map(String::from),
        summary: String::new(),
    })
}

fn check(node: &Value) -> CiCheck {
    if node["__typename"] == "StatusContext" {
        return CiCheck {
            name: text(&node["context"]).into(),
            kind: CiKind::Outside,
            source: "status".into(),
            run: None,
            id: text(&node["createdAt"]).parse::<Time>().map_or(0, |time| time.timestamp_millis() as u64),
            state: match text(&node["state"]) {
                "SUCCESS" => CiState::Passed,
                "FAILURE" | "ERROR" => CiState::Failed,
                _ => CiState::Pending,
            },
            url: node["targetUrl"].as_str().map(String::from),
            summary: text(&node["description"]).into(),
        };
    }
    let run = node["checkSuite"]["workflowRun"]["databaseId"].as_u64();
    // A job that a workflow only reports, as test reporters do, has no steps either; it has a summary.
    let never_ran = run.is_some()
        && node["conclusion"] == "FAILURE"
        && node["steps"]["totalCount"] == 0
        && text(&node["summary"]).is_empty();
    CiCheck {
        name: text(&node["name"]).into(),
        kind: if run.is_some() { CiKind::Job } else { CiKind::Outside },
        source: source(&node["checkSuite"]),
        run,
        id: node["databaseId"].as_u64().unwrap_or(0),
        state: if never_ran { CiState::NeverRan } else { state(node) },
        url: node["detailsUrl"].as_str().map(String::from),
        summary: text(&node["summary"]).into(),
    }
}
