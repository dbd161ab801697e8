//! dispatch sees the new test fail at its own commit, or a person waives that.

use crate::support::{Text, World};

const PASSING_TEST: &str = "echo \"true # $nth\" >tests/feature_1_test.sh";
const UNTESTABLE: &str = r#"usual | sed 's/"plan"/"testable": false, &/'"#;

#[test]
fn its_output_reaches_the_reviewer_and_the_pr() {
    let world = World::usual();
    world.add("Add the feature");

    let tick = world.once().is("ready");

    world.agent.prompts("review")[0].has("FAILED tests/feature_1_test.sh");
    world.show(1).has("FAILED tests/feature_1_test.sh").has(&tick.text("head")[..7]);
}

#[test]
fn a_test_that_passes_at_its_commit_is_asked_for_once_more() {
    let world = World::usual();
    world.agent.on_call("test", 1, PASSING_TEST);
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 0);

    assert_eq!(world.agent.roles(), ["premise", "test", "test", "implement", "review"]);
}

#[test]
fn a_test_that_passes_twice_blocks_until_a_person_waives_it() {
    let world = World::usual();
    world.agent.on("test", PASSING_TEST);
    world.add("Add the feature");

    world.once().is("blocked").text("question").has("no-new-test");
    assert_eq!(world.agent.roles(), ["premise", "test", "test"]);

    world.dispatch(&["label", "1", "no-new-test"]).ok();
    world.dispatch(&["answer", "1", "Go on without one."]).ok();
    world.once().is("ready");
    world.show(1).has("no-new-test");
}

#[test]
fn the_label_or_the_setting_waives_it_and_the_pr_says_which() {
    for (config, label, said) in
        [("", "No-New-Test", "no-new-test"), ("[workspace]\nrequire_test = false", "bug", "require_test")]
    {
        let world = World::builder().config(config).build();
        world.add_with("Add the feature", &["--label", label]);

        world.once().is("ready");

        assert_eq!(world.agent.roles(), ["premise", "implement", "review"]);
        world.show(1).has(said);
    }
}

#[test]
fn a_diff_of_only_documentation_waives_it() {
    let world = World::usual();
    world.agent.on("premise", &format!("{UNTESTABLE} | sed 's|src/greet.sh|README.md|; s|greet() {{|Says hello.|'"));
    world.agent.on("implement", "echo 'It is polite.' >>README.md");
    world.add("Say that it is polite");

    world.once().is("ready");

    assert_eq!(world.agent.count("test"), 0);
    world.show(1).has("documentation");
}

#[test]
fn a_model_that_calls_the_issue_untestable_waives_nothing() {
    let world = World::usual();
    world.agent.on("premise", UNTESTABLE);
    world.add("Add the feature");

    let tick = world.once().is("blocked");

    tick.text("question").has("no-new-test");
    assert!(tick["pr"].is_null());
    assert_eq!((world.agent.count("test"), world.agent.count("review")), (0, 0));
}

#[test]
fn a_build_stage_that_leaves_it_out_is_disclosed() {
    let world = World::builder().stage("build", "dispatch step implement").build();
    world.agent.on("implement", "write_test; usual");
    world.add("Add the feature");

    world.once().is("ready");

    world.show(1).has("`failing-test` did not run").lacks("fails at");
}

/// Bash that edits a file in place, as both kinds of `sed` allow.
fn edit(path: &str, script: &str) -> String {
    format!("sed '{script}' {path} >edited && mv edited {path}")
}

#[test]
fn a_test_that_was_changed_after_it_failed_is_put_before_the_reviewer_and_first_in_the_pr() {
    let world = World::usual();
    world.agent.on("implement", "write_wrong_code; echo feature_1 >tests/feature_1_test.sh");
    world.add("Add the feature");

    world.once().is("ready");

    world.agent.prompts("review")[0].has("changed after");
    before_the_evidence(&world.show(1)).has("changed after").has("tests/feature_1_test.sh");
}

#[test]
fn an_existing_test_that_was_deleted_or_skipped_is_put_before_the_reviewer_and_first_in_the_pr() {
    let acts = [
        ("rm tests/greet_test.sh".to_owned(), "tests/greet_test.sh", "delet"),
        (edit("tests/test_old.py", "s/^$/@pytest.mark.skip/"), "tests/test_old.py", "skip"),
    ];
    for (act, path, said) in acts {
        let world =
            World::builder().file("tests/test_old.py", "import pytest\n\ndef test_old():\n    assert True\n").build();
        world.agent.on("implement", &format!("write_code; {act}"));
        world.add("Add the feature");

        world.once().is("ready");

        let tells = |text: &str| text.lines().any(|line| line.contains(path) && line.to_lowercase().contains(said));
        let prompt = &world.agent.prompts("review")[0];
        let text = world.show(1);
        assert!(tells(prompt), "{prompt}");
        assert!(tells(before_the_evidence(&text)), "{text}");
    }
}

fn before_the_evidence(text: &str) -> &str {
    text.split_once("Verified by dispatch").unwrap().0
}

#[test]
fn a_test_that_fails_and_then_passes_on_the_same_files_proves_nothing() {
    let world = World::usual();
    world.agent.on("test", "echo '! mkdir $WORLD/failed-once || false' >tests/flaky_test.sh").on("implement", "true");
    world.add("Add the feature");

    world.once().is("blocked").text("question").has("flaky");
}

#[test]
fn a_failing_test_that_is_deleted_is_called_so() {
    let world = World::usual();
    world.agent.on("implement", "mv tests/feature_1_test.sh tests/other_test.sh; usual");
    world.add("Add the feature");

    world.once().is("ready");

    world.show(1).has("the failing test was deleted");
}
