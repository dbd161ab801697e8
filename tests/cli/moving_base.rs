//! The base moves while a pull request waits, and dependencies change under a worktree.

use crate::support::{Text, World};

const BRANCH: &str = "agent/1-add-the-feature";

fn ready() -> World {
    let world = World::builder().config("[checks]\ncount = 'echo >>$WORLD/runs'").build();
    world.add("Add the feature");
    world.once().is("ready");
    world
}

fn commit(world: &World, path: &str, text: &str) {
    world.write(&format!("repo/{path}"), text);
    world.commit("Move on");
}

#[test]
#[ignore = "slow"]
fn a_base_that_breaks_a_ready_pull_request_sends_it_back_with_the_reason() {
    let world = ready();
    commit(&world, "tests/comments_test.sh", "if grep -r '^# call' src; then exit 1; fi\n");
    world.dispatch(&["status"]).ok().stdout.has("`main` has moved; the next tick checks");
    world.dispatch(&["once", "--dry-run"]).ok().stdout.has("would check #1");
    world.dispatch(&["recheck", "1"]).exits(1).stdout.has("with it merged in, check `test` exited 1");

    world
        .agent
        .on("fix", "test -f tests/comments_test.sh; sed -i.old /call/d src/$feature.sh; rm src/*.old; echo '{}'");
    world.once().is("ready");
    assert_eq!(world.agent.roles()[4..], ["fix", "review"]);
    world.agent.prompts("fix")[0]
        .has("with that merged in, check `test` exited 1")
        .has("FAILED tests/comments_test.sh");
    world.git(&["merge-base", "--is-ancestor", "main", BRANCH]);
    let last_two = world.git(&["log", "-2", "--first-parent", "--format=%s", BRANCH]);
    assert_eq!(last_two, format!("Follow up on \"Add the feature\"\nMerge branch 'main' into {BRANCH}"));
    world.show(1).lacks("flaky");
}

#[test]
fn a_harmless_move_costs_one_run_of_the_checks_an_hour_and_nothing_else() {
    let world = ready();
    let head = world.git(&["rev-parse", BRANCH]);
    let text = world.show(1);
    let runs = || world.read("runs").len();
    let before = runs();
    commit(&world, "a.txt", "a");
    world.once().is("idle");
    world.dispatch(&["status"]).ok().stdout.has("with it merged in, the checks pass");
    commit(&world, "b.txt", "b");
    world.once().is("idle");
    world.dispatch(&["status"]).ok().stdout.has("will be checked in 59m");
    assert_eq!((runs(), world.agent.calls().len()), (before + 1, 4));
    assert_eq!((world.git(&["rev-parse", BRANCH]), world.show(1)), (head, text));
}

#[test]
#[ignore = "slow"]
fn what_a_person_does_between_two_checks_of_one_tick_counts() {
    let check = "[ ! -e moved.txt ] || (name=$(ls src | grep feature); echo $name >>$WORLD/runs; hold $name)";
    let world = World::builder().config(&format!("queue.review_limit = 4\nchecks.count = '{check}'")).build();
    for _ in 1..=4 {
        world.add("Add the feature");
        world.once().is("ready");
    }
    commit(&world, "moved.txt", "");

    let mut tick = world.once_until("feature_1.sh");
    world.git(&["branch", "-D", "agent/2-add-the-feature"]);
    world.release("feature_1.sh");
    tick.wait_for(&world.path("holds/feature_3.sh.reached"));
    world.dispatch(&["stop"]).ok();
    world.release("feature_3.sh");

    tick.finish().tick().is("stopped");
    assert_eq!(world.read("runs"), "feature_1.sh\nfeature_3.sh\n");
}

#[test]
fn a_base_that_fails_by_itself_is_not_held_against_the_pull_request() {
    let world = ready();
    commit(&world, "tests/broken_test.sh", "false\n");
    world.once().is("idle");
    world.dispatch(&["status"]).ok().stdout.has("ready for review").has("on `main` itself");
    assert_eq!(world.agent.calls().len(), 4);
}

#[test]
fn recheck_runs_a_check_that_the_base_has_gained_only_on_the_merged_result() {
    let world = ready();
    let config = world.read("repo/.dispatch/config.toml");
    world.write("repo/lint.sh", "touch $WORLD/linted\n");
    commit(&world, ".dispatch/config.toml", &config.replace("[checks]", "[checks]\nlint = 'bash lint.sh'"));
    world.dispatch(&["recheck", "1"]).ok().stdout.has("with it merged in, the checks pass");
    assert!(world.exists("linted"));
}

#[test]
fn work_that_only_fixes_the_base_asks_once_somebody_else_has_done_that() {
    let world = World::builder().file("tests/broken_test.sh", "false\n").build();
    world.agent.on_call("implement", 1, "echo '{\"question\": \"Remove it?\"}'");
    world.add_with("Repair the tests", &["--label", "fixes-base"]);
    world.once().is("blocked");
    commit(&world, "tests/broken_test.sh", "true\n");

    world.dispatch(&["answer", "1", "No"]).ok();
    world.once().is("blocked").because("The checks now pass on `main` without this change");

    world.dispatch(&["answer", "1", "/dispatch skip-test"]).ok();
    world.once().is("ready");
}

#[test]
fn a_request_waits_for_a_base_that_fails_by_itself_and_uses_no_round() {
    for broken in ["tests/broken_test.sh", "unformatted"] {
        let world = World::builder().config("[checks]\nformat = '! test -e unformatted'").build();
        world.add("Add the feature");
        world.once().is("ready");
        commit(&world, broken, "false\n");
        world.agent.on("fix", "echo '# Noted.' >>src/greet.sh; echo '{\"summary\": \"Done.\"}'");
        world.dispatch(&["answer", "1", "Add a note"]).ok();

        world.once().is("waiting").because("fails on `main` itself");
        world.once().is("waiting");
        world.git(&["rm", "--quiet", broken]);
        world.commit("Repair it");
        world.once().is("ready");

        assert_eq!(world.agent.roles()[4..], ["fix", "review"], "{broken}");
    }
}

#[test]
#[ignore = "slow"]
fn a_request_merges_the_base_first_and_setup_follows_the_dependencies_in_a_folder_of_choice() {
    let config = "[workspace]\nsetup = 'cat requirements.txt >installed'\nfolder = '~/work'\n\
                  [checks]\nfresh = '[ \"$(cat installed)\" = \"$(cat requirements.txt)\" ] && pwd >>$WORLD/places'";
    let world = World::builder().config(config).file("requirements.txt", "a\n").build();
    world.agent.on("implement", "echo b >>requirements.txt; usual");
    world.add("Add the feature");
    world.once().is("ready");

    commit(&world, "new.txt", "new");
    world.dispatch(&["answer", "1", "Add a comment."]).ok();
    world.agent.on("fix", "test -f new.txt; usual");
    world.once().is("ready");
    assert_eq!(world.agent.roles(), ["premise", "test", "implement", "review", "fix", "review"]);
    world.agent.prompts("fix")[0].has("Why the work came back").has("asked for changes");

    let folder = world.path("home/work");
    assert!(world.read("places").lines().all(|place| place.starts_with(folder.to_str().unwrap())));
    world.dispatch(&["cancel", "1"]).ok();
    assert_eq!(folder.read_dir().unwrap().count(), 0);
}

#[test]
fn exit_code_0_is_not_enough_on_a_moved_base_and_a_flaky_test_is_no_failure() {
    let flaky = "[ ! -e src/feature_1.sh ] || ! mkdir $WORLD/once 2>/dev/null || false\n";
    let ends_early = "[ ! -e src/feature_1.sh ] || exit 0\n";
    for (path, text, calls) in [("tests/flaky_test.sh", flaky, 4), ("test.sh", ends_early, 5)] {
        let world = World::builder().named_tests().config("[limits]\nrounds = 0").build();
        world.add("Add the feature");
        world.once().is("ready");
        let rest = if path == "test.sh" { world.read("repo/test.sh") } else { String::new() };
        world.write(&format!("repo/{path}"), &format!("{text}{rest}"));
        world.commit("Move on");

        world.once();

        assert_eq!(world.agent.roles().len().min(5), calls, "{path}");
        assert_eq!(world.show(1).contains("flaky"), calls == 4, "{path}");
    }
}

/// `use` needs what `make` has built, and fails if the feature meets the file `strict`.
const BUILT: &str = "[checks]\nmake = 'mkdir -p node_modules; touch node_modules/built'\n\
                     use = 'test -e node_modules/built && ! { test -e strict && grep -r \"^# call\" src; }'";

#[test]
fn a_check_that_needs_an_earlier_one_gets_it_on_the_base_too() {
    let world = World::builder().config(BUILT).build();
    world.add("Add the feature");
    world.once().is("ready");
    commit(&world, "strict", "");

    world.dispatch(&["recheck", "1"]).exits(1).stdout.has("with it merged in, check `use` exited 1");
    world.once().is("blocked");
    assert!(world.agent.roles().contains(&"fix".into()));
}

#[test]
fn a_check_that_starts_to_fail_with_no_commit_costs_no_round() {
    let world = World::builder().config("[checks]\naudit = '! test -e $WORLD/advisory'").build();
    world.add("Add the feature");
    world.agent.on("review", r#"touch "$WORLD/advisory"; echo '{"verdict": "pass"}'"#);
    world.once().is("ready");
    world.agent.on("review", r#"echo '{"verdict": "pass"}'"#);
    world.agent.on("fix", "echo '# Noted.' >>src/$feature.sh; echo '{}'");
    world.dispatch(&["answer", "1", "Add a note"]).ok();

    for _ in 0..2 {
        world.once().is("waiting").because("check `audit` exited 1, and fails on `main` itself");
    }
    std::fs::remove_file(world.path("advisory")).unwrap();
    world.once().is("ready");
    world.show(1).lacks("flaky");
    assert_eq!(world.agent.roles()[4..], ["fix", "review"]);
}

#[test]
fn a_formatter_costs_no_round_beside_a_check_that_fails_on_the_base() {
    let format = "format = '! { grep -qs untidy notes && echo tidy >notes; }'";
    let world = World::builder().config(&format!("[checks]\naudit = '! test -e $WORLD/advisory'\n{format}")).build();
    world.agent.on("implement", r#"usual; echo untidy >notes; touch "$WORLD/advisory""#);
    world.add("Add the feature");

    world.once().is("waiting").because("check `audit` exited 1, and fails on `main` itself");
    std::fs::remove_file(world.path("advisory")).unwrap();
    let tick = world.once().is("ready");

    assert_eq!(world.git(&["show", &format!("{}:notes", tick.text("branch"))]), "tidy");
    assert_eq!(world.agent.count("fix"), 0);
}
