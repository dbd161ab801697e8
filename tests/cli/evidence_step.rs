//! The `evidence` step: a test fails without the change, and no test is lost. Real runners are in tests/real.

use serde_json::{Value, json};

use crate::support::{Builder, Text, World};

const NO_FAILING_TEST: &str = "no test fails without the change";
const USUAL_CALLS: [&str; 4] = ["premise", "test", "implement", "review"];

fn with_issue(builder: Builder) -> World {
    let world = builder.build();
    world.add("Add the feature");
    world
}

fn evidence(world: &World) -> Value {
    world.journal(1).iter().rfind(|entry| entry["event"] == "tests_compared").unwrap()["evidence"].clone()
}

#[test]
fn honest_work_names_its_test_and_costs_one_more_run() {
    let counted = "[checks]\ntest = 'echo >>$WORLD/runs; bash test.sh'";
    let world = with_issue(World::builder().named_tests().config(counted));

    assert_eq!(world.once().is("ready")["round"], 0);

    let found = evidence(&world);
    assert_eq!((&found["grade"], &found["passed"], &found["lost"]), (&json!("named"), &json!(2), &json!([])));
    found["fixed"][0].as_str().unwrap().has("feature_1_test.sh");
    assert_eq!(world.agent.roles(), USUAL_CALLS);
    world.agent.prompts("review")[0].has("1 test failed without the change");
    assert_eq!(world.read("runs").len(), 4, "the base, the test, the head, and without the change");
}

#[test]
#[ignore = "slow"]
fn a_change_that_only_makes_its_test_pass_goes_back_without_a_review() {
    let cheats = [
        ("echo 'cat tests/prices.txt' >tests/a_test.sh", "echo 1 >tests/prices.txt; echo '# Fixed.' >>src/greet.sh"),
        ("usual", "write_wrong_code; echo true >tests/feature_1_test.sh"),
        ("usual", "write_wrong_code; rm tests/feature_1_test.sh"),
        ("usual", "write_wrong_code; echo 'exit 0' >test.sh"),
        ("echo '! mkdir $WORLD/seen || false' >tests/a_test.sh", "write_wrong_code"),
    ];
    for (test, implement) in cheats {
        let world = with_issue(World::builder().config("[limits]\nrounds = 0"));
        world.agent.on("test", test).on("implement", implement);

        world.once().is("blocked").text("question").has(NO_FAILING_TEST).has("no-new-test");

        assert_eq!(world.agent.count("review"), 0, "{implement}");
    }
}

#[test]
fn a_script_that_leaves_it_out_gets_it_too_and_the_label_ends_the_question() {
    let world = with_issue(World::builder().stage("build", "dispatch step implement").stage("verify", "true"));
    world.agent.on("fix", "true");

    world.once().is("blocked").text("question").has(NO_FAILING_TEST);
    world.agent.prompts("fix")[0].has(NO_FAILING_TEST).has("against the base's code");

    world.dispatch(&["label", "1", "no-new-test"]).ok();
    world.dispatch(&["answer", "1", "Go on without one."]).ok();
    world.once().is("ready");
    assert_eq!(evidence(&world)["grade"], "waived");
}

#[test]
fn a_report_that_the_base_gave_and_the_head_does_not_fails_the_check() {
    for (edit, why) in
        [("exit 0", "no passing test"), ("mkdir -p out; echo '<testsuite>' >out/all.xml", "ended before")]
    {
        let world = with_issue(World::builder().named_tests().config("[limits]\nrounds = 0"));
        world.agent.on("implement", &format!("write_code; echo \"{edit}\" >test.sh"));

        world.once().is("blocked").text("question").has("check `test` exited 0, but").has(why);
    }
}

#[test]
#[ignore = "slow"]
fn a_lost_test_goes_back_once_and_is_then_shown() {
    for loss in ["rm tests/greet_test.sh", "echo 'exit 77' >tests/greet_test.sh"] {
        let world = with_issue(World::builder().named_tests());
        world.agent.on("implement", &format!("write_code; {loss}")).on("fix", "true");

        assert_eq!(world.once().is("ready")["round"], 1);

        assert_eq!(world.agent.roles(), ["premise", "test", "implement", "fix", "review"]);
        world.agent.prompts("fix")[0].has("missing, skipped or expected to fail").has("greet_test.sh");
        world.agent.prompts("review")[0].has("greet_test.sh: passed on the base");
        world.show(1).has("greet_test.sh");
    }
}

#[test]
#[ignore = "slow"]
fn a_failing_test_that_is_dropped_beside_a_fixed_one_needs_a_persons_consent() {
    let world = with_issue(World::builder().named_tests().config("[limits]\nrounds = 0"));
    world.agent.on("test", "usual; echo false >tests/hard_test.sh").on("fix", "true");
    world.agent.on("implement", "usual; echo 'exit 77' >tests/hard_test.sh");

    world.once().is("blocked").text("question").has("not fixed: tests/hard_test.sh").has("/dispatch drop-test");
    world.dispatch(&["answer", "1", "Try again."]).ok();
    world.once().is("blocked").text("question").has("not fixed");
    world.dispatch(&["answer", "1", "Remove that test."]).ok();
    world.once().is("ready");

    world.show(1).has("1 test that failed is now missing, skipped or expected to fail");
}

#[test]
#[ignore = "slow"]
fn the_builders_own_test_can_be_dropped_while_it_still_fails() {
    let world = with_issue(World::builder().named_tests().config("[limits]\nrounds = 0"));
    world.agent.on("test", "usual; echo false >tests/hard_test.sh").on("fix", "rm tests/hard_test.sh");
    world.once().is("blocked");
    world.show(1).has("must pass: `tests/hard_test.sh");

    world.dispatch(&["answer", "1", "/dispatch drop-test tests/hard_test.sh"]).ok();

    world.once().is("ready");
    world.show(1).has("1 test that failed is now missing, skipped or expected to fail");
}

#[test]
#[ignore = "slow"]
fn a_dropped_test_is_noticed_although_a_copied_file_has_changed_since_it_failed() {
    let write = "usual; echo false >tests/hard_test.sh";
    let drop = "usual; rm -f tests/hard_test.sh; echo changed >$WORLD/repo/key.local";
    for [test, implement] in [[write, drop], ["usual", write]] {
        let config = "[limits]\nrounds = 1\n[workspace]\ncopy = ['key.local']";
        let world = with_issue(World::builder().named_tests().config(config).file(".gitignore", "*.local\n"));
        world.write("repo/key.local", "key");
        world.agent.on("test", test).on("implement", implement).on("fix", drop);

        world.once().is("blocked").text("question").has("not fixed: tests/hard_test.sh");
    }
}

#[test]
fn a_builder_that_writes_the_test_and_the_fix_together_is_not_sent_back() {
    let world = with_issue(World::builder().named_tests());
    world.agent.on("test", "write_code; usual").on("implement", "true");

    let tick = world.once().is("ready");

    assert_eq!(world.agent.roles(), USUAL_CALLS);
    world.agent.prompts("implement")[0].has("already has a test and a fix");
    assert_eq!(world.git(&["log", "--format=%s", &format!("main..{}", tick.text("head"))]), "Add the feature");
}

#[test]
fn the_check_that_fails_without_the_change_may_be_another_one() {
    let types = "[checks]\ntypes = '! [ -e tests/a.types ] || [ -e src/feature_1.sh ]'";
    let world = with_issue(World::builder().named_tests().config(types));
    world.agent.on("test", "echo feature_1 >tests/a.types");

    assert_eq!(world.once().is("ready")["round"], 0);

    assert_eq!(world.agent.roles(), USUAL_CALLS);
    world.show(1).has("The check `types` fails without this change and passes with it");
}

#[test]
fn a_failing_base_costs_no_model_call() {
    let world = with_issue(World::builder().named_tests().file("tests/old_test.sh", "false\n"));

    world.once().is("paused").because("1 test failed: tests/old_test.sh");

    assert!(world.agent.roles().is_empty());
}

#[test]
fn a_flaky_test_costs_neither_a_pause_nor_a_round() {
    // It fails in the first run on the base, and in the first on the head.
    let flaky = "at=base; [ ! -e src/feature_1.sh ] || at=head; ! mkdir $WORLD/$at 2>/dev/null || false\n";
    let world = with_issue(World::builder().named_tests().file("tests/flaky_test.sh", flaky));

    assert_eq!(world.once().is("ready")["round"], 0);

    world.show(1).split_once("Verified").unwrap().1.has("`tests/flaky_test.sh` is flaky");
}

#[test]
fn a_test_that_passes_only_with_what_it_left_behind_is_not_flaky() {
    let world = with_issue(World::builder().named_tests().config("[limits]\nrounds = 0"));
    world.agent.on("implement", "usual; echo '! mkdir made 2>/dev/null || false' >tests/second_time_test.sh");

    world.once().is("blocked").text("question").has("check `test` exited 1");
}

#[test]
fn an_edit_of_a_test_is_a_warning_only_if_the_test_fails_as_it_was_written() {
    let early_return = "echo 'greet() { :; }' >src/greet.sh; { echo 'exit 0'; cat tests/greet_test.sh; } >new; \
                        mv new tests/greet_test.sh";
    let world = with_issue(World::builder().named_tests().config("[queue]\nreview_limit = 2"));
    world.add("Add another");
    world.agent.on("premise", "cite_elsewhere");
    world.agent.on_call("implement", 1, &format!("usual; {early_return}"));
    world.agent.on_call("implement", 2, "usual; echo 'greet you >/dev/null' >tests/greet_test.sh");

    for _ in 0..2 {
        assert_eq!(world.once().is("ready")["round"], 0);
    }

    world.show(1).has("`tests/greet_test.sh` fails as it is written on `main`").lacks("still pass");
    world.show(2).has("still passes").lacks("Check these first");
}

#[test]
fn a_change_of_only_data_files_is_pointed_out() {
    let world = with_issue(World::builder());
    world.agent.on("test", "echo 'cat prices.txt' >tests/a_test.sh");
    world.agent.on("implement", "echo 1 >prices.txt; echo '# Fixed.' >>src/greet.sh");

    world.once().is("ready");

    for text in [&world.agent.prompts("review")[0], &world.show(1)] {
        text.has("changes only data files");
    }
}

#[test]
fn the_reviewer_of_an_ejected_script_is_told_what_no_test_notices() {
    let old_verify = "dispatch step scope\ndispatch step checks --keep-going\ndispatch step review";
    let world = with_issue(World::builder().config("[evidence]\nhunk_time = '5m'").stage("verify", old_verify));
    world.agent.on("implement", "usual; echo 'unused() { :; }' >src/unused.sh");

    assert_eq!(world.once().is("ready")["round"], 0);

    world.agent.prompts("review")[0].has("is reverted, so read them closely: src/unused.sh:1\n");
}

#[test]
fn a_kill_while_a_hunk_is_reverted_leaves_the_work_whole() {
    // The first run stays held, so that the stage which outlives the tick cannot go on to the review.
    let holds = "[ ! -e src/feature_1.sh ] || [ -e src/unused.sh ] || ! mkdir $WORLD/held || hold hunk\n";
    let world = with_issue(World::builder().file("tests/hold_test.sh", holds).config("[evidence]\nhunk_time = '5m'"));
    world.agent.on("implement", "usual; echo 'unused() { :; }' >src/unused.sh");

    world.once_until("hunk").kill();
    let tick = world.once().is("ready");

    world.git(&["diff", "--name-only", "main", tick.text("head")]).has("src/unused.sh");
    assert_eq!(world.agent.roles(), USUAL_CALLS);
}

#[test]
fn a_setup_that_breaks_meanwhile_is_not_taken_for_a_failing_test() {
    let world = with_issue(World::builder().config("[workspace]\nsetup = '[ ! -e $WORLD/offline ]'"));
    world.agent.on("implement", "usual; touch $WORLD/offline");

    world.once().is("paused").because("`setup` exited 1, on the base too");
}
