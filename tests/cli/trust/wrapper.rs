//! A sandbox given as a wrapper, and any sandbox that cannot start.

use crate::support::{Text, World};

/// Notes its options and the role, and runs what follows `--`. Once `$WORLD/broken` exists, it exits as that says.
const WRAPPER: &str = r#"#!/bin/sh
if [ -e $WORLD/broken ]; then echo 'the daemon is not running' >&2; exit "$(cat $WORLD/broken)"; fi
while [ "$1" != -- ]; do echo "$1" >>"$WORLD/options-$DISPATCH_ROLE"; shift; done
shift
WRAPPED=yes exec "$@"
"#;

fn wrapped(config: &str) -> World {
    let sandbox = "['wrap', '--workdir={worktree}', '--cache={cache}', '{mounts}', '{env}', '--']";
    let world = World::builder()
        .config(&format!("[workspace]\nsandbox = {sandbox}"))
        .config(config)
        .env("MODEL_KEY", "dummy-key-of-the-model")
        .build();
    world.write("bin/wrap", WRAPPER);
    world.add("Add the feature");
    world
}

#[test]
fn agents_setup_and_checks_run_in_the_wrapper_with_its_words_filled_in() {
    let world = wrapped(
        "[agent]\nenv = ['MODEL_KEY']\n[checks]\ninside = 'test $WRAPPED'\n\
         [workspace]\nsetup = 'test $WRAPPED'\nwritable = ['~/build cache']\nreadable = ['~/.gitconfig', '~/absent']",
    );

    world.once().is("ready");

    assert!(world.agent.calls().iter().all(|call| call.environment["WRAPPED"] == "yes"));
    let agent = world.read("options-implement");
    let check = world.read("options-check");
    let value = |name| agent.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let volume = |path: &str, mode| format!("--volume={0}:{0}:{mode}\n", world.path(path).display());
    assert_eq!(value("--workdir="), world.agent.calls()[2].environment["PWD"]);
    assert!(world.path(value("--cache=")).is_dir());
    for options in [&agent, &check] {
        let workdir = options.lines().find_map(|line| line.strip_prefix("--workdir=")).unwrap();
        options.has(&volume(workdir, "rw")).has(&volume("home/build cache", "rw"));
        options.has(&volume("repo/.git/objects", "ro")).has(&volume("home/.gitconfig", "ro")).lacks("absent");
        options.has("--env=DISPATCH_ROLE\n").lacks("--env=PATH").lacks("dummy-key");
    }
    agent.has("--env=MODEL_KEY\n");
    check.lacks("MODEL_KEY");
}

#[test]
fn a_sandbox_that_cannot_start_pauses_before_any_model_call() {
    // The last exits 0 without running anything, which would make every check green.
    let key = "workspace.sandbox";
    for (sandbox, remedy) in
        [("'bubblewrap'", "apt install"), ("['absent']", key), ("['false']", key), ("['true']", key)]
    {
        let world = wrapped(&format!("[workspace]\nsandbox = {sandbox}"));
        world.once().is("paused").reason().has("the sandbox cannot start").has(remedy);
        assert!(world.agent.calls().is_empty());
    }
}

#[test]
#[ignore = "slow"]
fn a_sandbox_that_breaks_during_a_task_pauses_and_costs_nothing() {
    // It breaks before a check, before the baseline, and before a model call.
    for (role, check) in [("implement", "true"), ("premise", "true"), ("none", "cp $WORLD/code $WORLD/broken")] {
        let world = wrapped(&format!("[checks]\nzz = '[ -e $WORLD/fixed ] || {check}'"));
        world.write("code", "125");
        world.agent.on(role, "cp $WORLD/code $WORLD/broken; usual");

        world.once().is("paused").reason().has("the sandbox cannot start").has("the daemon is not running");

        std::fs::rename(world.path("broken"), world.path("fixed")).unwrap();
        assert_eq!(world.once().is("ready")["round"], 0);
        world.show(1).lacks("flaky").lacks("pass overruled");
    }
}

#[test]
fn a_wrapper_that_runs_nothing_cannot_turn_an_unfinished_task_green() {
    let world = wrapped("");
    world.agent.on("implement", "write_wrong_code").on("review", "exit 69");
    world.once().is("paused").because("asks for a pause");
    world.write("broken", "0");
    let before = world.journal(1).len();

    world.once().is("paused").reason().has("the sandbox cannot start");

    assert!(world.journal(1)[before..].iter().all(|entry| entry["event"] != "call_started"));
}

#[test]
fn no_verdict_uses_a_cache_that_an_agent_or_its_worktree_had() {
    let config = "[workspace]\nsandbox = ['env', 'CACHE={cache}']\nsetup = 'touch $CACHE/installed; [[ $PWD != */work/* ]] || touch $CACHE/planted'\n\
                  [checks]\nclean = 'test -e $CACHE/installed; test ! -e $CACHE/planted'";
    let world = World::builder().config(config).build();
    world.agent.on("premise", "touch $CACHE/planted; usual");
    world.agent.on("implement", "test -e $CACHE/installed; touch $CACHE/planted; usual");
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 0);
}
