//! Holds our requests, and the stand-in's answers, to GitHub's published schemas, so that the two cannot merely agree
//! on a mistake. Schemas say nothing of behaviour.

mod graphql;
mod openapi;

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::component;
use crate::support::Text;
use crate::support::github::{BOT, Checks, Exchange, GitHub, OWNER, Run, Suite};
use crate::support::hosted::landing::answering;
use crate::support::hosted::lanes::{NOTES, Staged};
use crate::support::hosted::{APPROVED, Hosted, Served, Who};

const ENDPOINTS: [&str; 23] = [
    "actions/download-job-logs-for-workflow-run",
    "actions/list-jobs-for-workflow-run",
    "actions/list-workflow-runs-for-repo",
    "actions/re-run-workflow-failed-jobs",
    "issues/add-labels",
    "issues/create",
    "issues/create-comment",
    "issues/create-label",
    "issues/list-labels-for-repo",
    "issues/remove-assignees",
    "issues/remove-label",
    "issues/update",
    "issues/update-comment",
    "pulls/create",
    "pulls/list",
    "pulls/merge",
    "pulls/request-reviewers",
    "pulls/update",
    "repos/compare-commits-with-basehead",
    "repos/get-branch-rules",
    "repos/get-collaborator-permission-level",
    "repos/list-deployment-statuses",
    "repos/list-deployments",
];

/// Two tasks, which between them use every document and endpoint of the issue lane.
fn exchanges() -> Vec<Exchange> {
    let github = GitHub::green("[queue]\nassignee = 'bot'\npromote = true");
    let world = &github.world;
    let report = |checks: Checks| {
        let head = github.pulls().pop().unwrap().head;
        github.state().ci.by_commit.insert(head, checks);
    };
    let first = world.add("Add the feature");
    let second = github.file(Who::Owner, "Add another", "");
    github.edit(Who::Owner, second, "Blocked by #1");
    github.comment(Who::Owner, first, "![A sketch](sketch.png)");
    let mut state = github.state();
    state.retitle(OWNER, first, "Add the first feature");
    state.assign(OWNER, first, BOT);
    state.touch(second).blocked_by.push(first);
    state.touch(second).sub_issues.push(first);
    state.ci.protection = vec!["build".into()];
    state.ci.ruleset = vec!["build".into()];
    state.ci.usual = Checks::build("CANCELLED");
    drop(state);
    world.once().is("waiting");

    let other = Suite::of_another_app(2, [Run::new(2, "coverage", "IN_PROGRESS")]);
    report(Checks::of([Suite::actions(3, "CI", [Run::new(3, "build", "FAILURE")]), other]).status("deploy", "PENDING"));
    github.state().ci.usual = Checks::green();
    world.once().is("ready");

    let pull = github.only_pull().number;
    github.comment_on_pull(Who::Outsider, pull, "Nice.");
    github.request_changes(Who::Owner, pull, "One thing.", &[("src/feature_1.sh", "Say what it is for.")]);
    github.state().switches.checks_forbidden = true;
    world.once().is("ready");
    github.state().switches.checks_forbidden = false;
    github.squash_merge(pull);
    github.set_open(first, true);
    world.once().is("ready");
    world.dispatch(&["cancel", &second.to_string()]).ok();

    github.state().switches.missing_fields = vec!["blockedBy"];
    github.label(github.file(Who::Owner, "Add a third", "Blocked by #404"), APPROVED);
    world.once().is("idle");
    github.exchanges()
}

/// A pull request that meets each of the land lane's gates, and whose deploy fails.
fn landing_exchanges() -> Vec<Exchange> {
    let github = GitHub::with_lanes("");
    let pull = github.offered();
    let mut state = github.state();
    state.rules.needs_approval = true;
    state.rules.merge_queue = true;
    state.deployments.usual = None;
    drop(state);
    github.land().is("ready");
    github.state().review(OWNER, pull, "APPROVED", "", &[]);
    github.land().is("waiting");

    github.open_thread(Who::Owner, pull, NOTES, 1, "/dispatch Add a heading.");
    github.world.agent.on("fix", &format!("echo Heading >>{NOTES}; {}", answering([1], "fixed")));
    github.state().rules.merge_queue = false;
    github.state().deployments.report(&github.world.git(&["rev-parse", "HEAD"]), "staging", "success");
    github.land().is("ready");
    github.state().review(OWNER, pull, "APPROVED", "", &[]);
    github.land().is("waiting").reason().has("not deployed");
    let merged = github.landed().remove(0);
    github.state().deployments.report(&merged, "staging", "failure");
    github.land().is("blocked").reason().has("deploy failed");
    github.exchanges()
}

/// The names of the operations that the client's source holds.
fn documents() -> BTreeSet<String> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/forge/github/queries")).unwrap();
    let texts = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    let name = |text: String| {
        let rest = text.lines().find_map(|line| line.strip_prefix("query ").or(line.strip_prefix("mutation ")))?;
        rest.split(['(', ' ']).next().map(String::from)
    };
    texts.filter_map(name).collect()
}

fn respelt(exchange: &Exchange, from: &str, to: &str) -> Exchange {
    let mut changed = exchange.clone();
    changed.request.url = changed.request.url.replace(from, to);
    changed.request.body = String::from_utf8_lossy(&exchange.request.body).replace(from, to).into();
    changed
}

fn answered(exchange: &Exchange, status: u16, body: Value) -> Exchange {
    let mut changed = exchange.clone();
    changed.reply.status = status;
    changed.reply.body = body.to_string().into();
    changed
}

#[test]
fn every_request_and_answer_fits_githubs_schemas_and_a_misspelt_one_does_not() {
    let read = |variable| fs::read_to_string(component(variable)).unwrap();
    let schema = graphql::Schema::parse(&read("REAL_GITHUB_GRAPHQL"));
    let description = openapi::Description::parse(&read("REAL_GITHUB_OPENAPI"));
    let check = |exchange: &Exchange| match exchange.request.path() {
        "/graphql" => schema.check(exchange),
        _ => description.check(exchange),
    };
    let exchanges = [exchanges(), landing_exchanges()].concat();

    let mut used = BTreeSet::new();
    let mut faults = BTreeSet::new();
    for exchange in &exchanges {
        match check(exchange) {
            Ok(name) => used.insert(name),
            Err(fault) => faults.insert(format!("{} {}: {fault}", exchange.request.method, exchange.request.url)),
        };
    }
    assert!(faults.is_empty(), "{}", Vec::from_iter(faults).join("\n"));
    assert_eq!(used, documents().into_iter().chain(ENDPOINTS.map(String::from)).collect());

    let find = |words| exchanges.iter().find(|exchange| exchange.request.has(words)).unwrap();
    let tick = find("query Tick");
    let create = find("POST /repos/owner/greet/pulls");
    for (spoilt, words) in [
        (respelt(tick, "isArchived", "isArchivd"), "isArchivd"),
        (respelt(tick, "CREATED_AT", "CREATED"), "CREATED"),
        (respelt(tick, "\"byAssignee\":true", "\"byAssignee\":1"), "byAssignee"),
        (answered(tick, 200, json!({"data": {"repository": {"nameWithOwner": 1}}})), "nameWithOwner"),
        (answered(tick, 200, json!({"data": {"repository": {"viewerPermission": "ALL"}}})), "viewerPermission"),
        (respelt(create, "/pulls", "/pull"), "no such"),
        (respelt(create, "\"draft\":", "\"drafted\":"), "drafted"),
        (respelt(create, "\"base\":\"main\",", ""), "base"),
        (respelt(find("state_reason"), "completed", "done"), "state_reason"),
        (respelt(find("pulls?"), "head=", "branch="), "branch"),
        (respelt(find("PUT "), "squash", "squish"), "merge_method"),
        (respelt(find("mutation Enqueue"), "expectedHeadOid", "expectedHead"), "expectedHead"),
        (answered(create, 200, json!({})), "200"),
        (answered(create, 201, json!({"number": "1"})), "number"),
        (answered(create, 201, json!({"head": {"branch": "main"}})), "branch"),
    ] {
        check(&spoilt).expect_err(words).has(words);
    }
}
