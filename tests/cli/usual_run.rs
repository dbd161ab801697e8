//! An issue for which all goes well.

use crate::support::{Text, World};

#[test]
fn it_takes_exactly_four_model_calls_and_later_ticks_take_none() {
    let world = World::usual();
    world.once().is("idle");
    world.add_with("Not approved yet", &["--draft"]);
    world.once().is("idle");
    assert!(world.agent.calls().is_empty());

    world.add("Add the feature");
    world.once().is("ready");
    world.add("Add another");
    world.once().is("throttled");
    world.once().is("throttled");

    assert_eq!(world.agent.roles(), ["premise", "test", "implement", "review"]);
}

#[test]
fn the_json_describes_the_task() {
    let world = World::usual();
    world.add("Add the feature");

    let tick = world.once().is("ready");

    let expected = serde_json::json!({
        "issue": 1, "title": "Add the feature", "state": "ready", "stage": "handoff", "round": 0,
        "branch": "agent/1-add-the-feature", "head": world.git(&["rev-parse", "agent/1-add-the-feature"]),
        "pr": 1, "question": null,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&tick[field], value, "{field}");
    }
    assert_eq!(world.status().is("ready").tasks(), tick.tasks());
    tick.output.ok();
}

#[test]
fn dispatch_commits_the_test_and_then_the_code_as_the_user() {
    let world = World::usual();
    world.add("Add the feature");

    let tick = world.once().is("ready");

    let branch = tick.text("branch");
    assert_eq!(world.git(&["diff", "--name-only", "main", &format!("{branch}~")]), "tests/feature_1_test.sh");
    assert_eq!(world.git(&["diff", "--name-only", &format!("{branch}~"), branch]), "src/feature_1.sh");
    for commit in world.git(&["log", "--format=%ae %ce %s", &format!("main..{branch}")]).lines() {
        commit.has("owner@example.org owner@example.org").has("Add the feature");
    }
}

#[test]
fn the_users_files_index_head_and_settings_stay_as_they_were() {
    let world = World::usual();
    world.git(&["switch", "--quiet", "--create", "mine"]);
    world.write("repo/staged.txt", "staged");
    world.git(&["add", "staged.txt"]);
    world.write("repo/test.sh", "exit 1");
    let look = || (world.git(&["status", "--porcelain=v2", "--branch", "--ignored"]), world.read("repo/.git/config"));
    let before = look();
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(look(), before);
    world.git(&["switch", "--quiet", "--force", tick.text("branch")]);
}

#[test]
fn every_prompt_names_its_role_and_holds_the_issue_and_the_reviewer_sees_no_word_of_the_builders() {
    let world = World::builder().file("AGENTS.md", "Name every function with a verb.\n").build();
    world.add("Add the feature");

    world.once().is("ready");

    for call in world.agent.calls() {
        assert_eq!(call.prompt.lines().next().unwrap(), format!("# Your role: {}", call.role));
        call.prompt.has("Add the feature").has("The function should print `works`.").has("with a verb");
    }
    world.agent.prompts("implement")[0].has("bash test.sh").has(".dispatch/");
    world.agent.prompts("review")[0].has("+feature_1() {").lacks("Wrote the feature").lacks("Added a test of");
}

#[test]
fn agents_setup_and_checks_get_only_allowed_variables() {
    let config = "[checks]\nrecord = 'env >\"$WORLD/check\"'\n\
                  [workspace]\nsetup = 'env >\"$WORLD/setup\"'\nenv = ['PASSED', 'SET=here']";
    let world = World::builder()
        .config(config)
        .env("GH_TOKEN", "secret-one")
        .env("UNLISTED", "secret-two")
        .env("PASSED", "in")
        .build();
    world.add("Add the feature");

    world.once().is("ready");

    for seen in ["check", "setup", "agent/calls/1/environment", "agent/calls/3/environment"] {
        world.read(seen).has("PASSED=in").has("SET=here").lacks("secret-");
    }
    let environment = &world.agent.calls()[0].environment;
    assert_eq!([&environment["DISPATCH_ISSUE"], &environment["DISPATCH_ROUND"]], ["1", "0"]);
}

#[test]
fn a_repository_can_replace_a_prompt() {
    let world = World::builder().prompt("review", "Look only at the spelling.").build();
    world.add("Add the feature");

    world.once().is("ready");

    world.agent.prompts("review")[0].has("Look only at the spelling.");
}
