//! A pull request is "ready" only while the CI that a merge would depend on is green.

use crate::support::Text;
use crate::support::github::{Checks, Failure, GitHub, Reply, Run, Suite};
use crate::support::hosted::Hosted;

const LEAVE_DRAFT: &str = "markPullRequestReadyForReview";
const READY: &str = "human-review:ready";

/// Issue 1 is approved, and a draft gets these checks.
fn approved(config: &str, on_draft: Checks) -> GitHub {
    let github = GitHub::green(config);
    github.approved("Add the feature");
    github.state().ci.usual = on_draft;
    github
}

/// One run of a workflow with a `lint` job that passes, a `deploy` job that is always skipped, and `test`.
fn run(id: u64, test: &str) -> Suite {
    let jobs = [(1, "lint", "SUCCESS"), (2, "deploy", "SKIPPED"), (3, "test", test)];
    Suite::actions(id, "CI", jobs.map(|(job, name, state)| Run::new(id * 10 + job, name, state)))
}

fn fail_head_only(github: &GitHub, checks: Checks) {
    let head = github.only_pull().head;
    github.state().ci.by_commit.insert(head, checks);
    github.state().ci.usual = Checks::green();
}

#[track_caller]
fn assert_not_handed_over(github: &GitHub, draft: bool) {
    let pull = github.only_pull();
    assert_eq!((pull.draft, pull.labels), (draft, vec!["origin:dispatch".to_owned()]));
    pull.body.has("Not ready for review");
}

#[test]
#[ignore = "slow"]
fn ci_that_skips_drafts_is_started_and_waited_for() {
    for on_draft in [Checks::default(), Checks::build("SKIPPED"), Checks::of([run(1, "SKIPPED")])] {
        let github = approved("", on_draft.clone());
        github.state().ci.once_ready = [on_draft.clone().and(run(2, "QUEUED"))].into();

        github.world.once().is("waiting");
        github.world.once().is("waiting").reason().has("still running: test");
        assert_not_handed_over(&github, false);

        github.state().ci.usual = on_draft.and(run(2, "SUCCESS"));
        github.world.once().is("ready");
        assert!(github.only_pull().labels.contains(&READY.into()));
        assert_eq!(github.requests(LEAVE_DRAFT).len(), 1);
    }
}

#[test]
#[ignore = "slow"]
fn a_failure_after_leaving_draft_gets_a_fix_round_as_a_draft() {
    let github = approved("", Checks::of([run(1, "SKIPPED")]));
    github.state().ci.once_ready = [Checks::of([run(2, "QUEUED")])].into();
    github.world.once().is("waiting");
    fail_head_only(&github, Checks::of([run(1, "SKIPPED"), run(2, "FAILURE")]));
    github.state().ci.usual = Checks::build("QUEUED");

    assert_eq!(github.world.once().is("waiting")["round"], 1);

    github.world.agent.prompts("fix")[0].has("Run test");
    assert_not_handed_over(&github, true);
}

#[test]
#[ignore = "slow"]
fn a_tick_that_fails_to_leave_draft_does_not_trust_the_drafts_checks() {
    let github = approved("", Checks::of([run(1, "SKIPPED")]));
    github.state().ci.once_ready = [Checks::of([run(2, "QUEUED")])].into();
    github.fail(LEAVE_DRAFT, Failure::always(Reply::error(503, "Service Unavailable")));
    github.world.once().is("paused").reason().has("503");
    github.recover();

    github.world.once().is("waiting").reason().has("still running: test");
    assert_not_handed_over(&github, false);
}

#[test]
#[ignore = "slow"]
fn a_later_skipped_run_does_not_hide_a_failure() {
    let github = approved("", Checks::build("QUEUED"));
    github.world.once().is("waiting");
    fail_head_only(&github, Checks::of([run(1, "FAILURE"), run(2, "SKIPPED")]));

    assert_eq!(github.world.once().is("ready")["round"], 1);
    github.world.agent.prompts("fix")[0].has("Run test");
}

#[test]
fn a_skipped_check_in_ci_required_has_not_passed() {
    let github = approved("[ci]\nrequired = ['test']", Checks::of([run(1, "SKIPPED")]));
    github.world.once().is("waiting").reason().has("were skipped: test");
    assert_not_handed_over(&github, false);
}

#[test]
#[ignore = "slow"]
fn red_ci_after_the_handoff_sends_the_pull_request_back() {
    // The superseded failure keeps the rollup's overall state red throughout.
    let green = Checks::of([run(1, "FAILURE"), run(2, "SUCCESS")]);
    let github = approved("", green.clone());
    github.world.once().is("ready");
    assert_eq!(github.during(|| github.world.once().is("idle")).len(), 1);

    fail_head_only(&github, green.status("nightly", "FAILURE"));
    github.state().ci.usual = Checks::build("QUEUED");
    assert_eq!(github.world.once().is("waiting")["round"], 1);
    github.world.agent.prompts("fix")[0].has("nightly says FAILURE");
    assert_not_handed_over(&github, true);

    github.state().ci.usual = Checks::green();
    github.world.once().is("ready");
}

#[test]
fn red_ci_does_not_close_the_pull_request_of_a_closed_issue() {
    let github = approved("", Checks::green());
    github.world.once().is("ready");
    github.set_open(1, false);
    github.state().ci.usual = Checks::build("FAILURE");

    github.world.once().is("idle");
    assert_eq!(github.only_pull().state, crate::support::hosted::PullState::Open);
}

#[test]
fn a_token_that_cannot_read_checks_still_idles_in_local_mode() {
    let github = approved("[ci]\nmode = 'local'", Checks::green());
    github.state().switches.checks_forbidden = true;
    github.world.once().is("ready");
    assert_eq!(github.during(|| github.world.once().is("idle")).len(), 1);
}

#[test]
fn one_job_without_steps_is_that_tasks_question_and_no_pause() {
    let jobs = [Run::new(1, "lint", "SUCCESS"), Run::new(2, "on-gpu", "FAILURE").without_steps()];
    let checks = Checks::of([Suite::actions(1, "CI", jobs)]);
    let github = approved("", checks.clone());
    github.world.once().is("waiting").reason().has("started again: on-gpu");

    github.state().ci.usual = checks;
    github.world.once().is("blocked").text("question").has("before its first step").has("on-gpu");
    assert_eq!((github.requests("/rerun-failed-jobs").len(), github.world.agent.count("fix")), (1, 0));
}

#[test]
fn an_issues_title_cannot_turn_ci_off() {
    let github = GitHub::green("");
    github.approved("Add the feature [Skip CI] [no ci]");
    let tick = github.world.once().is("ready");

    let messages = github.git(&["log", "--format=%B", tick.text("head")]);
    messages.has("Add the feature (Skip CI) (no ci)").lacks("[");
}
