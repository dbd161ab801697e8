//! Where Gitea differs from other forges, and what can be wrong with its token or repository.

use serde_json::{Value, json};

use super::Gitea;
use super::server::SERVER;
use crate::support::hosted::lanes::Staged;
use crate::support::hosted::{APPROVED, Ci, Hosted, Who, next_second};
use crate::support::{Text, Tick, World};

fn with(config: &str) -> Gitea {
    Gitea::start_in("owner", World::builder(), |builder| builder.config(config))
}

fn once_with_token(gitea: &Gitea, token: &str) -> Tick {
    gitea.world.dispatch(&["resume"]).ok();
    let mut command = gitea.world.dispatch_command(&["once", "--json"]);
    command.env("GITEA_TOKEN", token);
    gitea.world.start(command).finish().tick()
}

#[test]
fn what_is_wrong_with_the_token_or_the_repository_pauses_and_is_named() {
    let gitea = with("");
    gitea.approved("Add the feature");
    let tokens = [
        (String::new(), "GITEA_TOKEN"),
        ("0".repeat(40), "wrong or expired"),
        (SERVER.outsider.clone(), "no write access"),
        (SERVER.token("bot", &["write:repository"]), "the token may not"),
        (SERVER.token("bot", &["write:repository", "read:issue"]), "the token may not"),
    ];
    for (token, cause) in tokens {
        once_with_token(&gitea, &token).is("paused").reason().has(cause);
    }
    gitea.call("PATCH", "", json!({"archived": true}));
    once_with_token(&gitea, &SERVER.bot).is("paused").reason().has("archived");
    gitea.call("PATCH", "", json!({"archived": false}));
    gitea.call("PATCH", "", json!({"name": format!("renamed-{:x}", fastrand::u64(..))}));
    once_with_token(&gitea, &SERVER.bot).is("paused").reason().has("renamed");
    assert!(gitea.world.agent.calls().is_empty());
}

#[test]
fn in_an_organisation_a_member_who_only_reads_is_not_trusted() {
    let owner = |method, path: &str, body| SERVER.call(&SERVER.owner, method, path, body);
    owner("POST", "/orgs", json!({"username": "guild"}));
    let units = json!({"repo.code": "read", "repo.pulls": "read", "repo.issues": "write"});
    let team = json!({"name": "triage", "includes_all_repositories": true, "permission": "read", "units_map": units});
    let team = owner("POST", "/orgs/guild/teams", team);
    owner("PUT", &format!("/teams/{}/members/outsider", team["id"]), Value::Null);
    let gitea = Gitea::start_in("guild", World::builder(), |builder| builder.config("[forge]\ntrusted = ['owner']"));
    gitea.world.once().is("idle");
    let issue = gitea.file(Who::Owner, "Add the feature", "It should work.");
    gitea.get("assignees").to_string().has("outsider");

    gitea.call_as(Who::Outsider, "POST", &format!("issues/{issue}/labels"), json!({"labels": [APPROVED]}));

    gitea.world.once().is("idle").reason().has("approved by outsider, who has no write access");
    gitea.unlabel(issue, APPROVED);
    gitea.label(issue, APPROVED);
    gitea.run().is("ready");
    assert_eq!(gitea.issue(issue).comments.len(), 1);
}

#[test]
fn the_best_issue_is_found_on_a_later_page_behind_a_native_blocker_and_by_assignment() {
    let gitea = with("[queue]\nassignee = 'bot'\npromote = true");
    let [blocked, blocker] = ["Comes second", "Comes first"].map(|title| gitea.file(Who::Owner, title, "It works."));
    gitea.link_blocker(blocked, blocker);
    gitea.label(blocked, "READY-FOR-AGENT");
    for _ in 0..50 {
        gitea.file(Who::Outsider, "Noise", "");
    }
    gitea.world.once().is("idle").reason().has("#1 is skipped: it is blocked by #2");
    let promoted = gitea.file(Who::Owner, "Comes third", "It works.");
    gitea.link_blocker(promoted, blocker);

    gitea.call("PATCH", &format!("issues/{blocker}"), json!({"assignees": ["bot", "owner"]}));

    assert_eq!(gitea.run().is("ready")["issue"], blocker);
    assert_eq!(gitea.get(&format!("issues/{blocker}"))["assignees"].as_array().unwrap().len(), 1);
    gitea.squash_merge(gitea.only_pull().number);
    assert_eq!(gitea.world.once().task(blocked)["stage"], "ci");
    assert_eq!(gitea.issue(promoted).labels, ["READY-FOR-AGENT"]);
}

#[test]
fn an_outsiders_edit_is_seen_behind_later_talk_but_talk_alone_voids_nothing() {
    let gitea = with("");
    gitea.approved("Holds the throttle");
    gitea.world.once().is("waiting");
    let [edited, untouched] = [(); 2].map(|()| gitea.file(Who::Outsider, "Add the feature", "The first text."));
    next_second();
    [edited, untouched].into_iter().for_each(|issue| gitea.label(issue, APPROVED));
    gitea.world.once().is("waiting");

    gitea.edit(Who::Outsider, edited, "The second text.");
    next_second();
    for issue in [edited, untouched] {
        gitea.comment(Who::Outsider, issue, "Any news?");
        gitea.label(issue, "P1");
    }
    gitea.close_pull(gitea.only_pull().number);

    assert_eq!(gitea.world.once().task(untouched)["stage"], "ci");
    gitea.issue(edited).comments[1].has("edited it after it was approved");
    assert!(gitea.world.agent.calls().iter().all(|call| !call.prompt.contains("The second text.")));
}

#[test]
fn ci_is_green_only_with_every_required_pattern_and_a_real_success() {
    let gitea = with("");
    let rule = json!({"rule_name": "main", "enable_status_check": true, "status_check_contexts": ["deep / *"]});
    gitea.call("POST", "branch_protections", rule);
    gitea.approved("WIP: a title that Gitea takes for a draft");
    gitea.world.once().is("waiting");
    let head = gitea.only_pull().head;

    gitea.report(&head, "style", "warning");
    gitea.world.once().is("waiting").reason().has("have not appeared: deep / *");
    gitea.report(&head, "deep / slow", "skipped");
    gitea.world.once().is("waiting").reason().has("every CI check was skipped");
    gitea.report_ci(&head, Ci::Red);
    gitea.report_ci(&head, Ci::Green);

    assert_eq!(gitea.world.once().is("ready")["round"], 0);
    assert!(!gitea.only_pull().draft);
}

#[test]
fn a_deleted_pull_request_holds_up_no_other_task_and_its_own_can_be_cancelled() {
    let gitea = with("");
    gitea.approved("Add the feature");
    gitea.run().is("ready");
    gitea.call("DELETE", "issues/2", Value::Null);
    let next = gitea.approved("Add another");

    assert_eq!(gitea.run().is("ready").task(next)["state"], "ready");
    gitea.world.dispatch(&["status"]).ok().stdout.has("PR 2 was deleted").has("dispatch cancel 1");
    gitea.world.dispatch(&["cancel", "1"]).ok().stdout.has("#1 is cancelled");
}

#[test]
fn a_pull_request_that_was_closed_without_a_merge_holds_but_any_closed_issue_counts_as_delivered() {
    let gitea = with("");
    let head = gitea.git(&["commit-tree", "-p", "origin/main", "-m", "An attempt", "origin/main^{tree}"]);
    gitea.git(&["push", "--quiet", "origin", &format!("{head}:refs/heads/mine")]);
    let pull = gitea.open_pull("mine", "main", "An attempt", "");
    let closed = gitea.file(Who::Owner, "Decide first", "");
    let linked = gitea.approved("Linked");
    let written = gitea.approved("Written");
    gitea.link_blocker(linked, pull);
    gitea.edit(Who::Owner, written, &format!("Blocked by #{closed} and #{pull}"));

    gitea.set_open(closed, false);
    gitea.close_pull(pull);

    let tick = gitea.world.once().is("idle");
    for issue in [linked, written] {
        tick.reason().has(&format!("#{issue} is skipped: it is blocked by #{pull}, which was closed without a merge"));
    }
}
