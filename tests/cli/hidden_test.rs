//! The premise's test, which the builder does not see. Real runners are in tests/real/evidence/shortcuts.rs.

use serde_json::json;

use crate::support::{Text, World};

const PATH: &str = "tests/loud_test.sh";
const LOUD: &str = "[ \"$(feature_1 loud)\" = WORKS ]\n";
const REAL_FIX: &str =
    r#"echo 'feature_1() { if [ "${1:-}" = loud ]; then echo WORKS; else echo works; fi; }' >src/feature_1.sh"#;

fn with_hidden_test(path: &str, content: &str) -> World {
    add_task(World::builder().named_tests().build(), path, content)
}

fn add_task(world: World, path: &str, content: &str) -> World {
    let citation = json!({"path": "src/greet.sh", "line": 2, "quote": "greet() {"});
    let premise = json!({"verdict": "pass", "citations": [citation], "test": {"path": path, "content": content}});
    world.write("premise.json", &premise.to_string());
    world.agent.on("premise", "cat $WORLD/premise.json");
    world.add("Add the feature");
    world
}

#[test]
fn one_that_passes_is_reported_and_is_in_no_prompt_journal_or_git_object() {
    // The builder chooses the same path.
    let world = with_hidden_test("tests/feature_1_test.sh", LOUD);
    world.agent.on("implement", REAL_FIX);

    assert_eq!(world.once().is("ready")["round"], 0);

    world.show(1).has("that the builder never saw");
    let objects = world.git(&["cat-file", "--batch-all-objects", "--batch"]);
    let prompts: String = world.agent.calls().into_iter().map(|call| call.prompt).collect();
    for text in [objects, prompts, json!(world.journal(1)).to_string()] {
        text.lacks("feature_1 loud");
    }
}

#[test]
fn one_that_fails_costs_no_round_and_is_named_first() {
    let world = with_hidden_test(PATH, LOUD);

    assert_eq!(world.once().is("ready")["round"], 0);

    world.agent.prompts("review")[0].has(LOUD).has("FAILED tests/loud_test.sh");
    let text = world.show(1);
    let first = text.split_once("Check these first").unwrap().1.trim_start().lines().next().unwrap();
    first.has("written from the issue alone fails");

    world.agent.on("fix", REAL_FIX);
    world.dispatch(&["answer", "1", "Make that test pass"]).ok();
    world.once().is("ready");
    world.agent.prompts("fix")[0].has(LOUD).has("FAILED tests/loud_test.sh");
    world.show(1).has("that failed on an earlier commit");
}

#[test]
fn as_a_blocker_it_binds_the_builder_who_may_move_it() {
    let world = with_hidden_test(PATH, LOUD);
    world.agent.on_call("review", 1, "blocker 'loud is ignored'");
    world.agent.on("fix", &format!("{REAL_FIX}; cat {PATH} >>tests/feature_1_test.sh; rm {PATH}"));

    let tick = world.once().is("ready");

    assert_eq!(tick["round"], 1);
    world.agent.prompts("fix")[0].has("confirmed: tests/loud_test.sh fails");
    world.git(&["show", &format!("{}:tests/feature_1_test.sh", tick.text("head"))]).has(LOUD.trim());
    world.show(1).lacks("never saw").lacks("Only the builder's tests");
}

#[test]
fn one_that_passes_on_the_base_backs_nothing() {
    let world = with_hidden_test(PATH, "true\n");

    world.once().is("ready");

    world.show(1).has("Only the builder's tests back this change").lacks("never saw");
}

#[test]
fn with_exit_codes_alone_it_is_there_for_setup_and_for_the_tests() {
    let world = add_task(World::builder().config("[workspace]\nsetup = 'true'").build(), PATH, LOUD);

    world.once().is("ready");

    world.show(1).has("written from the issue alone fails").lacks("passes on the base");
}
