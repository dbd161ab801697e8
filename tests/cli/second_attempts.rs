//! What a person's answer, request or rewrite does to a task's commits and its evidence.

use crate::support::{Text, World};

const ASK: &str = r#"echo '{"verdict": "question", "question": "Where is spec.txt?"}'"#;

fn commit_the_spec(world: &World) {
    world.write("repo/spec.txt", "It works.\n");
    world.commit("Add the spec");
}

#[test]
#[ignore = "slow"]
fn an_answer_brings_what_was_committed_to_the_base_meanwhile() {
    let rows = [("premise", "", 0), ("test", "", 0), ("test", "write_test;", 1), ("implement", "write_wrong_code;", 1)];
    for (role, work, merges) in rows {
        let world = World::usual();
        world.agent.on(role, &format!("if [ -e spec.txt ]; then usual; else {work} {ASK}; fi"));
        world.add("Add the feature");
        world.once().is("blocked").because("Where is spec.txt?");

        commit_the_spec(&world);
        world.dispatch(&["answer", "1", "It is on main now."]).ok();
        let tick = world.once().is("ready");

        let branch = tick.text("branch");
        let range = format!("main..{branch}");
        assert_eq!(world.git(&["diff", "--name-only", "main", branch]), "src/feature_1.sh\ntests/feature_1_test.sh");
        assert_eq!(world.git(&["rev-list", "--merges", "--count", &range]), merges.to_string(), "{role} {work}");
        world.dispatch(&["recheck", "1"]).ok();
    }
}

#[test]
fn a_refused_test_is_set_aside_for_the_newer_base() {
    let world = World::usual();
    world.agent.on("test", "if [ -e spec.txt ]; then usual; else echo \": $nth\" >tests/idle_test.sh; fi");
    world.add("Add the feature");
    world.once().is("blocked").because("tried twice to write a failing test");

    commit_the_spec(&world);
    world.dispatch(&["answer", "1", "See the spec."]).ok();
    let tick = world.once().is("ready");

    world.git(&["diff", "--name-only", "main", tick.text("branch")]).lacks("spec.txt").lacks("idle");
}

#[test]
fn a_pull_request_that_comes_back_unchanged_says_so() {
    let world = World::usual();
    world.agent.on_call("fix", 1, "true");
    world.add("Add the feature");
    world.once().is("ready");

    world.dispatch(&["answer", "1", "Rename it."]).ok();
    world.once().is("ready").reason().has("changed nothing");
    world.show(1).has("Nothing has changed");

    world.dispatch(&["answer", "1", "Please do."]).ok();
    world.once().is("ready").reason().lacks("changed nothing");
    world.show(1).lacks("Nothing has changed");
}

#[test]
fn after_a_rebase_the_evidence_is_of_the_new_commits() {
    let world = World::usual();
    world.add("Add the feature");
    let branch = world.once().is("ready").text("branch").to_owned();
    commit_the_spec(&world);
    world.git(&["rebase", "--quiet", "main", &branch]);
    world.git(&["checkout", "--quiet", "main"]);

    world.once().is("ready");

    world.show(1).has("fails without this change").lacks("failed at");
    world.dispatch(&["recheck", "1"]).ok();
}

#[test]
fn an_answer_whose_task_is_lost_says_how_to_start_anew() {
    let world = World::usual();
    world.agent.on_call("premise", 1, ASK);
    world.add("Add the feature");
    world.once().is("blocked").because("Where is spec.txt?");
    std::fs::remove_dir_all(world.path("state")).unwrap();

    world.dispatch(&["answer", "1", "Here."]).ok().stdout.has("`dispatch label 1 needs-info --remove`");

    world.dispatch(&["label", "1", "needs-info", "--remove"]).ok();
    world.once().is("ready");
}
