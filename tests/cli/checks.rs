//! The owner's checks: on the base, in the worktree, and in a clean checkout.

use crate::support::{Text, World};

const BROKEN_GREET: &str = "# shellcheck shell=bash\ngreet() {\n  echo \"bye $1\"\n}\n";

fn red_base() -> World {
    World::builder().file("src/greet.sh", BROKEN_GREET).build()
}

const MEND_GREET: &str = r#"printf '# shellcheck shell=bash\ngreet() {\n  echo "hello $1"\n}\n' >src/greet.sh"#;

#[test]
fn a_red_base_pauses_claims_and_the_issue_is_taken_again_once_it_is_green() {
    let world = red_base();
    world.add("Add the feature");
    world.add("Add another");

    world.once().is("paused").reason().has("main").has("fixes-base");
    world.once().is("paused").because("a check fails in dispatch's checkout");
    assert!(world.agent.roles().iter().all(|role| role == "premise"));
    assert!(world.agent.calls().iter().all(|call| call.environment["DISPATCH_ISSUE"] == "1"));
    assert!(world.status().tasks().iter().all(|task| task["state"] != "blocked"));

    world.write("repo/src/greet.sh", include_str!("../support/project/src/greet.sh"));
    world.commit("Fix greet");
    let tick = world.once().is("ready");
    assert_eq!(tick.task(1)["round"], 0);
}

#[test]
fn a_check_that_needs_a_server_from_setup_is_told_from_one_that_fails_anyway() {
    // It answers on a pipe for as long as it runs.
    let setup = "rm -f ~/pipe; mkfifo ~/pipe; exec 3<>~/pipe; while echo up >&3; do sleep 0.05; done &";
    let asks = "exec 3<>~/pipe; read -r -t 1 <&3";
    for (check, is_server) in [(asks, true), ("false", false)] {
        let check = format!("{check} || {{ echo Connection refused; echo Is it running?; exit 1; }}");
        let world =
            World::builder().config(&format!("[workspace]\nsetup = '{setup}'\n[checks]\napi = '{check}'")).build();
        world.add("Add the feature");

        let tick = world.once().is("paused").because("(Connection refused)");

        assert_eq!(tick.reason().contains("needs a server that setup starts"), is_server, "{}", tick.reason());
        assert_eq!(tick.reason().contains("fixes-base"), !is_server);
    }
}

#[test]
fn an_issue_labelled_fixes_base_starts_on_a_red_base_with_that_failure_as_its_test() {
    let world = red_base();
    world.add("Add the feature");
    world.once().is("paused").because("a check fails in dispatch's checkout");
    world.agent.on("implement", MEND_GREET);
    world.add_with("Fix greet", &["--label", "fixes-base"]);

    assert_eq!(world.once().is("ready").task(2)["state"], "ready");

    assert_eq!(world.agent.count("test"), 0);
    world.show(2).has("FAILED tests/greet_test.sh");
}

#[test]
#[ignore = "slow"]
fn one_fixes_base_issue_may_pass_the_throttle_once_the_base_was_seen_red() {
    let world = World::usual();
    world.add("Add the feature");
    world.once().is("ready");
    world.write("repo/src/greet.sh", BROKEN_GREET);
    world.commit("Break greet");
    world.add("Add another");
    world.write("roomy/config.toml", &(world.read("repo/.dispatch/config.toml") + "[queue]\nreview_limit = 2\n"));
    world
        .dispatch(&["--config", "../roomy", "once", "--json"])
        .tick()
        .is("paused")
        .because("a check fails in dispatch's checkout");
    world.add_with("Fix greet", &["--label", "fixes-base"]);
    world.add_with("Fix it again", &["--label", "fixes-base"]);
    world.agent.on("implement", MEND_GREET);

    assert_eq!(world.once().is("ready").task(3)["pr"], 2);

    let calls = world.agent.calls().len();
    world.once();
    assert_eq!(world.agent.calls().len(), calls);
}

#[test]
fn work_that_needs_an_ignored_file_is_red_in_the_clean_checkout() {
    let world = World::builder().file(".gitignore", "*.local\n").build();
    world.agent.on("implement", "echo works >word.local; echo 'feature_1() { cat word.local; }' >src/feature_1.sh");
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!((&tick["round"], &tick["pr"]), (&1.into(), &1.into()));
    world.agent.prompts("fix")[0].has("word.local").has("clean checkout");
    assert_eq!(world.git(&["rev-parse", tick.text("branch")]), tick.text("head"));
}

#[test]
fn setup_and_copied_files_serve_the_worktree_and_the_clean_checkout_and_are_never_committed() {
    let config = "[checks]\nneeds = 'test -e built.local && test -e key.local'\n\
                  [workspace]\nsetup = 'touch built.local'\ncopy = ['key.local']";
    let world = World::builder().config(config).file(".gitignore", "*.local\n").build();
    world.write("repo/key.local", "key");
    world.agent.on("implement", "write_code; echo built.local >.gitignore");
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(tick["round"], 0);
    world.git(&["log", "--name-only", tick.text("head")]).lacks("key.local");
}

#[test]
fn a_pass_is_not_reused_once_a_file_in_a_copied_folder_or_a_passed_variable_has_changed() {
    let config = r#"[checks]
        needs = 'grep -q good data.local/deep/file && [ "${MODE:-good}" = good ]'
        [workspace]
        copy = ['data.local']
        env = ['MODE', 'WORLD']"#;
    for (text, mode) in [("spoilt", "good"), ("", "bad")] {
        let world = World::builder().config(config).file(".gitignore", "*.local\n").build();
        world.write("repo/data.local/deep/file", "good");
        let once = |mode: &str| {
            let mut command = world.dispatch_command(&["once", "--json"]);
            command.env("MODE", mode);
            world.start(command).finish().tick()
        };
        world.add("Add the feature");
        once("good").is("ready");
        world.dispatch(&["cancel", "1"]).ok();

        if !text.is_empty() {
            world.write("repo/data.local/deep/file", text);
        }
        world.add("Add another");

        once(mode).is("paused").because("check `needs` exited 1 on the base");
    }
}

#[test]
fn a_check_that_was_red_and_then_green_on_the_same_tree_is_disclosed_as_flaky() {
    let flaky = r#"[checks]
        moody = 'test ! -e src/feature_1.sh || test -e "$WORLD/seen" || { touch "$WORLD/seen"; false; }'"#;
    let world = World::builder().config(flaky).build();
    world.agent.on("fix", "true");
    world.add("Add the feature");

    world.once().is("ready");

    world.show(1).lines().find(|line| line.to_lowercase().contains("flaky")).expect("a line on flakiness").has("moody");
}

#[test]
fn a_check_that_a_fix_turned_green_is_not_flaky() {
    let world = World::usual();
    world.agent.on("implement", "write_wrong_code");
    world.add("Add the feature");

    world.once().is("ready");

    world.show(1).lacks("flaky");
}

#[test]
fn a_check_that_exits_69_on_the_base_too_pauses_and_costs_no_round() {
    let config = r#"[checks]
        database = 'test ! -e "$WORLD/down" || exit 69'"#;
    let world = World::builder().config(config).build();
    world.agent.on("implement", "touch $WORLD/down; usual");
    world.add("Add the feature");

    world.once().is("paused").reason().has("database");
    std::fs::remove_file(world.path("down")).unwrap();

    assert_eq!(world.once().is("ready")["round"], 0);
    world.show(1).lacks("flaky");
}

#[test]
fn what_a_check_changes_is_committed_and_checked() {
    let config = "[checks]\nformat = 'test ! -e src/feature_1.sh || echo tidy >formatted.txt'";
    let world = World::builder().config(config).build();
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(world.git(&["show", &format!("{}:formatted.txt", tick.text("branch"))]), "tidy");
    world.agent.prompts("review").last().unwrap().has("formatted.txt");
}

#[test]
fn the_base_is_known_green_after_a_merge() {
    let world = World::builder().config("[checks]\nwitness = 'echo src/* >>\"$WORLD/witness\"'").build();
    world.add("Add the feature");
    world.add("Add another");
    let first = world.once().is("ready");
    world.git(&["merge", "--quiet", "--no-ff", first.text("branch")]);
    world.write("witness", "");

    world.once().is("ready");

    assert!(world.read("witness").lines().all(|sources| sources.contains("feature_2")), "{}", world.read("witness"));
}

#[test]
#[ignore = "slow"]
fn a_flood_of_coloured_and_invalid_output_gives_a_short_clean_pr() {
    let noise = r#"awk 'BEGIN { for (i = 0; i < 60000; i++) print "\033[31m日本語 é \377\376 noisy line\033[0m" }'"#;
    let world =
        World::builder().file("noise.sh", noise).config("[checks]\ntest = 'bash noise.sh; bash test.sh'").build();
    world.add("Add the feature");

    world.once().is("ready");

    let text = world.show(1);
    assert!(text.len() < 60_000, "{} bytes", text.len());
    text.has("FAILED tests/feature_1_test.sh").has("For the full log, run `dispatch log 1`").lacks("\u{1b}");
}

#[test]
fn a_check_whose_pass_is_reused_still_builds_for_the_next() {
    let checks = "[checks]\nmake = 'mkdir -p dist; touch dist/built'\n\
                  e2e = 'test -e dist/built && ! test -e $WORLD/down'";
    let world = World::builder().file(".gitignore", "dist\n").config(checks).build();
    world.add("Add the feature");
    world.agent.on("review", r#"touch "$WORLD/down"; echo '{"verdict": "pass"}'"#);
    world.once().is("ready");
    world.agent.on("review", r#"echo '{"verdict": "pass"}'"#);
    world.agent.on("fix", "echo '# Noted.' >>src/$feature.sh; echo '{}'");
    world.dispatch(&["answer", "1", "Add a note"]).ok();
    world.once().is("waiting");

    std::fs::remove_file(world.path("down")).unwrap();
    world.once().is("ready");
    assert_eq!(world.agent.roles()[4..], ["fix", "review"]);
}

#[test]
fn a_change_that_breaks_a_setup_which_builds_goes_back_to_the_builder() {
    let setup = "[workspace]\nsetup = 'mkdir -p dist; touch dist/built; ! test -e broken'";
    let world = World::builder().file(".gitignore", "dist\n").config(setup).build();
    world.add("Add the feature");
    world.once().is("ready");
    world
        .agent
        .on("fix", "if [ -e broken ]; then rm broken; else touch broken; fi; echo '# A' >>src/$feature.sh; echo {}");
    world.dispatch(&["answer", "1", "Add a note"]).ok();

    world.once().is("ready");
    world.agent.prompts("fix")[1].has("check `setup` exited 1");
}

#[test]
fn what_a_failed_check_leaves_behind_is_not_committed() {
    let checks = "[checks]\ntidy = 'if [ -e broken ]; then touch tidied; fi'\n\
                  e2e = 'if [ -e broken ]; then touch debris; echo USD >currency; false; fi'";
    let world = World::builder().file("currency", "EUR\n").config(checks).build();
    world.add("Add the feature");
    world.once().is("ready");
    world
        .agent
        .on("fix", "if [ -e broken ]; then rm broken; else touch broken; fi; echo '# A' >>src/$feature.sh; echo {}");
    world.dispatch(&["answer", "1", "Add a note"]).ok();

    world.once().is("ready");
    world.agent.prompts("fix")[1].has("check `e2e` exited 1");
    let changed = world.git(&["diff", "--name-only", "main", "agent/1-add-the-feature"]);
    changed.has("src/").lacks("debris").lacks("currency").lacks("tidied");
}

#[test]
fn what_makes_every_check_pass_is_committed_in_whatever_order_they_run() {
    let checks = "[checks]\nlint = '! grep -rq \"^# call\" src || test -e second'\n\
                  make = 'for f in first second; do if grep -rq \"^# call\" src; then touch $f; fi; \
                  test -z \"$(git status --porcelain)\"; done'";
    let world = World::builder().config(checks).build();
    world.add("Add the feature");

    world.once().is("ready");
    assert_eq!(world.agent.roles(), ["premise", "test", "implement", "review"]);
    world.git(&["ls-tree", "--name-only", "agent/1-add-the-feature"]).has("first").has("second");
}
