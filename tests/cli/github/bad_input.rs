//! What is wrong with the token, the repository or the answer pauses and names the cause. It is never "nothing to do".

use chrono::Utc;
use serde_json::json;

use super::approved;
use crate::support::github::{BOT, Failure, GitHub, Reply, TOKEN};
use crate::support::hosted::Hosted;
use crate::support::{Text, World};

/// The work is done once the cause is gone.
#[track_caller]
fn pauses(words: &str, spoil: impl FnOnce(&GitHub)) {
    let github = approved("");
    spoil(&github);

    github.world.once().is("paused").output.exits(69).tick().reason().has(words);

    assert_eq!(github.world.agent.roles(), [""; 0]);
    github.recover();
    assert_eq!(github.world.once().is("ready")["round"], 0);
}

#[test]
fn a_missing_token_pauses_before_any_request() {
    let github = GitHub::start_with(World::builder(), |builder, _| builder.env("GH_TOKEN", ""));
    github.world.once().is("paused").reason().has("no token").has("gh auth login");
    assert!(github.requests("").is_empty());
}

#[test]
fn an_expired_token_pauses() {
    let github = GitHub::start_with(World::builder(), |builder, _| builder.env("GH_TOKEN", "an-old-token"));
    github.world.once().is("paused").reason().has("expired").lacks("an-old-token");
}

#[test]
fn an_account_without_write_access_pauses() {
    let github = approved("");
    github.state().roles.insert(BOT.into(), "triage".into());
    github.world.once().is("paused").reason().has("no write access");
}

#[test]
fn a_read_only_token_pauses_before_a_model_is_paid() {
    pauses("the token may not", |github| github.state().switches.read_only_token = true);
}

#[test]
fn a_renamed_repository_pauses() {
    pauses("renamed to owner/hello", |github| github.state().switches.renamed_to = Some("owner/hello".into()));
}

#[test]
fn an_archived_repository_pauses() {
    pauses("archived", |github| github.state().switches.archived = true);
}

#[test]
fn a_repository_without_issues_pauses() {
    pauses("issues turned off", |github| github.state().switches.issues_disabled = true);
}

#[test]
fn a_repository_that_does_not_exist_pauses() {
    let github = GitHub::green("[forge]\nrepo = 'owner/typo'");
    github.world.once().is("paused").reason().has("owner/typo does not exist");
}

#[test]
#[ignore = "slow"]
fn html_instead_of_json_pauses() {
    pauses("HTML", |github| github.fail("/graphql", Failure::always(Reply::html(200))));
}

#[test]
fn a_partial_answer_pauses_whichever_list_is_missing() {
    for field in ["pullRequests", "issues", "blockedBy", "timelineItems", "userContentEdits", "comments"] {
        let github = approved("");
        github.state().switches.failing_fields.push(field);
        github.world.once().is("paused").reason().has("partial answer");
        assert_eq!(github.world.agent.roles(), [""; 0], "without {field}");
    }
}

#[test]
fn json_of_another_shape_pauses() {
    let repository = json!({"nameWithOwner": "owner/greet", "defaultBranchRef": {"name": "main"}});
    let answers = [
        json!({}),
        json!([]),
        json!("ok"),
        json!({"data": {}}),
        json!({"data": {"repository": []}}),
        json!({"data": {"repository": repository}}),
    ];
    for answer in answers {
        let github = approved("");
        github.fail("/graphql", Failure::always(Reply::json(200, answer)));
        github.world.once().is("paused").reason().has("answer");
    }
}

#[test]
#[ignore = "slow"]
fn a_permission_that_cannot_be_read_is_not_taken_for_none() {
    let refusal = Reply::error(403, "Must have push access to view collaborator permission.");
    pauses("push access", |github| github.fail("/permission", Failure::always(refusal)));
    pauses("incomplete", |github| github.fail("/permission", Failure::always(Reply::json(200, json!({})))));
}

#[test]
fn a_rate_limit_pauses_until_its_end_and_nothing_is_asked_meanwhile() {
    let reset = Utc::now() + chrono::TimeDelta::minutes(30);
    let in_graphql = json!({"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]});
    let limits = [
        ("/graphql", Reply::json(200, in_graphql).exhausted_until(reset.timestamp())),
        ("/permission", Reply::error(403, "API rate limit exceeded").exhausted_until(reset.timestamp())),
        ("/labels", Reply::error(429, "You have exceeded a secondary rate limit").with("retry-after", 1800)),
    ];
    for (words, reply) in limits {
        let github = approved("");
        let has_time = reply.status != 429;
        github.fail(words, Failure::once(reply));

        let tick = github.world.once().is("paused");

        tick.reason().has("rate limit").has(&if has_time { reset.format("%H:%M").to_string() } else { "until".into() });
        assert!(github.during(|| github.world.once().is("paused")).is_empty());
    }
}

#[test]
#[ignore = "slow"]
fn resume_ends_a_rate_limits_pause() {
    let github = approved("");
    github.fail("/graphql", Failure::once(Reply::error(429, "Too many requests").with("retry-after", 3600)));
    github.world.once().is("paused");
    github.world.dispatch(&["resume"]).ok();
    github.world.once().is("ready");
}

#[test]
fn a_token_with_stray_spaces_works() {
    let github = GitHub::start_with(World::builder(), |builder, _| builder.env("GH_TOKEN", &format!(" {TOKEN}\r\n")));
    github.approved("Add the feature");
    github.run().is("ready");
}
