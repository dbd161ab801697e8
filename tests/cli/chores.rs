//! Changes that no test can cover.

use crate::support::{Builder, Text, World};

/// The quote is at line 2, not 40.
const UNTESTABLE: &str = r#"echo '{"verdict": "pass", "testable": false, "docs_only": false,
    "citations": [{"path": "src/greet.sh", "line": 40, "quote": "greet() {"}]}'"#;

fn with_chore(builder: Builder) -> World {
    let world = builder.build();
    world.agent.on("premise", UNTESTABLE);
    world.add("Rename a helper");
    world
}

#[test]
fn with_if_testable_a_chore_needs_no_question_and_says_first_that_it_has_no_test() {
    let config = "[workspace]\nrequire_test = 'if-testable'\nsetup = 'echo installed >deps'";
    let world = with_chore(World::builder().config(config));
    world.agent.on("premise", &format!("cp deps \"$WORLD/seen\"; {UNTESTABLE}"));
    world.once().is("ready");
    assert_eq!(world.agent.roles(), ["premise", "implement", "review"]);
    world.read("seen").has("installed");
    world.agent.prompts("review")[0].has("Was one possible after all?").has("src/greet.sh:2: greet() {");
    world.dispatch(&["show", "1", "--json"]).stdout.has("Check these first\\n- **This change has no new test**");
}

#[test]
fn the_label_alone_waives_the_test_and_repeats_no_call() {
    let world = with_chore(World::builder());
    world.once().is("blocked");
    world.dispatch(&["label", "1", "no-new-test"]).ok();
    world.once().is("ready");
    assert_eq!(world.agent.roles(), ["premise", "implement", "review"]);
    world.show(1).has("a person labelled the issue");
}

#[test]
fn only_an_answer_that_agrees_waives_the_test() {
    let world = with_chore(World::builder());
    world.once().is("blocked");
    world.dispatch(&["answer", "1", "Add a test for the parser. For the docs, no test needed."]).ok();
    world.once().is("blocked");
    world.dispatch(&["answer", "1", "No test needed."]).ok();
    world.once().is("ready");
    assert_eq!(world.agent.roles(), ["premise", "premise", "implement", "review"]);
    world.show(1).has("a person answered that no test is needed");
}

#[test]
fn a_command_from_before_the_task_is_honoured() {
    let world = with_chore(World::builder());
    world.dispatch(&["answer", "1", "`/dispatch skip-test`\r\n\r\nIt is a pure refactoring."]).ok();

    world.once().is("ready");

    assert_eq!(world.agent.roles(), ["premise", "implement", "review"]);
    world.agent.prompts("implement")[0].has("It is a pure refactoring.");
}

#[test]
fn close_ends_the_task_and_closes_its_issue_and_status_mentions_drafts() {
    let world = with_chore(World::builder());
    world.add_with("An idea", &["--draft"]);
    world.once().is("blocked");
    world.dispatch(&["status"]).ok().stdout.has("#2 An idea").has("dispatch label 2 ready-for-agent");
    world.dispatch(&["close", "1"]).ok().stdout.has("#1 is cancelled").has("#1 is closed");
    world.dispatch(&["close", "2"]).ok();
    assert!([1, 2].iter().all(|number| world.exists(&format!("repo/.git/dispatch/issues/closed/{number}.json"))));
    world.dispatch(&["status"]).ok().stdout.has("Nothing is waiting");
    world.dispatch(&["close", "9"]).exits(2).stderr.has("no issue #9");
}
