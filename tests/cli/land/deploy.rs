//! DEPLOY, and what follows when it fails.

use super::{offered, said, swap};
use crate::support::Text;
use crate::support::github::{DEPLOYED_AT, Failure, GitHub, Reply};
use crate::support::hosted::lanes::{NEEDED, NOTES, STAGING, Staged};
use crate::support::hosted::{APPROVED, Ci, Hosted, PullState};

const PLAN: &str = "## Test Plan\n- [x] It builds\n- [ ] Open the page\n- [ ] Pay by card\n- [ ] Print it";
const FOLLOW_UP: u64 = 3;

/// Pull request 1 is merged and its deploy check is red. Pull request 2 waits, and issue 3 follows the failure up.
fn failed() -> GitHub {
    let github = offered("");
    github.offer("more.txt", "More.\n", "");
    github.world.write("deploy.sh", "echo 'GET / gave 500'; exit 1");
    github.land().is("blocked").text("question").has("filed #3");
    github
}

#[test]
#[ignore = "slow"]
fn an_unfinished_deployment_and_a_check_that_exits_75_wait() {
    let github = offered("[land]\nenv = ['SMOKE_KEY=only-here']");
    github.state().deployments.usual = None;
    github.world.write("deploy.sh", "echo \"$DISPATCH_DEPLOY_URL $SMOKE_KEY $(ls notes*)\" >$WORLD/seen; exit 75");
    github.land().is("waiting").reason().has("not deployed to `staging` yet");
    let merged = &github.landed()[0];
    github.report_deployment(merged, "preview", Ci::Green);
    github.report_deployment(&github.pull(1).head, STAGING, Ci::Green);
    github.report_deployment(merged, STAGING, Ci::Pending);
    github.land().is("waiting");
    assert!(github.deploy_checked().is_empty());

    // A later deployment makes this one inactive.
    github.report_deployment(merged, STAGING, Ci::Green);
    github.report_deployment(&"f".repeat(40), STAGING, Ci::Green);
    github.land().is("waiting").reason().has("asks to wait");
    assert_eq!(github.world.read("seen").trim(), format!("{DEPLOYED_AT} only-here {NOTES}"));
    assert!(github.world.agent.calls().iter().all(|call| !call.environment.contains_key("SMOKE_KEY")));

    github.world.write("deploy.sh", "true");
    github.land().is("merged");
}

#[test]
#[ignore = "slow"]
fn a_deployment_that_never_comes_goes_to_a_person_and_holds_merges_until_a_retry_passes() {
    let github = offered("[limits]\nwait_time = '1ms'");
    github.offer("more.txt", "More.\n", "");
    github.state().deployments.usual = None;
    github.land().is("waiting");

    github.land().is("blocked").text("question").has("not deployed");
    github.land().is("idle").reason().has("merges are held");

    swap(&github, 1, "agent-merge:blocked", "agent-merge:needed");
    assert_eq!(github.run_land().is("merged")["pr"], 1);
    assert_eq!(github.requests("PUT ").len(), 1);
}

#[test]
fn a_model_tries_the_manual_items_and_what_it_could_not_run_stays_unticked() {
    let github = GitHub::with_lanes("");
    let pull = github.offer(NOTES, "A note.\n", PLAN);
    let results = r#"[{"item": 1, "outcome": "passed"}, {"item": 2, "outcome": "not_run", "note": "No card."}]"#;
    github.world.agent.on("smoke", &format!(r#"echo '{{"results": {results}}}'"#));

    github.land().is("merged");

    github.world.agent.prompts("smoke")[0].has(DEPLOYED_AT).has("1. Open the page").has("3. Print it");
    let report = said(&github, pull);
    report.has("an agent's report").has("[x] Open the page (passed)");
    report.has("[ ] Pay by card (not run: No card.)").has("[ ] Print it (not run)").lacks("It builds");
}

#[test]
#[ignore = "slow"]
fn a_manual_item_that_fails_is_a_failed_deploy_even_with_no_diagnosis() {
    let github = GitHub::with_lanes("");
    github.offer(NOTES, "A note.\n", PLAN);
    github.world.agent.on("smoke", r#"echo '{"results": [{"item": 1, "outcome": "failed", "note": "It gave 404."}]}'"#);
    github.world.agent.on("diagnose", "echo meddled >README.md; echo '{\"diagnosis\": \"Fixed it.\"}'");

    github.land().is("blocked").text("question").has("the agent reports").has("It gave 404.");

    github.state().items[&2].body.has("It gave 404.").has("No diagnosis is available.");
}

#[test]
#[ignore = "slow"]
fn a_failed_deploy_holds_other_merges_until_its_follow_up_has_passed_the_throttle_and_landed() {
    let github = failed();
    let issue = github.state().items[&FOLLOW_UP].clone();
    assert_eq!(issue.labels, [APPROVED, "fixes-deploy", "P0"]);
    issue.body.has("GET / gave 500").has("A setting is missing.");
    github.world.agent.prompts("diagnose")[0].has("GET / gave 500").has("+A note.");
    assert_eq!(github.lane_labels(1), ["agent-merge:blocked", "agent-review:complete"]);
    github.land().is("idle").reason().has("merges are held until #3 is fixed");

    // It counts as one of the issue lane's open pull requests, and fills the throttle.
    github.unlabel(2, "origin:tool");
    github.label(2, "origin:dispatch");
    assert_eq!(github.world.once().is("ready")["issue"], FOLLOW_UP);
    // One of dispatch's own would need an approval, since it has no test.
    github.unlabel(2, "origin:dispatch");
    github.label(2, "origin:tool");
    github.world.write("deploy.sh", "true");

    assert_eq!(github.land().is("merged")["pr"], 4);
    assert_eq!(github.lane_labels(2), [NEEDED]);
    github.land().is("merged").reason().has("pull/2");
    assert_eq!(github.lane_labels(1), ["agent-merge:complete", "agent-review:complete"]);
    said(&github, 1).has("The deploy failed at first");
}

#[test]
#[ignore = "slow"]
fn a_follow_up_that_fails_too_goes_to_a_person_who_can_resume() {
    let github = failed();
    github.world.once().is("ready");

    github.land().is("blocked").text("question").has("filed no issue").has("--lane land resume");

    assert_eq!((github.state().items.len(), github.world.agent.count("diagnose")), (4, 1));
    github.world.once().is("idle");
    github.land().is("idle").reason().has("merges are held");

    github.world.write("deploy.sh", "true");
    github.world.dispatch(&["--lane", "land", "resume"]).ok();
    github.land().is("merged");
    assert_eq!(github.pull(2).state, PullState::Merged);
}

#[test]
#[ignore = "slow"]
fn a_pull_request_that_waits_at_the_hold_does_not_keep_the_follow_up_out() {
    let github = offered("");
    github
        .world
        .agent
        .on_call("review", 1, "blocker 'Unsorted.' notes.txt")
        .on("fix", r#"echo '{"question": "How?"}'"#);
    github.land().is("blocked").because("How?");
    github.offer("more.txt", "More.\n", "");
    github.state().deployments.usual = Some("failure");
    github.land().is("blocked").text("question").has("the deployer says failure");
    github.state().deployments.usual = Some("success");

    github.world.agent.on("fix", "echo Sorted. >notes.txt");
    swap(&github, 1, "agent-review:blocked", NEEDED);
    github.land().is("waiting").reason().has("merges are held");

    let fixing = github.offer("setting.txt", "On.\n", "Fixes #3");
    github.land().is("merged").reason().has(&format!("pull/{fixing}"));
    github.land().is("merged").reason().has("pull/1");
}

#[test]
#[ignore = "slow"]
fn a_follow_up_that_we_lost_sight_of_is_not_filed_twice() {
    let github = offered("");
    github.state().deployments.usual = Some("error");
    github
        .fail("POST /repos/owner/greet/issues {", Failure::once(Reply::error(401, "Bad credentials")).after_writing());
    github.land().is("paused").because("401");
    // As the issue lane does when it hands the work off.
    github.unlabel(2, APPROVED);

    github.land().is("blocked").text("question").has("filed #2");

    assert_eq!((github.state().items.len(), github.world.agent.count("diagnose")), (2, 1));
}
