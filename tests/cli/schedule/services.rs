use std::fs;

use super::{move_checkout, schedule};
use crate::support::{Text, World};

const RECORD: &str = "#!/bin/sh\necho \"$*\" >>\"$WORLD/asked\"\n";
const REFUSE: &str = "#!/bin/sh\necho 'no session' >&2\nexit 1\n";

fn files(world: &World, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(world.path(folder)).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Installs beside a file of the user's, and removes again. Gives our files' names and texts.
fn round_trip(world: &World, target: &str, program: &str, folder: &str) -> Vec<(String, String)> {
    move_checkout(world);
    world.write(&format!("{folder}/a-backup"), "theirs");
    world.write(program, REFUSE);
    schedule(world, target, &["--install"]).exits(69).stderr.has("no session");
    assert_eq!(files(world, folder), ["a-backup"]);

    world.write(program, RECORD);
    let printed = schedule(world, target, &[]).ok().stdout;
    schedule(world, target, &["--install"]).ok();
    let read = |name: String| (name.clone(), world.read(&format!("{folder}/{name}")));
    let ours: Vec<_> = files(world, folder).into_iter().skip(1).map(read).collect();
    for (name, text) in &ours {
        printed.has(&format!("{folder}/{name} <==\n{text}"));
    }

    world.dispatch(&["schedule", "--remove"]).ok();
    assert_eq!(files(world, folder), ["a-backup"]);
    ours
}

#[test]
fn systemd_gets_a_service_and_a_timer() {
    let world = World::usual();

    let ours = round_trip(&world, "systemd", "bin/systemctl", "home/.config/systemd/user");

    let [(_, service), (name, timer)] = &ours[..] else { panic!("{ours:?}") };
    service.has(r#"/50%% o'k \"$$HOME\" \\%% \\\\ <&>" once --quiet"#).has("Environment=DISPATCH_SCHEDULED=1\n");
    timer.has("OnCalendar=*:0/10");
    let asked = ["daemon-reload", &format!("enable --now {name}"), &format!("disable --now {name}"), "daemon-reload"];
    assert_eq!(world.read("asked"), asked.map(|words| format!("--user {words}\n")).concat());
}

#[test]
fn launchd_gets_an_agent() {
    let world = World::usual();

    let ours = round_trip(&world, "launchd", "bin/launchctl", "home/Library/LaunchAgents");

    let [(name, agent)] = &ours[..] else { panic!("{ours:?}") };
    agent.has(r#"/50% o'k "$HOME" \% \\ &lt;&amp;&gt;</string>"#).has("<integer>600</integer>");
    agent.has("<key>DISPATCH_SCHEDULED</key><string>1</string>");
    let asked = world.read("asked");
    let [_, load, unload] = asked.lines().collect::<Vec<_>>()[..] else { panic!("{asked}") };
    load.has("bootstrap gui/").has(name);
    unload.has("bootout gui/").has(name.trim_end_matches(".plist"));
}
