//! What bubblewrap lets untrusted code see, write and leave behind.

use std::fs;

use super::sandboxed;
use crate::support::{Text, World};

const LOOK: &str = r#"#!/usr/bin/env bash
exec >"$WORLD/agent/seen-$DISPATCH_ROLE"
for path in . /tmp ~/build ~/.cache ~/sdk-of-mine ~/.rustup /etc /usr "$(git rev-parse --git-dir)" \
  $WORLD/repo/.git/objects "$(git config core.hooksPath)"; do
  if touch "$path/trace" 2>/dev/null; then rm "$path/trace"; echo "writes ${path##*/}"; fi
done
cat ~/sdk-of-mine/file ~/.rustup/file ~/notes ~/.cargo/credentials.toml ~/.npmrc
git log --format=%s main
echo "key=${MODEL_KEY-none}"
touch ~/.cache/own /tmp/own-$DISPATCH_ROLE
"#;

#[test]
fn it_shows_toolchains_and_what_is_configured_and_a_check_has_no_model_key() {
    let config = "[agent]\nenv = ['MODEL_KEY']\n[checks]\nlook = 'look'\n\
                  [workspace]\nreadable = ['~/sdk-of-mine']\nwritable = ['~/build', '$WORLD/agent']";
    let world = sandboxed(World::builder()).config(config).env("MODEL_KEY", "dummy").build();
    world.write("bin/look", LOOK);
    world.write("home/sdk-of-mine/file", "my toolchain\n");
    world.write("home/.rustup/file", "a usual toolchain\n");
    world.write("home/notes", "private\n");
    world.write("home/.cargo/credentials.toml", "private\n");
    world.write("home/.npmrc", "registry=http://mirror.invalid\n//mirror.invalid/:_authToken=private\n");
    world.agent.on("implement", "look; usual");
    world.add("Add the feature");

    world.once().is("ready");

    for (role, git, key) in [("implement", "writes git\n", "dummy"), ("check", "", "none")] {
        let expected = format!(
            "writes .\nwrites tmp\nwrites build\nwrites .cache\n{git}my toolchain\na usual toolchain\n\
             registry=http://mirror.invalid\nStart the project\nkey={key}\n"
        );
        assert_eq!(world.read(&format!("agent/seen-{role}")), expected);
    }
    assert!(!world.exists("home/.cache") && !fs::exists("/tmp/own-check").unwrap());
}

#[test]
fn a_process_that_hides_in_a_new_session_ends_with_its_step() {
    let world = sandboxed(World::builder()).tool("setsid").tool("flock").build();
    let hide = "env -i $WORLD/bin/setsid $WORLD/bin/flock $WORLD/agent/lock $WORLD/bin/sleep 600 &
        while flock -n $WORLD/agent/lock true; do sleep 0.02; done";
    world.agent.on("implement", &format!("{hide}; usual"));
    world.agent.on("review", "flock -w 60 $WORLD/agent/lock true; usual");
    world.add("Add the feature");
    world.once().is("ready");
}

#[test]
fn a_bubblewrap_that_the_system_refuses_pauses_with_its_reason() {
    let world = sandboxed(World::builder()).build();
    world.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n");
    world.add("Add the feature");
    world.once().is("paused").reason().has("the sandbox cannot start").has("uid map").has("docs/trust.md");
    assert!(world.agent.calls().is_empty());
}

#[test]
fn doctor_explains_ubuntus_apparmor_rule_with_or_without_a_sandbox_configured() {
    for (sandbox, code) in [("bubblewrap", 69), ("none", 0)] {
        let world = World::builder().config(&format!("workspace.sandbox = '{sandbox}'")).build();
        world.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n");
        world.write("switch", "1\n");
        // The real bubblewrap shows dispatch the kernel setting of such a machine.
        let mut command = world.command(which::which("bwrap").unwrap());
        command.args(["--dev-bind", "/", "/", "--tmpfs", "/proc/sys/kernel", "--ro-bind"]).arg(world.path("switch"));
        command.args([
            "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
            env!("CARGO_BIN_EXE_dispatch"),
            "doctor",
        ]);

        let report = world.start(command).finish().exits(code).stdout;

        report.has("bin/bwrap flags=(unconfined) { userns, }");
        if sandbox != "none" {
            report.has("AppArmor denies user namespaces");
        }
    }
}

#[test]
fn a_folder_with_tools_shows_those_alone_and_doctor_finds_an_agent_in_the_home_folder() {
    let builder = sandboxed(World::builder()).env("PATH", "$WORLD/bin:$WORLD/home/dotfiles/bin");
    let world = builder.config("agent.command = ['$WORLD/home/my-agent']\nchecks.look = 'look'").build();
    world.write("home/my-agent", "#!/bin/sh\n");
    world.write(
        "home/dotfiles/bin/look",
        "#!/bin/sh\ncat ~/dotfiles/lib/part ~/dotfiles/keys >$WORLD/agent/seen; true\n",
    );
    world.write("home/dotfiles/lib/part", "a part of the tool\n");
    world.write("home/dotfiles/keys", "private\n");

    world.dispatch(&["doctor"]).ok();

    assert_eq!(world.read("agent/seen"), "a part of the tool\n");
}

#[test]
fn the_builder_can_restore_stash_and_move_and_none_of_it_reaches_the_owners_repository() {
    let world = sandboxed(World::builder()).file("old.txt", "Old.\n").build();
    let work = "echo broken >src/greet.sh; git restore src/greet.sh
        write_code; git stash -qu; [ ! -e src/feature_1.sh ]; git stash pop -q
        git mv old.txt new.txt; echo spare >spare.txt; git stash -qu -- spare.txt";
    world.agent.on("implement", &format!("{work}; echo '{{\"summary\": \"Wrote it.\"}}'"));
    world.add("Add the feature");

    let tick = world.once().is("ready");

    let changed = world.git(&["diff", "--name-status", "main", tick.text("head")]);
    assert_eq!(changed, "R100\told.txt\tnew.txt\nA\tsrc/feature_1.sh\nA\ttests/feature_1_test.sh");
    assert_eq!(world.git(&["stash", "list"]), "");
}
