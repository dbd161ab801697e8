//! A machine on which no sandbox starts. `tests/real/sandbox/default.rs` has one on which it does.

use crate::support::{Builder, Text, World};

fn unset() -> Builder {
    World::builder().unset("workspace", "sandbox").unset("evidence", "hunk_time")
}

/// Each run of the tests leaves the code that it ran in `$WORLD/ran`.
fn recording(builder: Builder) -> World {
    builder.config("checks.test = 'echo $(ls src) >>$WORLD/ran && bash test.sh'").build()
}

#[test]
fn nothing_runs_until_the_owner_installs_one_or_turns_it_off() {
    for (keys, install) in [("", " install "), ("workspace.network = []", "npm install -g")] {
        let world = recording(unset().config(keys));
        world.once().is("idle");
        world.add("Add the feature");
        world.status();

        for command in [&["once"][..], &["once", "--dry-run"]] {
            world.dispatch(command).exits(78).stderr.has(install).has("`sandbox = \"none\"`");
        }
        world.dispatch(&["doctor"]).exits(78).stdout.has(install).has("`sandbox = \"none\"`");

        assert!(world.agent.calls().is_empty() && !world.exists("ran"));
        assert!(world.status().tasks().is_empty());
    }
}

#[test]
#[ignore = "slow"]
fn a_task_from_before_is_neither_rechecked_nor_continued_without_one() {
    let world = recording(unset());
    let config = world.read("repo/.dispatch/config.toml");
    world.write("open/config.toml", &config.replace("[workspace]", "[workspace]\nsandbox = 'none'"));
    world.add("Add the feature");
    world.dispatch(&["once", "--config", "../open", "--json"]).tick().is("ready");
    world.show(1).has("was not tried: there is no sandbox");
    let before = world.read("ran");

    world.dispatch(&["recheck", "1"]).exits(78).stderr.has("`sandbox = \"none\"`");
    world.write("repo/NEWS", "The base moves.\n");
    world.commit("Add news");
    world.dispatch(&["once"]).exits(78).stderr.has("`sandbox = \"none\"`");

    assert_eq!(world.read("ran"), before);
    world.dispatch(&["once", "--config", "../open"]).ok();
    assert_ne!(world.read("ran"), before);
}

#[test]
fn evidence_needs_none_but_then_reverts_hunks_only_if_asked_to() {
    for (keys, reverts) in [("", false), ("workspace.sandbox = 'none'", false), ("evidence.hunk_time = '5m'", true)] {
        let world = recording(unset().config(keys));
        world.git(&["switch", "--quiet", "--create", "change"]);
        world.write("repo/src/feature.sh", "feature() { echo works; }\n");
        world.write("repo/src/unused.sh", "unused() { :; }\n");
        world.write("repo/tests/feature_test.sh", "[ \"$(feature)\" = works ]\n");
        world.commit("Add the feature");

        let output = world.dispatch(&["evidence"]).ok();

        assert_eq!(world.read("ran").lines().any(|files| files == "feature.sh greet.sh"), reverts, "{keys}");
        assert_eq!(output.stdout.contains("was not tried: there is no sandbox"), !reverts, "{output}");
        assert_eq!(output.stderr.contains("can read and write your files"), !keys.contains("none"), "{output}");
    }
}
