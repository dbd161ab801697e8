//! Promises P1 to P6. Each test fails if the rule that keeps its promise is removed.

use crate::support::{Text, World};

/// The builder never gets it right, and changes something every round.
fn always_wrong(world: &World) {
    world.agent.on("implement", "write_wrong_code").on("fix", "write_wrong_code");
}

#[track_caller]
fn assert_nothing_published(world: &World) {
    assert_eq!(world.git(&["branch", "--list", "agent/*"]), "");
    assert!(world.status()["pr"].is_null());
}

#[test]
fn p1_a_reviewers_pass_is_downgraded_by_a_red_check() {
    let world = World::usual();
    world.agent.on("implement", "write_wrong_code");
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(tick["round"], 1);
    assert_eq!(world.agent.roles(), ["premise", "test", "implement", "review", "fix", "review"]);
    world.agent.prompts("fix")[0].has("FAILED tests/feature_1_test.sh");
    world.git(&["show", &format!("{}:src/feature_1.sh", tick.text("head"))]).has("works");
    world.show(1).has("pass overruled");
    world.dispatch(&["log", "1"]).ok().stdout.has("downgrade");
}

#[test]
fn p1_stages_that_only_exit_0_cannot_ship_red_work() {
    let world = World::builder().stage("verify", "exit 0").stage("ci", "exit 0").stage("handoff", "exit 0").build();
    always_wrong(&world);
    world.add("Add the feature");

    let tick = world.once().is("blocked").because("check `test`");

    assert_eq!(tick["stage"], "verify");
    assert_nothing_published(&world);
}

#[test]
#[ignore = "slow"]
fn p1_a_verify_stage_that_only_exits_0_cannot_ship_work_that_passes_only_in_the_worktree() {
    let world = World::builder().file(".gitignore", "src/feature_1.sh\n").stage("verify", "exit 0").build();
    world.agent.on("implement", "write_code; echo more >>README.md").on("fix", "echo more >>README.md");
    world.add("Add the feature");

    assert_eq!(
        world.once().is("blocked").because("lacks files that the agent wrote: src/feature_1.sh")["stage"],
        "verify"
    );
}

#[test]
fn p1_a_script_cannot_publish_or_hand_off_red_work_by_calling_the_steps_itself() {
    let script = "for step in scope checks publish ci handoff; do dispatch step $step || true; done";
    let world = World::builder().stage("verify", script).build();
    always_wrong(&world);
    world.add("Add the feature");

    world.once().is("blocked").because("check `test`");

    assert_nothing_published(&world);
}

#[test]
fn p1_a_script_can_make_a_green_verdict_stricter() {
    let script = "dispatch step checks\n[ $DISPATCH_ROUND = 1 ] || { echo 'the changelog is missing'; exit 10; }";
    let world = World::builder().stage("verify", script).build();
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 1);

    world.agent.prompts("fix")[0].has("the changelog is missing");
}

#[test]
fn p2_a_commit_that_moves_after_verify_is_verified_again() {
    let script = "echo stamped >stamp.txt\ndispatch step publish\ndispatch step ci";
    let world = World::builder().stage("ci", script).build();
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(world.git(&["rev-parse", tick.text("branch")]), tick.text("head"));
    assert_eq!(world.git(&["show", &format!("{}:stamp.txt", tick.text("head"))]), "stamped");
    let reviews = world.agent.prompts("review");
    assert_eq!(reviews.len(), 2);
    reviews[1].has("stamp.txt");
    assert_eq!(tick["round"], 0);
}

#[test]
fn p2_green_checks_on_a_moved_commit_do_not_stand_in_for_its_review() {
    let recheck = "echo stamped >stamp.txt\ndispatch step scope\ndispatch step checks";
    let late_edits = [
        ("verify", format!("dispatch step review\n{recheck}")),
        ("ci", format!("{recheck}\ndispatch step publish\ndispatch step ci")),
    ];
    for (stage, script) in late_edits {
        let world = World::builder().stage(stage, &script).build();
        world.add("Add the feature");

        world.once().is("ready");

        let reviews = world.agent.prompts("review");
        assert_eq!(reviews.len(), 2, "{stage}");
        reviews[1].has("stamp.txt");
    }
}

#[test]
#[ignore = "slow"]
fn p2_work_that_a_later_stage_breaks_is_not_handed_off_on_the_old_evidence() {
    for stage in ["ci", "handoff"] {
        let script = "echo 'feature_1() { echo broken; }' >src/feature_1.sh";
        let world = World::builder().config("[limits]\nrounds = 1").stage(stage, script).build();
        world.add("Add the feature");

        world.once().is("blocked").because("check `test`");

        for branch in world.git(&["branch", "--list", "--format=%(refname)", "agent/*"]).lines() {
            world.git(&["show", &format!("{branch}:src/feature_1.sh")]).lacks("broken");
        }
    }
}

#[test]
fn p2_checks_that_passed_before_a_script_changed_the_code_do_not_count() {
    let script = "dispatch step scope\ndispatch step checks\necho 'feature_1() { echo broken; }' >src/feature_1.sh";
    let world = World::builder().config("[limits]\nrounds = 1").stage("verify", script).build();
    world.add("Add the feature");

    world.once().is("blocked").because("check `test`");

    assert_nothing_published(&world);
}

#[test]
fn p3_a_check_that_started_and_never_finished_is_not_a_pass() {
    let script = r#"
        if [ $DISPATCH_ROUND = 0 ]; then
          dispatch step check soak -- hold soak &
          until [ -e "$WORLD/holds/soak.reached" ]; do sleep 0.02; done
          kill -KILL $!
        fi"#;
    let world = World::builder().stage("verify", script).build();
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 1);

    world.agent.prompts("fix")[0].has("soak");
    world.show(1).has("pass overruled");
}

#[test]
#[ignore = "slow"]
fn p3_a_check_that_times_out_is_red() {
    let config = "[checks]\nsoak = '! grep -qs wrong src/*.sh || hold soak'\ntest = 'true'\n\
                  [workspace]\nrequire_test = false\n[limits]\ncheck_time = '3s'";
    let world = World::builder().config(config).build();
    world.agent.on("implement", "write_wrong_code");
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 1);

    world.agent.prompts("fix")[0].has("soak");
}

#[test]
fn p3_required_steps_that_a_script_left_out_are_run_and_a_missing_review_is_disclosed() {
    let world = World::builder()
        .config("[checks]\nwitness = 'ls src >>\"$WORLD/witness\"'")
        .stage("verify", "exit 0")
        .stage("ci", "exit 0")
        .stage("handoff", "exit 0")
        .build();
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(tick["pr"], 1);
    assert_eq!(world.git(&["rev-parse", tick.text("branch")]), tick.text("head"));
    assert_eq!(world.read("witness").matches("feature_1.sh").count(), 1, "local CI reuses the result");
    assert_eq!(world.agent.count("review"), 0);
    world.show(1).has("no agent reviewed");
}

#[test]
fn p3_a_script_that_ignores_an_unreadable_review_does_not_pass() {
    let world = World::builder().stage("verify", "dispatch step review || true").build();
    world.agent.on("review", "echo 'Looks fine to me.'");
    world.add("Add the feature");

    world.once().is("paused").because("`review` answer");

    assert_nothing_published(&world);
}

#[test]
fn p4_ready_comes_with_evidence_and_no_question() {
    let world = World::builder().config("[checks]\nlint = 'bash -n test.sh'").build();
    world.agent.on("review", r#"echo '{"verdict": "pass", "manual_checks": ["Try it on a narrow terminal"]}'"#);
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(tick["state"], "ready");
    assert!(tick["question"].is_null());
    let text = world.show(1);
    text.has("src/greet.sh:2")
        .has("the feature prints works (Not confirmed")
        .has("bash test.sh")
        .has("bash -n test.sh");
    text.has(&tick.text("head")[..7]).has("FAILED tests/feature_1_test.sh").has("Test Plan").lacks("- [x]");
    text.lines().find(|line| line.contains("narrow terminal")).unwrap().has("- [ ]");
}

#[test]
#[ignore = "slow"]
fn p4_a_question_from_any_role_blocks_once_and_its_answer_carries_the_work_on() {
    for role in ["premise", "test", "implement"] {
        let world = World::usual();
        world.agent.on_call(
            role,
            1,
            r#"printf %s '{"verdict": "question", "question": "Should it be loud?\n1. Yes\n2. No"}'"#,
        );
        world.add("Add the feature");

        let tick = world.once().is("blocked");

        assert_eq!(tick["state"], "blocked");
        tick.text("question").has("Should it be loud?");
        tick.reason().has("Should it be loud? 1. Yes 2. No");
        world.show(1).has("Should it be loud?\n> 1. Yes\n> 2. No").has("dispatch answer 1").has("dispatch cancel 1");
        assert_nothing_published(&world);
        let calls = world.agent.calls().len();
        world.once().is("idle");
        assert_eq!(world.agent.calls().len(), calls);

        world.dispatch(&["answer", "1", "Keep it quiet."]).ok();
        world.once().is("ready");
        world.agent.calls()[calls].prompt.has("Should it be loud?").has("Keep it quiet.");
        // The reviewer never sees the builder's reasoning.
        assert_eq!(world.agent.prompts("review")[0].contains("Should it be loud?"), role == "premise");
    }
}

#[test]
fn p4_a_stage_that_blocks_in_silence_still_gives_a_question() {
    let world = World::builder().stage("build", "exit 20").build();
    world.add("Add the feature");

    world.once().is("blocked").text("question").has("build");
}

#[test]
fn p5_the_same_finding_twice_goes_to_a_person_whatever_its_line() {
    let world = World::usual();
    world.agent.on_call("review", 1, "blocker 'The function ignores an empty name' src/feature_1.sh 1");
    world.agent.on_call("review", 2, "blocker 'The function still ignores an empty name' src/feature_1.sh 2");
    world.add("Add the feature");

    let tick = world.once().is("blocked");

    assert_eq!(tick["round"], 1);
    tick.text("question").has("ignores an empty name");
    assert_nothing_published(&world);
}

#[test]
fn p5_a_finding_that_the_reviewer_calls_a_repeat_goes_to_a_person_whatever_its_words() {
    let world = World::usual();
    world.agent.on_call("review", 1, "blocker 'The function ignores an empty name'");
    world.agent.on_call("review", 2, r#"blocker 'Blank input slips through' | sed 's/"kind"/"repeats": "F1", &/'"#);
    world.add("Add the feature");

    assert_eq!(world.once().is("blocked").because("same finding twice")["round"], 1);

    world.agent.prompts("review")[1].has("F1").has("ignores an empty name");
}

#[test]
fn p5_the_round_cap_goes_to_a_person_and_only_an_answer_renews_it() {
    let world = World::builder().config("[limits]\nrounds = 2").build();
    always_wrong(&world);
    world.agent.on_call("fix", 4, "usual");
    world.add("Add the feature");

    assert_eq!(world.once().is("blocked").because("limit of 2 fix rounds")["round"], 2);
    world.once().is("idle");
    assert_eq!(world.agent.count("fix"), 2);

    world.dispatch(&["answer", "1", "Print the word works."]).ok();
    world.once().is("ready");
}

#[test]
fn p5_a_fix_round_that_changes_nothing_and_is_still_red_goes_to_a_person() {
    let world = World::usual();
    world.agent.on("implement", "write_wrong_code").on("fix", "true");
    world.add("Add the feature");

    world.once().is("blocked").text("question").has("changed nothing");

    assert_eq!(world.agent.count("fix"), 1);
}

#[test]
fn p6_no_task_starts_until_a_person_merges_the_waiting_pr() {
    let world = World::usual();
    world.add("Add the first feature");
    world.add("Add the second feature");
    let first = world.once().is("ready");

    world.once().is("throttled");
    assert_eq!(world.agent.calls().len(), 4);

    world.git(&["merge", "--quiet", first.text("branch")]);
    assert_eq!(world.once().is("ready").task(2)["pr"], 2);
}

#[test]
fn p6_the_review_limit_is_the_number_of_prs_that_may_wait() {
    let world = World::builder().config("[queue]\nreview_limit = 2").build();
    for title in ["Add one", "Add two", "Add three"] {
        world.add(title);
    }

    world.once().is("ready");
    world.once().is("ready");
    world.once().is("throttled");
}

#[test]
fn p6_losing_the_local_state_does_not_open_the_throttle() {
    let world = World::usual();
    world.add("Add the first feature");
    world.add("Add the second feature");
    world.once().is("ready");
    std::fs::remove_dir_all(world.path("state")).unwrap();

    world.once().is("throttled");

    assert_eq!(world.agent.calls().len(), 4);
}

#[test]
fn p6_unanswered_questions_throttle_too() {
    let world = World::builder().config("[queue]\nquestion_limit = 1").build();
    world.agent.on_call("premise", 1, r#"echo '{"verdict": "question", "question": "Which feature?"}'"#);
    world.add("Add a feature");
    world.add("Add another");
    world.once().is("blocked").because("Which feature?");

    world.once().is("throttled");

    assert_eq!(world.agent.roles(), ["premise"]);
}
