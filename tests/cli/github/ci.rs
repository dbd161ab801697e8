//! CI for one exact commit, as GitHub reports it.

use super::approved;
use crate::support::github::{Checks, Failure, GitHub, Reply, Run, Suite};
use crate::support::hosted::{Hosted, Who};
use crate::support::{Text, Tick};

const RERUN: &str = "/rerun-failed-jobs";

/// A draft pull request, on which nothing has reported.
fn published(config: &str) -> GitHub {
    let github = approved(config);
    tick_with(&github, Checks::default()).is("waiting");
    github
}

fn tick_with(github: &GitHub, checks: Checks) -> Tick {
    github.state().ci.usual = checks;
    github.world.once()
}

/// The next commit passes.
fn report_on_head(github: &GitHub, checks: Checks) {
    let head = github.only_pull().head;
    github.state().ci.by_commit.insert(head, checks);
    github.state().ci.usual = Checks::green();
}

fn job(id: u64, name: &str, state: &str) -> Run {
    Run::new(id, name, state)
}

#[test]
#[ignore = "slow"]
fn none_then_a_quick_pass_then_a_new_pending_then_a_failure_is_never_ready() {
    let github = approved("[ci]\nwatch = '2m'\n[limits]\nrounds = 1");
    let slow = |state| Checks::green().and(Suite::actions(2, "Slow", [job(2, "tests", state)]));
    github.state().ci.polls = [Checks::default(), Checks::green(), slow("QUEUED"), slow("FAILURE")].into();

    github.world.once().is("blocked").because("CI check `tests` failed");

    assert!(github.only_pull().draft && github.requests("markPullRequestReadyForReview").is_empty());
}

#[test]
fn green_has_to_last_for_the_time_to_settle() {
    let github = approved("[ci]\nsettle = '1h'");
    github.world.once().is("waiting");
    github.world.once().is("waiting").reason().has("CI has passed");
}

#[test]
#[ignore = "slow"]
fn nothing_red_is_not_green() {
    let github = published("");
    let cases = [
        (Checks::default(), "ci.mode = \"local\""),
        (Checks::build("SKIPPED").and(Suite::actions(2, "Docs", [job(2, "docs", "NEUTRAL")])), "skipped"),
        (Checks::build("A_NEW_CONCLUSION"), "build"),
        (Checks::green().status("deploy", "PENDING"), "deploy"),
        (Checks::green().status("deploy", "EXPECTED"), "deploy"),
        (Checks::green().status("build", "PENDING"), "build"),
        (Checks::of([Suite::actions(1, "Main", [job(1, "build", "SUCCESS")]).in_state("IN_PROGRESS")]), "Main"),
        (Checks::green().and(Suite::actions(2, "Late", []).in_state("QUEUED")), "Late"),
        (Checks::green().and(Suite::actions(2, "Other", [job(0, "build", "QUEUED")])), "build"),
        (Checks::green().and(Suite::actions(2, "CI", []).in_state("QUEUED")), "CI"),
        (
            Checks::of([Suite::actions(1, "CI", (1..=250).map(|id| job(id, &format!("job {id}"), "SUCCESS")))])
                .status("last", "PENDING"),
            "last",
        ),
    ];
    for (checks, words) in cases {
        tick_with(&github, checks).is("waiting").reason().has(words);
    }
    assert_eq!(github.only_pull().labels, ["origin:dispatch"]);
}

#[test]
fn superseded_runs_and_idle_apps_do_not_hold_green_back() {
    let github = published("");
    let checks = Checks::of([
        Suite::actions(1, "CI", [job(1, "build", "CANCELLED"), job(2, "old", "FAILURE")]),
        Suite::actions(2, "CI", [job(3, "build", "FAILURE"), job(4, "build", "SUCCESS")]).in_state("SUCCESS"),
        Suite::of_another_app(3, []).in_state("QUEUED"),
    ]);
    let tick = tick_with(&github, checks.status("Lint", "FAILURE").status("lint", "SUCCESS"));
    assert_eq!(tick.is("ready")["round"], 0);
}

#[test]
#[ignore = "slow"]
fn a_required_check_that_has_not_appeared_is_waited_for() {
    let github = published("[ci]\nrequired = ['configured']");
    github.state().ci.protection = vec!["protected".into()];
    github.state().ci.ruleset = vec!["ruled".into()];
    let mut checks = Checks::green();
    for name in ["configured", "protected", "ruled"] {
        tick_with(&github, checks.clone()).is("waiting").reason().has(name);
        checks = checks.status(name, "SUCCESS");
    }
    tick_with(&github, checks).is("ready");
}

#[test]
fn no_checks_at_all_ends_in_a_question_that_names_local_mode() {
    let github = approved("[limits]\nwait_time = '1s'");
    tick_with(&github, Checks::default()).is("waiting");
    let tick = std::iter::repeat_with(|| github.world.once()).take(500).find(|tick| tick.outcome() != "waiting");
    tick.unwrap().is("blocked").text("question").has("ci.mode = \"local\"");
}

#[test]
fn local_mode_asks_the_forge_for_no_checks() {
    let github = approved("[ci]\nmode = 'local'");
    github.state().switches.checks_forbidden = true;
    github.world.once().is("ready");
}

#[test]
#[ignore = "slow"]
fn a_run_held_for_approval_is_a_question() {
    let github = published("");
    let held = Suite::actions(2, "Held", []).in_state("ACTION_REQUIRED");
    tick_with(&github, Checks::green().and(held)).is("blocked").text("question").has("Held").has("approval");

    github.comment(Who::Owner, 1, "I let it run.");
    tick_with(&github, Checks::green()).is("ready");
}

#[test]
fn a_token_that_cannot_read_checks_stops_the_task_even_beside_a_green_status() {
    let github = published("");
    github.state().switches.checks_forbidden = true;
    github
        .fail("/actions/runs", Failure::always(Reply::error(403, "Resource not accessible by personal access token")));
    tick_with(&github, Checks::build("FAILURE").status("lint", "SUCCESS"))
        .is("paused")
        .reason()
        .has("cannot read checks");
}

#[test]
#[ignore = "slow"]
fn a_fine_grained_token_reads_jobs_through_actions_and_overlooks_no_other_app() {
    let github = published("");
    github.state().switches.checks_forbidden = true;
    let other = |state| Checks::green().and(Suite::of_another_app(2, [job(2, "coverage", state)]));
    tick_with(&github, other("QUEUED")).is("waiting").reason().has("checks that the token cannot read");
    tick_with(&github, other("FAILURE")).is("blocked").text("question").has("other apps");

    github.comment(Who::Owner, 1, "It passes now.");
    tick_with(&github, Checks::default()).is("waiting");
    let jobs = (1..=101).map(|id| job(id + 10, &format!("job {id}"), if id < 101 { "SUCCESS" } else { "FAILURE" }));
    report_on_head(&github, Checks::of([Suite::actions(3, "CI", jobs)]));
    github.world.once().is("ready");
    github.world.agent.prompts("fix").last().unwrap().has("Run job 101");
}

#[test]
#[ignore = "slow"]
fn an_invalid_workflow_or_an_environment_is_a_question_and_a_bots_held_review_is_not() {
    let github = published("");
    let beside = |suite| Checks::green().and(suite);
    let invalid = Suite::actions(2, "release.yml", []).in_state("FAILURE");
    tick_with(&github, beside(invalid)).is("blocked").text("question").has("release.yml").has("invalid");

    github.comment(Who::Owner, 1, "Fixed.");
    let waiting = Suite::actions(2, "Preview", [job(2, "deploy", "WAITING")]);
    tick_with(&github, beside(waiting)).is("blocked").text("question").has("environment's approval: deploy");

    github.comment(Who::Owner, 1, "Approved.");
    let held = Suite { event: "pull_request_review".into(), ..Suite::actions(2, "Labels", []) };
    assert_eq!(tick_with(&github, beside(held.in_state("ACTION_REQUIRED"))).is("ready")["round"], 0);
}

#[test]
#[ignore = "slow"]
fn checks_that_are_ignored_filtered_or_red_on_the_base_cost_no_round_and_do_not_pass() {
    let github = approved("[ci]\nignore = ['codecov/*', 'nightly']");
    github.push("main", ".github/workflows/docs.yml", "on: {pull_request: {paths: [docs/**]}}\njobs: {spell: {}}\n");
    github.state().ci.protection = vec!["spell".into()];
    let audit = || job(2, "audit", "FAILURE");
    github.state().ci.on_base = Checks::of([Suite { event: "push".into(), ..Suite::actions(9, "CI", [audit()]) }]);
    let suite = Suite::actions(1, "CI", [job(1, "build", "SUCCESS"), audit(), job(3, "nightly", "QUEUED")]);

    let tick = tick_with(&github, Checks::of([suite]).status("codecov/patch", "FAILURE"));

    assert_eq!(tick.is("ready")["round"], 0);
    let log = github.world.dispatch(&["log", "1"]).ok().stdout;
    log.has("`audit` fails here, and on the base too").has("`spell` did not run").lacks("CI passed on");
    // The base's next commit has no results yet, which must not send the pull request back.
    github.state().ci.on_base = Checks::default();
    github.comment_on_pull(Who::Outsider, 2, "Nice.");
    github.world.once().is("idle");
    assert_eq!((github.only_pull().draft, github.world.agent.count("fix")), (false, 0));
}

#[test]
fn a_push_refused_for_the_workflow_scope_says_how_to_get_it() {
    let github = approved("");
    github.refuse_pushes("refusing to allow a Personal Access Token to create or update workflow ci.yml");
    github.world.once().is("blocked").text("question").has("gh auth refresh --scopes workflow");
}

#[test]
#[ignore = "slow"]
fn a_partial_answer_is_not_green() {
    for field in ["statusCheckRollup", "checkSuites", "refUpdateRule", "workflowRun"] {
        let github = approved("");
        github.state().switches.failing_fields.push(field);
        github.world.once().is("paused").reason().has("partial");
        assert!(github.pulls().iter().all(|pull| pull.draft), "without {field}");
    }
}

#[test]
#[ignore = "slow"]
fn unknown_mergeability_waits() {
    let github = approved("");
    github.state().switches.mergeability_unknown = true;
    github.world.once().is("waiting").reason().has("whether the branch can be merged");
    github.recover();
    github.world.once().is("ready");
}

#[test]
#[ignore = "slow"]
fn green_checks_on_a_conflict_are_not_ready_until_it_is_fixed() {
    let github = published("");
    let base = github.push("main", "src/feature_1.sh", "feature_1() { echo rival; }\n");
    let tick = tick_with(&github, Checks::green()).is("ready");
    github.git(&["merge-base", "--is-ancestor", &base, tick.text("head")]);
}

#[test]
fn jobs_that_fail_with_no_step_run_pause_and_cost_no_round() {
    let github = published("");
    let jobs = [job(1, "build", "FAILURE"), job(2, "lint", "FAILURE")].map(Run::without_steps);
    tick_with(&github, Checks::of([Suite::actions(1, "CI", jobs)])).is("paused").reason().has("billing");
    assert_eq!(tick_with(&github, Checks::green()).is("ready")["round"], 0);
    assert_eq!(github.world.agent.count("fix"), 0);
}

#[test]
#[ignore = "slow"]
fn a_cancelled_run_is_started_again_once() {
    let github = published("");
    tick_with(&github, Checks::build("CANCELLED")).is("waiting");
    github.world.once().is("waiting").reason().has("still running");
    tick_with(&github, Checks::build("CANCELLED")).is("blocked").text("question").has("cancelled");
    assert_eq!((github.requests(RERUN).len(), github.world.agent.count("fix")), (1, 0));
}

#[test]
#[ignore = "slow"]
fn a_cancelled_run_that_then_passes_is_ready() {
    let github = published("");
    tick_with(&github, Checks::build("CANCELLED")).is("waiting");
    assert_eq!(tick_with(&github, Checks::green()).is("ready")["round"], 0);
}

#[test]
fn an_outage_does_not_use_up_the_one_new_start() {
    let github = published("");
    github.fail(RERUN, Failure::once(Reply::error(503, "Service Unavailable")));
    tick_with(&github, Checks::build("CANCELLED"));
    github.world.once().is("waiting").reason().has("build");
    assert_eq!(github.state().ci.usual.suites[0].state, "QUEUED");
}

#[test]
#[ignore = "slow"]
fn the_part_of_a_failed_jobs_log_that_matters_reaches_the_fix_round() {
    let github = published("");
    let lines = |text: &str, count| format!("2030-01-01T00:00:00.0000000Z {text}\r\n").repeat(count);
    let log = lines("Set up the runner", 1)
        + &lines("Compiling café", 50_000)
        + &lines("\u{1b}[31mexpected 3, found 4\u{1b}[0m", 1)
        + &lines("##[error]Process completed with exit code 1.", 1)
        + &lines("Post job cleanup.", 400);
    let jobs = [job(1, "build", "FAILURE").with_log(&log), job(2, "lint", "SUCCESS").with_log("All is tidy")];
    report_on_head(&github, Checks::of([Suite::actions(1, "CI", jobs)]));

    assert_eq!(github.world.once().is("ready")["round"], 1);

    let prompt = &github.world.agent.prompts("fix")[0];
    prompt.has("expected 3, found 4").lacks("Set up the runner").lacks("cleanup").lacks("tidy").lacks("\u{1b}");
    let downloads = github.state().storage_requests.clone();
    assert_eq!(downloads.len(), 1);
    assert_eq!(downloads[0].header("authorization"), "");
}

#[test]
#[ignore = "slow"]
fn a_log_that_cannot_be_read_just_now_costs_no_blind_round() {
    let github = published("");
    report_on_head(&github, Checks::of([Suite::actions(1, "CI", [job(1, "build", "FAILURE").with_log("the cause")])]));
    github.fail("/logs", Failure::always(Reply::error(503, "Service Unavailable")));
    github.world.once().is("paused").reason().has("503");
    github.recover();
    github.fail("/logs", Failure::always(Reply::error(403, "Resource not accessible by personal access token")));
    github.world.once().is("paused").reason().has("the token may not");
    github.world.dispatch(&["resume"]).ok();

    github.recover();
    github.world.dispatch(&["resume"]).ok();
    assert_eq!(github.world.once().is("ready")["round"], 1);
    github.world.agent.prompts("fix")[0].has("the cause");
}

#[test]
fn failures_without_a_log_reach_the_fix_round_with_what_there_is() {
    let github = published("");
    let expired = Suite::actions(1, "CI", [Run { log: None, ..job(1, "expired", "TIMED_OUT") }]);
    let other = Suite::of_another_app(2, [job(2, "coverage", "FAILURE").with_log("Two lines are not covered")]);
    report_on_head(&github, Checks::of([expired, other]).status("deploy", "ERROR"));

    assert_eq!(github.world.once().is("ready")["round"], 1);

    github.world.agent.prompts("fix")[0].has("expired").has("Two lines are not covered").has("deploy says ERROR");
}

#[test]
fn a_job_named_like_a_local_check_is_judged_on_its_own() {
    let github = published("");
    let suite = |id, workflow, state| Suite::actions(id, workflow, [job(id, "test", state).with_log(workflow)]);
    report_on_head(
        &github,
        Checks::of([suite(1, "On Linux", "FAILURE"), suite(2, "On macOS", "FAILURE"), suite(3, "Docs", "SUCCESS")]),
    );

    assert_eq!(github.world.once().is("ready")["round"], 1);

    github.world.agent.prompts("fix")[0].has("On Linux").has("On macOS");
}
