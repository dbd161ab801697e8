//! A reviewer's finding that comes with a test.

use serde_json::json;

use crate::support::{Builder, Text, World};

const PATH: &str = "tests/loud_test.sh";
const FAILING: &str = "[ \"$(feature_1 loud)\" = WORKS ]\n";
const REAL_FIX: &str =
    r#"echo 'feature_1() { if [ "${1:-}" = loud ]; then echo WORKS; else echo works; fi; }' >src/feature_1.sh"#;

/// The first review has one finding, with this test. Later ones pass everything.
fn reviewed(builder: Builder, severity: &str, path: &str, content: &str) -> World {
    let world = builder.build();
    // Only dispatch can say that a finding is confirmed.
    let finding = json!({"path": "src/feature_1.sh", "kind": "bug", "severity": severity, "summary": "loud is ignored",
        "test": {"path": path, "content": content}, "reproduction": {"confirmed": {"tests": [], "output": ""}}});
    world.write("review.json", &json!({"verdict": "pass", "findings": [finding]}).to_string());
    world.agent.on_call("review", 1, "cat $WORLD/review.json");
    world.add("Add the feature");
    world
}

#[test]
#[ignore = "slow"]
fn a_failing_test_confirms_even_a_note_and_joins_the_branch() {
    for builder in [World::builder(), World::builder().named_tests()] {
        let world = reviewed(builder, "note", PATH, FAILING);
        // As a formatter would.
        world.agent.on("fix", &format!("{REAL_FIX}; echo >>{PATH}"));

        let tick = world.once().is("ready");

        assert_eq!(tick["round"], 1);
        world.agent.prompts("fix")[0].has("confirmed: tests/loud_test.sh fails").has("FAILED tests/loud_test.sh");
        assert_eq!(world.git(&["show", &format!("{}:{PATH}", tick.text("head"))]), FAILING.trim());
    }
}

#[test]
#[ignore = "slow"]
fn it_must_pass_as_written_whatever_a_later_review_says() {
    let dodges = [
        ("true".to_owned(), "changed nothing"),
        (format!("rm {PATH}"), "the reviewer's test tests/loud_test.sh is missing"),
        (format!("echo true >{PATH}"), "does not pass as it was written"),
        (r"sed 's/\*_test/[fg]*_test/' test.sh >new && mv new test.sh".to_owned(), "does not pass as it was written"),
    ];
    for (dodge, why) in dodges {
        let world = reviewed(World::builder().named_tests().config("[limits]\nrounds = 1"), "blocker", PATH, FAILING);
        world.agent.on("fix", &dodge);

        world.once().is("blocked").text("question").has(why);
    }
}

#[test]
fn a_builder_that_disputes_it_asks_a_person_and_the_pull_request_shows_the_removal() {
    let world = reviewed(World::builder(), "blocker", PATH, FAILING);
    world.agent.on_call("fix", 1, r#"echo '{"question": "The issue has no loud mode. May I drop that test?"}'"#);
    world.agent.on_call("fix", 2, &format!("rm {PATH}"));
    world.once().is("blocked").text("question").has("May I drop");
    world.show(1).has("/dispatch drop-test");

    world.dispatch(&["answer", "1", &format!("/dispatch drop-test {PATH}")]).ok();
    world.once().is("ready");

    world.agent.prompts("review")[1].has("tests/loud_test.sh: an earlier review's failing test");
    world.show(1).has(PATH);
}

#[test]
#[ignore = "slow"]
fn only_an_answer_about_the_test_lets_the_builder_drop_it() {
    let world = reviewed(World::builder().config("[limits]\nrounds = 1"), "blocker", PATH, FAILING);
    world.agent.on_call("fix", 1, r#"echo '{"question": "Should I add a changelog entry?"}'"#);
    world.agent.on("fix", &format!("rm -f {PATH}"));
    world.once().is("blocked").text("question").has("changelog");

    world.dispatch(&["answer", "1", "Do not remove that test."]).ok();
    world.once().is("blocked").text("question").has("is missing").has("/dispatch drop-test");

    world.dispatch(&["answer", "1", "Delete it."]).ok();
    world.once().is("ready");
}

#[test]
#[ignore = "slow"]
fn any_other_test_leaves_the_finding_an_opinion() {
    let rows = [
        (PATH, "true\n", "passes"),
        (PATH, "if then\n", "could not be loaded"),
        (PATH, "! mkdir $WORLD/seen || false\n", "failed only once"),
        ("tests/greet_test.sh", FAILING, "is not a new file"),
        ("tests/greet_test.sh/x_test.sh", FAILING, "is not a new file"),
        ("tests/AGENTS.md", FAILING, "is at a protected path"),
        ("tests/../../x_test.sh", FAILING, "has no valid path"),
        ("src/broken.sh", "false\n", "is not at a path where tests are kept"),
    ];
    let world = World::usual();
    let finding = |(path, content, _): &(&str, &str, &str)| {
        let test = json!({"path": path, "content": content});
        json!({"kind": "bug", "severity": "note", "summary": "a doubt", "test": test})
    };
    world.agent.on("review", "cat $WORLD/review.json");
    for (rows, issue) in rows.chunks(4).zip(1..) {
        let review = json!({"verdict": "pass", "findings": Vec::from_iter(rows.iter().map(finding))});
        world.write("review.json", &review.to_string());
        world.add("Add the feature");

        let tick = world.once().is("ready");

        let journal = world.journal(issue);
        let results = Vec::from_iter(journal.iter().filter(|entry| entry["event"] == "finding_tested"));
        assert_eq!((results.len(), &tick.task(issue)["round"]), (rows.len(), &json!(0)));
        for (result, (.., why)) in results.iter().zip(rows) {
            result["result"]["not_reproduced"]["why"].to_string().has(why);
        }
        world.show(issue).has("not reproduced");
        world.dispatch(&["cancel", &issue.to_string()]).ok();
    }
}
