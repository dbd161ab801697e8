//! A machine that sleeps, a scheduler's bare environment, and prompts that nobody answers.

use std::time::Duration;

use chrono::TimeDelta;
use sysinfo::Signal;

use super::{claude_world, let_time_pass, processes_in, signal_family};
use crate::support::github::GitHub;
use crate::support::hosted::{Ci, Hosted};
use crate::support::{Text, World};

#[test]
fn under_crons_bare_path_it_pauses_naming_the_program_and_status_shows_what_that_tick_saw() {
    let builder = World::builder().config("[agent]\ncommand = ['my-agent']").env("PATH", "$WORLD/bin:$WORLD/home/bin");
    let world = builder.stage("ready", "echo Well?; exit 20").build();
    world.write("home/bin/my-agent", "#!/bin/sh\n");
    world.add("Add the feature");
    let mut from_cron = world.dispatch_command(&["once", "--quiet"]);
    from_cron.env("PATH", world.path("bin"));

    world.start(from_cron).finish().exits(69).stdout.has("my-agent");

    world.once().is("blocked").because("Well?");
    let status = world.dispatch(&["status"]).ok().stdout;
    status.lines().find(|line| line.contains("scheduled tick")).expect(&status).has("paused").has("`my-agent`");
}

#[test]
fn a_keychain_that_only_terminals_reach_pauses_and_names_the_program() {
    let config = "[forge]\ntoken_command = 'keychain'";
    let github = GitHub::start_with(World::builder(), |builder, _| builder.config(config).env("GH_TOKEN", ""));
    github.world.write("bin/keychain", "#!/bin/sh\necho 'keychain: user interaction is not allowed' >&2\nexit 36");
    github.approved("Add the feature");

    github.world.dispatch(&["once", "--quiet"]).exits(69).stdout.has("keychain: user interaction");

    github.world.dispatch(&["status"]).stdout.has("scheduled tick").has("keychain: user interaction");
    assert!(github.world.agent.calls().is_empty());
}

#[test]
#[ignore = "slow"]
fn a_machine_that_sleeps_through_a_calls_whole_time_has_not_timed_it_out() {
    let limits = "[limits]\nagent_time = '7s'\nstage_time = '7s'";
    let world = World::builder().config(limits).build();
    world.agent.on("premise", "hold call; echo '{\"verdict\": \"question\", \"question\": \"Slept well?\"}'");
    world.add("Add the feature");
    let tick = world.once_until("call");

    // To a process, a stop is the harder case: unlike in real sleep, its clock runs on.
    signal_family(tick.id(), Signal::Stop, |_| true);
    std::thread::sleep(Duration::from_millis(7100));
    signal_family(tick.id(), Signal::Continue, |_| true);
    // Time for a deadline that did count the sleep to strike.
    std::thread::sleep(Duration::from_millis(300));
    world.release("call");

    tick.finish().tick().is("blocked").reason().has("Slept well?");
    assert_eq!(world.agent.count("premise"), 1);
}

#[test]
fn eight_hours_of_sleep_in_a_wait_for_ci_are_no_timeout() {
    let github = GitHub::start(World::builder());
    github.approved("Add the feature");
    github.world.once().is("waiting");
    let sleep = || let_time_pass(&github.world, TimeDelta::hours(8));
    github.report_ci(&github.only_pull().head, Ci::Pending);

    sleep();
    let tick = github.world.once();
    assert_eq!(tick["state"], "waiting", "{}", tick.output);

    sleep();
    github.report_ci(&github.only_pull().head, Ci::Green);
    github.world.once().is("ready");
}

#[test]
#[ignore = "slow"]
fn signing_that_waits_for_a_passphrase_is_found_before_any_model_call_and_stays_on() {
    let world = World::usual();
    world.write("bin/gpg", "#!/bin/sh\nsleep 900");
    world.git(&["config", "commit.gpgsign", "true"]);
    world.add("Add the feature");

    world.once().is("paused").reason().has("signing").has("without a prompt");

    assert!(world.agent.calls().is_empty());
    assert_eq!(world.git(&["config", "commit.gpgsign"]), "true");
    assert_eq!(processes_in(&world), [""; 0]);
}

#[test]
fn the_first_call_says_whether_an_api_key_or_the_login_pays() {
    for (key, payer) in [("dummy-key-of-the-test", "API key in ANTHROPIC_API_KEY"), ("", "logged in to")] {
        let world = claude_world(World::builder().env("ANTHROPIC_API_KEY", key), "");
        world.agent.on("test", "echo '{\"question\": \"May I stop here?\"}'");
        world.add("Add the feature");

        let said = world.once().is("blocked").because("May I stop here?").output.stderr;

        assert_eq!(said.matches(payer).count(), 1, "{said}");
        said.lacks("dummy-key");
    }
}

#[test]
fn setup_provides_a_submodule_in_the_worktree_and_in_the_clean_checkout() {
    let config = "[workspace]\nsetup = 'git -c protocol.file.allow=always submodule update --init'\n\
                  [checks]\nneeds = 'grep -q Greet library/README.md'";
    let world = World::builder().config(config).build();
    world.git(&["clone", "--quiet", "--template=", ".", "../library"]);
    let library = world.path("library");
    world.git(&["-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.to_str().unwrap()]);
    world.commit("Use the library");
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(tick["round"], 0);
    let changed = world.git(&["diff", "--name-only", "main", tick.text("branch")]);
    assert_eq!(changed, "src/feature_1.sh\ntests/feature_1_test.sh");
}

/// Its test command is `runner`, which lies in `home/bin`.
fn world_with_a_test_runner() -> World {
    let world = World::builder().config("checks.test = 'runner'").env("PATH", "$WORLD/bin:$WORLD/home/bin").build();
    world.write("home/bin/runner", "#!/bin/sh\nexec bash test.sh\n");
    world.add("Add the feature");
    world
}

#[test]
fn a_base_that_was_green_in_the_terminal_is_checked_again_under_crons_path() {
    let world = world_with_a_test_runner();
    world.git(&["merge", "--quiet", world.once().is("ready").text("branch")]);
    world.add("Add another");
    let mut from_cron = world.dispatch_command(&["once", "--json"]);
    from_cron.env("PATH", world.path("bin"));

    world.start(from_cron).finish().tick().is("paused").reason().has("runner: command not found");

    assert_eq!(world.agent.count("test"), 1);
}

#[test]
fn a_program_that_goes_missing_in_mid_task_is_no_failing_test_and_costs_no_round() {
    for role in ["test", "implement"] {
        let world = world_with_a_test_runner();
        world.agent.on_call(role, 1, "mv $WORLD/home/bin/runner $WORLD/away; usual");

        world.once().is("paused").reason().has("runner: command not found");
        std::fs::rename(world.path("away"), world.path("home/bin/runner")).unwrap();

        assert_eq!((&world.once().is("ready")["round"], world.agent.calls().len()), (&0.into(), 4));
        world.show(1).has("FAILED tests/feature_1_test.sh").lacks("runner: command not found");
    }
}

#[test]
fn a_program_that_only_the_work_lacks_is_a_red_check() {
    let world = World::builder().config("checks.test = 'bash test.sh || exit 127'").build();
    world.add("Add the feature");

    world.once().is("ready");

    world.show(1).has("`bash test.sh || exit 127` fails without this change");
}

#[test]
fn a_registry_that_goes_down_before_the_checks_pauses() {
    let world = World::builder().config("workspace.setup = '[ ! -e $WORLD/down ]'").build();
    world.agent.on("implement", "touch $WORLD/down; usual");
    world.add("Add the feature");

    world.once().is("paused").reason().has("`setup` exited 1, on the base too");
    std::fs::remove_file(world.path("down")).unwrap();

    assert_eq!(world.once().is("ready")["round"], 0);
}
