//! Token refreshes inside and outside bubblewrap. Scripts stand in for the agents, and save a login as Codex does.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Signal, kill_process};

use super::{sandboxed, shell};
use crate::support::{Text, World, wait_until};

const CLI: &str = r#"#!/usr/bin/env bash
export LOGIN=${CODEX_HOME:-$CLAUDE_CONFIG_DIR}/$(basename LOGIN_PATH)
case $1 in sandbox | --version) exit ;; login | auth) exec refresh doctor ;; esac
cat "$LOGIN" >>$WORLD/agent/logins
said=$(bash $WORLD/agent/run | tr -d '\n')
if [ "$1" = exec ]; then
  echo '{"type":"item.completed","item":{"type":"agent_message","text":"'"${said//\"/\\\"}"'"}}'
  echo '{"type":"turn.completed"}'
else
  echo '{"type":"result","subtype":"success","is_error":false,"structured_output":'"$said}"
fi
"#;

const REFRESH: &str = "#!/bin/sh\necho '{\"token\":\"'$1'\"}' >\"$LOGIN.new\" && mv \"$LOGIN.new\" \"$LOGIN\"\n";
const CODEX: (&str, &str) = ("codex", ".codex/auth.json");
const CLAUDE: (&str, &str) = ("claude", ".claude/.credentials.json");

fn token(name: &str) -> String {
    format!("{{\"token\":\"{name}\"}}\n")
}

/// Gives the path of the user's login too.
fn logged_in((kind, login): (&str, &str)) -> (World, String) {
    let config = format!(
        "agent = {{ kind = '{kind}', command = ['{kind}'] }}\nworkspace.writable = ['$WORLD/agent', '$WORLD/holds']\n\
         checks.no-login = 'test ! -e ~/{login} -a ! -e $WORLD/state/logins'"
    );
    let world = sandboxed(World::builder()).config(&config).build();
    world.write(&format!("bin/{kind}"), &CLI.replace("LOGIN_PATH", login));
    world.write("bin/refresh", REFRESH);
    world.write(&format!("home/{login}"), &token("first"));
    world.add("Add the feature");
    (world, format!("home/{login}"))
}

fn refresh_outside(world: &World, login: &str, name: &str) {
    shell(world, &format!("LOGIN=../{login} refresh {name}"));
}

#[track_caller]
fn assert_no_copy_is_left(world: &World) {
    assert_eq!(shell(world, "ls ../state/logins").stdout, "lock\n");
}

#[test]
fn a_refresh_on_either_side_reaches_the_other_during_the_call() {
    for agent in [CODEX, CLAUDE] {
        let (world, login) = logged_in(agent);
        let wait = "until grep -q outside $LOGIN || [ ! -e $WORLD/holds/call.reached ]; do sleep 0.02; done";
        world.agent.on("premise", &format!("refresh inside; hold call; {wait}; usual"));
        world.agent.on("review", "usual; refresh last");

        let tick = world.once_until("call");
        wait_until("the refresh is saved", || world.read(&login) == token("inside"));
        refresh_outside(&world, &login, "outside");
        world.release("call");

        assert_eq!(tick.finish().tick().is("ready")["round"], 0);
        assert_eq!(world.read("agent/logins"), ["first", "outside", "outside", "outside"].map(token).concat());
        assert_eq!(world.read(&login), token("last"));
        assert_eq!(world.path(&login).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_no_copy_is_left(&world);
    }
}

/// Kills the tick and the stage that runs the agent. The agent lives on, and refreshes once `call` is released.
fn killed() -> (World, String) {
    let (world, login) = logged_in(CODEX);
    world.agent.on_call("premise", 1, "hold call; refresh inside; hold refreshed");
    let tick = world.once_until("call");
    let last_child = |id: String| {
        let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap();
        children.split_whitespace().last().unwrap().to_owned()
    };
    let stage = last_child(tick.id().to_string());
    fs::read_to_string(format!("/proc/{stage}/cmdline")).unwrap().has("stage\0ready");
    tick.kill();
    kill_process(Pid::from_raw(stage.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    (world, login)
}

fn let_it_refresh(world: &World) {
    world.release("call");
    wait_until("the agent has refreshed", || world.exists("holds/refreshed.reached"));
}

#[test]
fn after_a_kill_a_tick_in_any_repository_saves_the_refresh() {
    let (world, login) = killed();
    world.git(&["clone", "--quiet", ".", "../other"]);
    world.git(&["-C", "../other", "remote", "remove", "origin"]);
    let other_tick = || world.dispatch(&["-C", "../other", "once", "--json"]).tick().is("idle");
    // This must leave the running agent its folder.
    other_tick();
    let_it_refresh(&world);
    assert_eq!(world.read(&login), token("first"));

    other_tick();

    assert_eq!(world.read(&login), token("inside"));
    world.once().is("ready");
    assert_eq!(world.read("agent/logins").matches("first").count(), 1);
    assert_no_copy_is_left(&world);
}

#[test]
fn a_copy_left_by_a_kill_undoes_neither_a_new_login_nor_a_logout() {
    for logs_out in [false, true] {
        let (world, login) = killed();
        let_it_refresh(&world);
        refresh_outside(&world, &login, "outside");
        if logs_out {
            fs::remove_file(world.path(&login)).unwrap();
        }

        world.once().is("ready");

        assert_eq!(fs::read_to_string(world.path(&login)).ok(), (!logs_out).then(|| token("outside")));
        world.read("agent/logins").lacks("inside");
        assert_no_copy_is_left(&world);
    }
}

#[test]
fn only_a_login_is_copied_out() {
    let (world, login) = logged_in(CLAUDE);
    world.write("home/other.json", &token("other"));
    world.agent.before_reading("cd $CLAUDE_CONFIG_DIR; ls -A >>$WORLD/agent/seen; echo {} >settings.json");
    world.agent.on("premise", "ln -sf ~/other.json $LOGIN; usual");
    world.agent.on("test", "echo 'not JSON' >$LOGIN; usual");
    world.agent.on("implement", r#"printf '{"token":"%2000000s"}' large >$LOGIN; usual"#);
    world.agent.on("review", "rm $LOGIN; mkfifo $LOGIN; usual");

    world.once().is("ready");

    assert_eq!(world.read("agent/logins"), token("first").repeat(4));
    assert_eq!(world.read(&login), token("first"));
    assert_eq!(shell(&world, "ls -A ~/.claude").stdout, ".credentials.json\n");
    world.read("agent/seen").lacks("settings.json");
    assert_no_copy_is_left(&world);
}

#[test]
fn a_refresh_during_doctor_is_saved_through_the_users_link() {
    for agent in [CODEX, CLAUDE] {
        let (world, login) = logged_in(agent);
        shell(&world, &format!("mv ../{login} ~/in-dotfiles; ln -s ~/in-dotfiles ../{login}"));

        world.dispatch(&["doctor"]).ok();

        assert!(world.path(&login).is_symlink());
        assert_eq!(world.read("home/in-dotfiles"), token("doctor"));
        assert_no_copy_is_left(&world);
    }
}
