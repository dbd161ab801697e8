//! What the loop itself costs. docs/scale.md has the method and the figures; `benches/run` runs it.

#[path = "../../tests/support/mod.rs"]
pub mod support;

mod measure;
mod worlds;

use std::process::Command;

use measure::{amount, in_turns, mebibytes, millis, ratio};
use support::World;
use support::github::GitHub;
use support::hosted::Hosted;

const SANDCASTLE: &str = r#"
import { run, claudeCode } from "@ai-hero/sandcastle";
import { noSandbox } from "@ai-hero/sandcastle/sandboxes/no-sandbox";
const branchStrategy = { type: "branch", branch: "agent/1-add-the-feature" };
const agent = claudeCode("fake", { captureSessions: false });
const result = await run({ agent, sandbox: noSandbox(), prompt: "Add the feature", branchStrategy });
console.log(`${result.commits.length} commit made`);
"#;

fn main() {
    let groups: [(&str, fn()); 7] = [
        ("task", task),
        ("runs", runs),
        ("tick", tick),
        ("history", history),
        ("size", size),
        ("growth", growth),
        ("flood", flood),
    ];
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("| What | Measured | At most | Reached |\n|---|---|---|---|");
    groups
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
        .for_each(|(_, run)| run());
}

fn once(world: &World) -> Command {
    world.dispatch_command(&["once"])
}

fn task() {
    let ours = || {
        let world = worlds::with_issue(worlds::builder());
        (once(&world), world, "ready: #1")
    };
    let peer = || {
        let world = World::builder().tool("node").build();
        let installed = std::env::var("SANDCASTLE").expect("run the benchmark with benches/run");
        std::os::unix::fs::symlink(installed + "/node_modules", world.path("node_modules")).unwrap();
        world.write("peer.mjs", SANDCASTLE);
        world.write("bin/claude", include_str!("claude.sh"));
        let mut command = world.command(world.path("bin/node"));
        command.arg(world.path("peer.mjs"));
        (command, world, "1 commit made")
    };
    let plain = || {
        let world = worlds::with_issue(worlds::builder());
        world.write("plain.sh", include_str!("plain.sh"));
        (world.command(world.path("plain.sh")), world, "")
    };
    let time = |(command, _world, prints): (Command, World, &str)| millis(command, prints);
    let memory = |(command, world, prints): (Command, World, &str)| mebibytes(&world, &command, prints);
    let [our_time, peer_time, plain_time] = in_turns(101, [&|| time(ours()), &|| time(peer()), &|| time(plain())]);
    ratio("A task / Sandcastle, time", [our_time, peer_time], "ms", 0.6);
    ratio("A task / Sandcastle, memory", in_turns(5, [&|| memory(ours()), &|| memory(peer())]), "MiB", 0.2);
    ratio("A task / the plain script", [our_time, plain_time], "ms", 2.0);
}

fn runs() {
    let world = worlds::with_pytest();
    let task = || {
        ["runs", "setups"].iter().for_each(|file| world.write(file, ""));
        world.add("Keep the sign of a refund");
        world.once().is("ready");
        ["runs", "setups"].map(|file| world.read(file).lines().count() as f64)
    };
    let first = task();
    let second = task();
    world.agent.on_call("review", 3, "blocker 'It needs a comment' shop.py 2");
    let with_fix = task();
    assert_eq!(world.agent.count("fix"), 1);

    amount("Whole-suite runs in a clean task", first[0], "", 2.0);
    amount("Whole-suite runs in a second task on that base", second[0], "", 1.0);
    amount("Whole-suite runs in a fix round", with_fix[0] - second[0], "", 1.0);
    amount("Setups in a clean task: on the base, for the builder, and on the head", first[1], "", 3.0);
    amount("Setups in a fix round", with_fix[1] - second[1], "", 1.0);
}

fn tick() {
    let idle = World::usual();
    let throttled = worlds::throttled(1);
    let git = || {
        let mut command = idle.command(idle.path("bin/git"));
        command.args(["rev-parse", "HEAD"]);
        millis(command, "")
    };
    let [idle, throttled, git] =
        in_turns(201, [&|| millis(once(&idle), "idle:"), &|| millis(once(&throttled), "throttled:"), &git]);
    ratio("An idle tick / `git rev-parse HEAD`", [idle, git], "ms", 10.0);
    ratio("A throttled tick / `git rev-parse HEAD`", [throttled, git], "ms", 10.0);

    let github = GitHub::green("");
    let requests = |outcome| {
        github.world.once().is(outcome);
        github.during(|| github.world.once().is(outcome)).len() as f64
    };
    amount("Requests of an idle tick on GitHub", requests("idle"), "", 1.0);
    github.approved("Add the feature");
    github.approved("Add another");
    github.world.once().is("ready");
    amount("Requests of a throttled tick on GitHub", requests("throttled"), "", 1.0);
}

fn history() {
    let many = worlds::with_history(10_000);
    let few = worlds::with_history(100);
    let commands: [(&[&str], &str); 3] = [(&["once"], "throttled:"), (&["status"], "One more"), (&["add", "New"], "")];
    for (arguments, prints) in commands {
        let time = |world: &World| millis(world.dispatch_command(arguments), prints);
        let times = in_turns(101, [&|| time(&many), &|| time(&few)]);
        ratio(&format!("`{}` after 10,000 / 100 finished tasks", arguments[0]), times, "ms", 1.2);
    }
}

fn size() {
    let long = worlds::throttled(1000);
    let short = worlds::throttled(100);
    for (command, prints) in [("once", "throttled:"), ("status", "Add the feature")] {
        let time = |world: &World| millis(world.dispatch_command(&[command]), prints);
        let times = in_turns(21, [&|| time(&long), &|| time(&short)]);
        ratio(&format!("`{command}` with 1,000 / 100 queued issues"), times, "ms", 10.0);
    }
    let time = |files| {
        let world = worlds::with_files(files);
        millis(once(&world), "ready: #1")
    };
    ratio("A task with 50,000 / 5,000 files", in_turns(3, [&|| time(50_000), &|| time(5000)]), "ms", 10.0);
}

fn growth() {
    let time = |pulls| {
        let world = worlds::with_moved_base(pulls);
        let elapsed = millis(once(&world), "idle:");
        assert_eq!(world.journal(pulls).iter().filter(|entry| entry["event"] == "base_checked").count(), 1);
        elapsed
    };
    ratio("A moved base under 50 / 5 open pull requests", in_turns(7, [&|| time(50), &|| time(5)]), "ms", 10.0);

    let many = worlds::with_load_error(100_000);
    let few = worlds::with_load_error(10_000);
    let time = |world: &World| millis(world.dispatch_command(&["evidence", "--json"]), "load-error");
    let times = in_turns(5, [&|| time(&many), &|| time(&few)]);
    ratio("`evidence` for a load error among 100,000 / 10,000 tests", times, "ms", 10.0);
}

fn flood() {
    const GIGABYTE: &str = "head -c 1000000000 <(yes 'One of the many lines of a program that has a lot to say.')";
    let check = format!("checks.loud = \"[ ! -e src/feature_1.sh ] || {GIGABYTE}\"");
    let agent =
        format!("agent.command = ['bash', '-c', \"[ $DISPATCH_ROLE != review ] || {GIGABYTE}; . $WORLD/agent.sh\"]");
    for (who, config) in [("a check", check), ("an agent", agent)] {
        let world = worlds::with_issue(worlds::builder().tool("yes").config(&config));
        amount(&format!("Memory when {who} prints 1 GB"), mebibytes(&world, &once(&world), "ready: #1"), "MiB", 30.0);
        let log = worlds::largest_file(&world.path("state")) as f64 / f64::from(1 << 20);
        amount(&format!("The largest log after {who} has"), log, "MiB", 16.0);
    }
}
