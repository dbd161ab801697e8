//! Kills, signals, sleep, and whatever else a machine does to a tick.

mod crash;
mod leftovers;
mod machine;
mod processes;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind};

use crate::support::{Running, World, wait_until};

fn process_table(environment: UpdateKind) -> System {
    let mut system = System::new().unwrap();
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(environment);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    system
}

fn lives(process: &Process) -> bool {
    !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
}

fn is_alive(id: u32) -> bool {
    let mut system = System::new().unwrap();
    let id = Pid::from_u32(id);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, ProcessRefreshKind::nothing());
    system.process(id).is_some_and(lives)
}

/// The names of the living processes that have this world's home folder.
fn processes_in(world: &World) -> Vec<String> {
    let system = process_table(UpdateKind::Always);
    let home = format!("HOME={}", world.path("home").display());
    let found = system.processes().values().filter(|process| process.environ().iter().any(|entry| *entry == *home));
    found.filter(|process| lives(process)).map(|process| process.name().display().to_string()).collect()
}

/// Signals a tick that the test started, and then the chosen ones among its descendants. Gives their ids.
fn signal_family(tick: u32, signal: Signal, chosen: impl Fn(&Process) -> bool) -> Vec<u32> {
    let system = process_table(UpdateKind::Never);
    let mut parents = vec![system.process(Pid::from_u32(tick)).unwrap()];
    let mut signalled = Vec::new();
    while let Some(process) = parents.pop() {
        if signalled.is_empty() || chosen(process) {
            process.kill_with(signal);
            signalled.push(process.pid().as_u32());
        }
        parents.extend(system.processes().values().filter(|child| child.parent() == Some(process.pid())));
    }
    signalled
}

fn is_dispatch(process: &Process) -> bool {
    process.name() == "dispatch"
}

/// SIGKILL to the tick and to the chosen ones among its descendants.
fn kill_family(tick: u32, chosen: impl Fn(&Process) -> bool) {
    let killed = signal_family(tick, Signal::Kill, chosen);
    wait_until("the killed processes have ended", || !killed.iter().copied().any(is_alive));
}

/// As a power cut does.
fn kill_all(tick: Running) {
    kill_family(tick.id(), |_| true);
}

fn read_id(world: &World, path: &str) -> u32 {
    world.read(path).trim().parse().unwrap()
}

/// A file of the only task that this lane has open.
fn task_file(world: &World, lane: &str, name: &str) -> Option<std::path::PathBuf> {
    let only_entry = |folder| Some(std::fs::read_dir(folder).ok()?.next()?.ok()?.path());
    Some(only_entry(only_entry(world.path("state"))?.join(lane).join("tasks"))?.join(name))
}

/// Moves the open task's journal into the past, but for the claim, whose time names the task's ref.
fn let_time_pass(world: &World, time: TimeDelta) {
    let journal = task_file(world, "issue", "journal.jsonl").unwrap();
    let text = std::fs::read_to_string(&journal).unwrap();
    let (claim, rest) = text.split_once('\n').unwrap();
    let earlier = |line| {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        entry["at"] = json!(entry["at"].as_str().unwrap().parse::<DateTime<Utc>>().unwrap() - time);
        format!("{entry}\n")
    };
    std::fs::write(&journal, format!("{claim}\n{}", rest.lines().map(earlier).collect::<String>())).unwrap();
}

/// With the scripted agent behind a program that answers as Claude Code does, and then runs `afterwards`.
fn claude_world(builder: crate::support::Builder, afterwards: &str) -> World {
    let world = builder.config("[agent]\nkind = 'claude'\ncommand = ['claude']").build();
    let result = r#"{\"type\":\"result\",\"subtype\":\"success\",\"is_error\":false,\"structured_output\":$said}"#;
    let script =
        format!("#!/usr/bin/env bash\nsaid=$(bash $WORLD/agent/run | tr -d '\\n')\necho \"{result}\"\n{afterwards}\n");
    world.write("bin/claude", &script);
    world
}
