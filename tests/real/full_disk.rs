//! A disk that is really full: the state folder is a small tmpfs, in a mount namespace of the test's own.

use serde_json::Value;

use crate::support::{Text, World};

/// `fill NAME` fills the disk, the first time that it is called with that name.
const FILL: &str = "#!/bin/sh\nmkdir \"$WORLD/filled-$1\" 2>/dev/null || exit 0\n\
                    cat /dev/zero >$WORLD/state/filler 2>/dev/null\nexit 0";

/// Ticks, and frees the space after each pause.
const TICKS: &str = r#"
mount -t tmpfs -o size=32m tmpfs "$DISPATCH_STATE" || exit
for _ in 1 2 3 4 5 6 7 8 9; do
  "$0" once --json && exit
  rm "$DISPATCH_STATE/filler" && "$0" resume >&2 || exit
done
"#;

#[test]
fn a_disk_that_fills_during_any_call_or_check_pauses_and_costs_no_round() {
    let check = "[checks]\ntest = '[ ! -e src/feature_1.sh ] || fill check; echo Built >built && bash test.sh'";
    let world = World::builder().tool("unshare").tool("mount").file(".gitignore", "built\n").config(check).build();
    world.write("bin/fill", FILL);
    for role in ["premise", "test", "review"] {
        world.agent.on(role, &format!("fill {role}; usual"));
    }
    world.agent.on("implement", "usual; fill implement");
    world.add("Add the feature");
    std::fs::create_dir_all(world.path("state")).unwrap();
    let mut command = world.command("unshare");
    command.args(["--map-root-user", "--mount", "bash", "-c", TICKS, env!("CARGO_BIN_EXE_dispatch")]);

    let output = world.start(command).finish().ok();

    let ticks: Vec<Value> = output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (last, paused) = ticks.split_last().unwrap();
    assert_eq!(paused.len(), 5, "{output}");
    for tick in paused {
        assert_eq!(tick["outcome"], "paused", "{output}");
        tick["reason"].as_str().unwrap().has("free some disk space");
    }
    assert_eq!((&last["outcome"], &last["tasks"][0]["round"]), (&"ready".into(), &0.into()), "{output}");
    assert_eq!(world.agent.count("implement"), 1, "a finished answer is adopted");
    world.git(&["show", "agent/1-add-the-feature:src/feature_1.sh"]).has("works");
}

#[test]
fn work_that_fills_the_disk_or_leaves_unreadable_files_costs_only_its_own_round() {
    let world = World::builder().tool("unshare").tool("mount").build();
    let work = "usual; echo 'cat /dev/zero >junk' >tests/fill_test.sh; mkdir shut; echo a >shut/a; chmod 0 shut/a shut";
    world.agent.on("implement", work).on("fix", "rm tests/fill_test.sh");
    world.add("Add the feature");
    std::fs::create_dir_all(world.path("state")).unwrap();

    // The inner namespace has no root, so that permissions count.
    let tick = r#"mount -t tmpfs -o size=32m tmpfs "$DISPATCH_STATE" && exec unshare --map-user=1000 --map-group=1000 "$0" once --json"#;
    let mut command = world.command("unshare");
    command.args(["--map-root-user", "--mount", "bash", "-c", tick, env!("CARGO_BIN_EXE_dispatch")]);
    let tick = world.start(command).finish().tick().is("ready");

    assert_eq!(tick["round"], 1);
    world.agent.prompts("fix")[0].has("filled the disk");
    assert_eq!(world.git(&["show", "agent/1-add-the-feature:shut/a"]), "a");
}

#[test]
fn a_reverted_hunk_that_fills_the_disk_stops_no_other_task() {
    let world = World::builder().tool("unshare").tool("mount").config("[evidence]\nhunk_time = '1m'").build();
    let test =
        "usual; echo '[ ! -e src/feature_1.sh ] || [ -e src/limit.sh ] || cat /dev/zero >junk' >tests/fill_test.sh";
    world.agent.on_call("test", 1, test).on_call("implement", 1, "usual; echo 'limit=1' >src/limit.sh");
    world.add("Add the feature");
    world.add("Add another");
    std::fs::create_dir_all(world.path("state")).unwrap();

    let tick = r#"mount -t tmpfs -o size=32m tmpfs "$DISPATCH_STATE" && exec "$0" once --json"#;
    let mut command = world.command("unshare");
    command.args(["--map-root-user", "--mount", "bash", "-c", tick, env!("CARGO_BIN_EXE_dispatch")]);

    let tick = world.start(command).finish().tick().is("ready");

    tick.reason().has("#2 is ready").has("#1 cannot continue").has("disk");
}
