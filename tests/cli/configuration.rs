//! Where the rules come from, and what is said when they or the surroundings are wrong.

use std::fs;

use crate::support::{Text, World};

const CONFIG: &str = "repo/.dispatch/config.toml";

/// Rules under which a tick says that no issue has this label.
fn rules(label: &str) -> String {
    format!("[checks]\ntest = \"true\"\n[queue]\nlabel = \"{label}\"\n")
}

#[test]
fn a_wrong_configuration_exits_78_with_the_line_and_a_remedy_and_claims_nothing() {
    let world = World::usual();
    world.add("Add the feature");
    let good = world.read(CONFIG);
    for wrong in ["[queue]\nreview_limit = 0", "[queue]\nreview_limt = 2", "[limits]\nagent_time = 45", "[limits"] {
        let text = format!("{good}{wrong}\n");
        let errors = [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))].map(|saved| {
            world.write(CONFIG, &saved);
            world.commit("Change the rules");
            world.dispatch(&["once", "--json"]).exits(78).stderr
        });
        assert_eq!(errors[0], errors[1]);
        let line = format!("line {}", text.lines().count());
        errors[0].has(".dispatch/config.toml").has(&line).has(wrong.lines().last().unwrap()).has("hint:");
    }
    world.write(CONFIG, &format!("\u{feff}{}", good.replace('\n', "\r\n")));
    world.commit("Mend the rules");
    assert!(world.status().tasks().is_empty() && world.agent.calls().is_empty());
    world.once().is("ready");
}

#[test]
fn a_file_that_could_never_work_is_refused_by_name() {
    let rows = [
        (".dispatch/stages/verify.sh", "#!/bin/sh\n", "rename it"),
        (".dispatch/stages/verify", "exit 0\n", "#!"),
        (".dispatch/prompts/review.md", "{% if", "not a valid prompt"),
        (".dispatch/prompts/review.md", "\u{feff} \r\n", "is empty"),
        (".dispatch/config.toml", "[checks]\ntest\u{a0}= 'true'", "no-break space"),
        (".dispatch/config.toml", "[checks]\rtest = 'true'\r[limits]\rrounds = '2'\r", "line 4"),
        (".dispatch/config.toml", "[limits]\nrounds = '2'", "whole number"),
        (".dispatch/config.toml", "[limits]\nday_usd = '2'", "without quotes"),
    ];
    for (path, text, words) in rows {
        World::builder().file(path, text).build().dispatch(&["once"]).exits(78).stderr.has(path).has(words);
    }
    let world = World::builder().stage("verify", "true").build();
    for saved in [&b"\xff\xfe#\0!\0"[..], b"#!/bin/sh\r\n# caf\xe9\r\n"] {
        fs::write(world.path("repo/.dispatch/stages/verify"), saved).unwrap();
        world.dispatch(&["once", "--config", ".dispatch"]).exits(78).stderr.has("stages/verify is not UTF-8");
    }
    let world = World::usual();
    fs::write(world.path(CONFIG), b"\xff\xfe[\0c\0").unwrap();
    world.dispatch(&["once", "--config", ".dispatch"]).exits(78).stderr.has("UTF-8");
    world.dispatch(&["once", "--config", ".dispatch/config.toml"]).exits(78).stderr.has("folder");
    world.dispatch(&["once", "--config", "nowhere"]).exits(78).stderr.has("nowhere");
}

#[test]
fn a_base_that_does_not_exist_is_named() {
    let world = World::builder().config("base = \"staging\"").build();
    world.add("Add the feature");
    world.dispatch(&["once"]).exits(78).stderr.has("`staging` does not exist");
    assert!(world.status().tasks().is_empty());
}

#[test]
fn without_a_repository_a_commit_or_rules_the_message_says_what_to_do() {
    let world = World::usual();
    let once = || world.dispatch(&["-C", "../tmp", "once"]).exits(78).stderr;
    once().has("git repository").has("-C DIR");
    world.git(&["-C", "../tmp", "init", "--quiet"]);
    once().has("no commits").has("git commit");
    world.git(&["-C", "../tmp", "commit", "--allow-empty", "--message", "Start"]);
    once().has(".dispatch/config.toml").has("hint:");
    world.dispatch(&["-C", "nowhere", "once"]).exits(2).stderr.has("nowhere");
}

#[test]
fn a_missing_agent_pauses_by_name_and_claims_nothing() {
    let world = World::builder().config("[agent]\nkind = \"claude\"\ncommand = [\"claude\"]").build();
    world.add("Add the feature");
    world.dispatch(&["once", "--json"]).exits(69).tick().is("paused").reason().has("claude").has("install");
    assert!(world.status().is("paused").tasks().is_empty());
}

#[test]
fn the_default_branch_rules_whatever_is_checked_out_and_a_difference_is_said() {
    let world = World::builder().file(".dispatch/config.toml", &rules("committed")).build();
    world.once().output.stderr.lacks("differs");
    world.git(&["switch", "--quiet", "--create", "other"]);
    world.write(CONFIG, &rules("local"));
    for _ in ["edited", "committed on another branch"] {
        let tick = world.once().is("idle");
        tick.reason().has("`committed`");
        tick.output.stderr.has("differs").has("`main`");
        world.git(&["commit", "--all", "--allow-empty", "--message", "Change the rules"]);
    }
    world.dispatch(&["-C", "src", "once"]).ok().stdout.has("`committed`");
    world.dispatch(&["once", "--config", ".dispatch"]).ok().stdout.has("`local`");
    let mut command = world.dispatch_command(&["once"]);
    command.env("DISPATCH_CONFIG", world.path("repo/.dispatch"));
    world.start(command).finish().ok().stdout.has("`local`");
}

#[test]
fn untracked_rules_serve_until_a_branch_holds_them() {
    let world = World::usual();
    world.git(&["rm", "-r", "--cached", ".dispatch"]);
    world.git(&["commit", "--message", "Keep the rules out"]);
    world.add("Add the feature");
    world.once().is("ready");
    world.git(&["switch", "--quiet", "--create", "other"]);
    world.commit("Add rules on a side branch");
    world.dispatch(&["once"]).exits(78).stderr.has("merge it into `main`");
}

#[test]
fn rules_that_change_during_a_tick_wait_for_the_next() {
    let world = World::usual();
    world.agent.on("implement", "hold build; usual");
    world.add("Add the feature");
    let running = world.once_until("build");
    world.write(CONFIG, "not even TOML");
    world.commit("Break the rules");
    world.release("build");
    running.finish().tick().is("ready");
}

#[test]
fn the_default_branch_is_origins_then_a_usual_one_then_the_one_checked_out() {
    let world = World::usual();
    for branch in ["main", "release", "zebra/2.x"] {
        world.git(&["checkout", "--quiet", "-B", branch]);
        world.write(CONFIG, &format!("{}[forge]\nkind = 'local'\n", rules(&format!("from-{branch}"))));
        world.commit("Change the rules");
    }
    world.once().is("idle").reason().has("from-main");

    world.git(&["update-ref", "refs/remotes/origin/release", "release"]);
    world.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release"]);
    world.once().is("idle").reason().has("from-release");

    world.git(&["symbolic-ref", "--delete", "refs/remotes/origin/HEAD"]);
    world.git(&["branch", "--delete", "main"]);
    world.once().is("idle").reason().has("from-zebra");
}
