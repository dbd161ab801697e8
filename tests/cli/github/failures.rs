//! A forge that fails midway.

use super::{approved, handed_off};
use crate::support::github::{Checks, Failure, GitHub, OWNER, Reply};
use crate::support::hosted::{APPROVED, Hosted, Served, Who};
use crate::support::{Text, World};

fn bad_gateway() -> Reply {
    Reply::html(502)
}

#[test]
#[ignore = "slow"]
fn a_write_that_succeeds_but_answers_502_is_not_doubled() {
    for write in ["POST /repos/owner/greet/pulls", "/issues/1/comments", "POST /repos/owner/greet/labels", "mutation"] {
        let github = approved("");
        github.fail(write, Failure::once(bad_gateway()).after_writing());

        assert_eq!(github.world.once().is("ready")["round"], 0);

        assert!(github.exchanges().iter().any(|exchange| exchange.reply.status == 502), "{write} was never sent");
        assert!(!github.only_pull().draft);
        assert_eq!(github.issue(1).comments.len(), 1);
        assert_eq!(github.requests("POST /repos/owner/greet/pulls").len(), 1);
    }
}

#[test]
#[ignore = "slow"]
fn a_write_that_fails_with_502_is_made_again() {
    let github = approved("");
    github.fail("POST /repos/owner/greet/pulls", Failure::once(bad_gateway()));
    github.world.once().is("ready");
    assert!(!github.only_pull().draft);
}

#[test]
#[ignore = "slow"]
fn a_reply_in_a_thread_is_not_doubled() {
    let github = handed_off("");
    github.request_changes(Who::Owner, 2, "", &[("src/feature_1.sh", "Say what it is for.")]);
    github.fail("addPullRequestReviewThreadReply", Failure::once(bad_gateway()).after_writing());
    github.world.once().is("ready");
    assert_eq!(github.replies(2, "src/feature_1.sh").len(), 1);
}

#[test]
fn add_files_one_issue_even_when_the_forge_answers_502() {
    let github = GitHub::green("");
    assert_eq!(github.world.add("Add the feature"), 1);
    github.fail("POST /repos/owner/greet/issues", Failure::once(bad_gateway()).after_writing());

    let output = github.world.dispatch(&["add", "Add another"]);

    assert_ne!(output.code, Some(70), "{output}");
    assert_eq!(github.state().items.len(), 2);
    assert_eq!(github.issue(2).labels, [APPROVED]);
}

#[test]
#[ignore = "slow"]
fn a_read_is_tried_again_a_few_times_and_then_nothing_starts() {
    let github = approved("");
    github.fail("pullRequests", Failure::always(bad_gateway()));
    github.world.once().is("paused").reason().has("502");
    assert_eq!((github.requests("").len(), github.world.agent.calls().len()), (3, 0));

    github.recover();
    github.fail("pullRequests", Failure::once(bad_gateway()));
    github.world.once().is("ready");
}

#[test]
#[ignore = "slow"]
fn an_outage_mid_task_costs_no_round_and_no_second_model_call() {
    for words in
        ["POST /repos/owner/greet/pulls", "/issues/2/labels", "statusCheckRollup", "/rules/branches", "mutation"]
    {
        let github = approved("");
        github.fail(words, Failure::always(Reply::error(503, "Service Unavailable")));
        github.world.once().is("paused").reason().has("503");

        github.recover();
        github.world.once();

        assert_eq!(github.world.status()["state"], "ready", "after an outage of {words}");
        assert_eq!(github.world.agent.roles(), ["premise", "test", "implement", "review"]);
        assert!(!github.only_pull().draft);
    }
}

#[test]
fn a_list_that_still_shows_a_removed_label_starts_nothing() {
    let github = approved("");
    let before = github.state().items.clone();
    github.state().switches.stale_lists = Some(before);
    github.state().unlabel(OWNER, 1, APPROVED);
    github.world.once().is("idle");
    assert!(github.world.agent.calls().is_empty());
}

#[test]
#[ignore = "slow"]
fn a_list_that_lacks_the_new_pull_request_does_not_open_the_throttle() {
    let github = approved("");
    github.approved("Add another");
    let before = github.state().items.clone();
    github.state().switches.stale_lists = Some(before);
    github.world.once().is("ready");
    github.world.once().is("throttled");
}

#[test]
#[ignore = "slow"]
fn a_push_that_is_refused_for_good_blocks_once_with_the_whole_reason() {
    let github = approved("");
    github.refuse_pushes("error: GH013: Repository rule violations found.\n- Commits must have verified signatures.");

    let tick = github.world.once().is("blocked");

    github.world.once().is("idle");
    let comments = github.issue(1).comments;
    let questions: Vec<_> = comments.iter().filter(|comment| comment.contains("GH013")).collect();
    assert_eq!(questions.len(), 1);
    questions[0].has("verified signatures");
    github.world.git(&["cat-file", "-e", &format!("{}:src/feature_1.sh", tick.text("head"))]);

    std::fs::remove_file(github.world.path("origin.git/hooks/pre-receive")).unwrap();
    github.comment(Who::Owner, 1, "The rule is lifted.");
    let head = github.world.once().is("ready").text("head").to_owned();
    github.git(&["merge-base", "--is-ancestor", tick.text("head"), &head]);
}

#[test]
#[ignore = "slow"]
fn a_repository_without_drafts_gets_an_ordinary_pull_request() {
    let github = approved("");
    github.state().switches.drafts_unsupported = true;
    github.world.once().is("ready");
    github.comment_on_pull(Who::Owner, 2, "/dispatch Explain the function.");
    github.world.once().is("ready");
}

#[test]
#[ignore = "slow"]
fn an_old_enterprise_server_works_without_issue_dependencies() {
    let github = GitHub::start_with(World::builder(), |builder, url| {
        builder.config(&format!("[forge]\napi_url = '{url}/api/v3/'"))
    });
    github.state().switches.missing_fields = vec!["blockedBy", "blocking"];
    github.fail("/rules/branches", Failure::always(Reply::error(404, "Not Found")));
    github.approved("Add the feature");

    github.run().is("ready");

    let requests = github.requests("");
    assert!(requests.iter().all(|request| request.url == "/api/graphql" || request.url.starts_with("/api/v3/repos/")));
}

#[test]
#[ignore = "slow"]
fn a_merge_is_settled_in_full_after_an_outage() {
    for words in ["query Pull", "PATCH /repos/owner/greet/issues/comments", "query OpenIssues", "/issues/3/labels"] {
        let github = handed_off("[queue]\npromote = true");
        let next = github.file(Who::Owner, "Add another", "Blocked by #1");
        github.squash_merge(2);
        github.fail(words, Failure::always(Reply::error(503, "Service Unavailable")));
        github.world.once().is("paused").reason().has("#1").has("503");

        github.recover();

        assert_eq!(github.world.once().is("ready").task(next)["state"], "ready", "after an outage of {words}");
        github.issue(1).comments[0].has("the change came from");
    }
}

#[test]
#[ignore = "slow"]
fn a_deleted_issue_ends_its_task() {
    let github = approved("");
    github.state().ci.usual = Checks::default();
    github.world.once().is("waiting");
    github.state().items.remove(&1);
    github.approved("Add another");

    assert_eq!(github.world.once().task(1)["state"], "cancelled");

    github.close_pull(2);
    github.run().is("ready");
}
