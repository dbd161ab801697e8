//! Upgrades, special files, zombie processes, and logins under a wrapper. `tests/real/sandbox` has bubblewrap's.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use crate::support::{Running, Text, World, wait_until};

/// Installs as Homebrew does: a file for each version, a link on `PATH`, and the old version deleted.
fn install(world: &World, version: u32) {
    let file = world.path(&format!("dispatch-{version}"));
    assert!(world.command("cp").arg(env!("CARGO_BIN_EXE_dispatch")).arg(&file).status().unwrap().success());
    symlink(file, world.path("bin/new")).unwrap();
    fs::rename(world.path("bin/new"), world.path("bin/dispatch")).unwrap();
    let _ = fs::remove_file(world.path(&format!("dispatch-{}", version - 1)));
}

fn start_installed(world: &World, arguments: &[&str]) -> Running {
    let mut command = world.command("dispatch");
    command.args(arguments).current_dir(world.path(""));
    world.start(command)
}

fn beating(command: &str) -> World {
    World::builder().config(&format!("alerts.heartbeat = '{command} echo >>$WORLD/beats'")).build()
}

#[test]
fn a_tick_finishes_after_its_binary_is_upgraded_and_deleted() {
    let world = World::usual();
    install(&world, 1);
    world.agent.on("premise", "hold premise; usual");
    world.add("Add the feature");
    let mut tick = start_installed(&world, &["-C", "repo", "once", "--json"]);
    tick.wait_for(&world.path("holds/premise.reached"));

    install(&world, 2);
    world.release("premise");

    assert_eq!(tick.finish().tick().is("ready")["round"], 0);
    assert!(world.journal(1).iter().all(|entry| !entry.to_string().contains("broken")));
}

#[test]
fn watch_waits_out_a_broken_upgrade_and_restarts_with_a_good_one() {
    let world = beating("");
    install(&world, 1);
    let mut watch = start_installed(&world, &["-C", "repo", "watch", "--every", "100ms"]);
    watch.wait_for(&world.path("beats"));
    let replace = |script: &str| {
        world.write("new", script);
        fs::rename(world.path("new"), world.path("dispatch-1")).unwrap();
    };

    replace("#!/bin/sh\ntouch $WORLD/tried; exit 1\n");
    watch.wait_for(&world.path("tried"));
    world.add("Add the feature");
    replace(&format!("#!/bin/sh\necho \"$*\" >>$WORLD/new-version\nexec {} \"$@\"\n", env!("CARGO_BIN_EXE_dispatch")));

    let is_ready = || world.status().tasks().iter().any(|task| task["state"] == "ready");
    wait_until("the task is ready", || watch.has_ended() || is_ready());
    assert!(!watch.has_ended());
    world.read("new-version").has("-C repo watch --every 100ms\n");
    watch.kill().stderr.has("cannot restart with the new");
}

#[test]
#[cfg(target_os = "linux")]
fn watch_reaps_the_orphans_that_it_adopts() {
    let world = beating("hold orphan >/dev/null 2>&1 &");
    let mut watch = world.spawn(&["watch", "--every", "1h"]);
    watch.wait_for(&world.path("beats"));
    watch.wait_for(&world.path("holds/orphan.reached"));
    let status = format!("/proc/{}/status", world.read("holds/orphan.pid").trim());
    let parent = format!("PPid:\t{}\n", watch.id());
    wait_until("watch adopts it", || fs::read_to_string(&status).unwrap().contains(&parent));

    world.release("orphan");

    wait_until("it is reaped", || !fs::exists(&status).unwrap());
    assert!(!watch.has_ended());
}

#[test]
fn named_pipes_and_sockets_are_not_copied() {
    let config = "workspace.copy = ['local', '.env']\n\
                  checks.copied = 'test -f local/deep/file -a ! -e local/deep/pipe -a ! -e local/s -a ! -e .env'";
    let world = World::builder().config(config).file(".gitignore", "local\n.env\n").build();
    world.write("repo/local/deep/file", "kept\n");
    assert!(world.command("mkfifo").args(["local/deep/pipe", "local/.env", ".env"]).status().unwrap().success());
    let _socket = UnixListener::bind(world.path("repo/local/s")).unwrap();
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 0);
}

#[test]
fn a_wrapper_mounts_a_folder_with_the_login_and_a_refresh_there_reaches_the_user() {
    let config = "agent = { kind = 'codex', command = ['codex'] }\nworkspace.sandbox = ['wrap', '{mounts}', '--']";
    let world = World::builder().config(config).build();
    let wrapper = r#"#!/bin/sh
        while [ "$1" != -- ]; do
          case $1 in *:$HOME/.codex:rw) volume=${1#--volume=}; export CODEX_HOME=${volume%%:*} ;; esac; shift
        done
        shift; exec "$@""#;
    world.write("bin/wrap", wrapper);
    let refresh = r#"#!/bin/sh
        cd "${CODEX_HOME:?}" && ls >$WORLD/seen && echo '{"token": 2}' >new && mv new auth.json && echo x >config.toml"#;
    world.write("bin/codex", refresh);
    world.write("home/.codex/auth.json", r#"{"token": 1}"#);
    world.write("home/.codex/config.toml", "mine");

    world.dispatch(&["doctor"]).ok();

    assert_eq!(world.read("seen"), "auth.json\n");
    assert_eq!(world.read("home/.codex/auth.json"), "{\"token\": 2}\n");
    assert_eq!(world.read("home/.codex/config.toml"), "mine");
}
