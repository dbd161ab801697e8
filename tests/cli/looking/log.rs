use serde_json::json;

use super::in_order;
use crate::support::{Text, World, wait_until};

#[test]
fn the_timeline_leads_to_each_prompt_answer_and_output_even_after_the_merge() {
    let world = World::usual();
    world.agent.on("implement", "write_wrong_code");
    world.add("Add the feature");
    let tick = world.once().is("ready");
    world.git(&["merge", "--quiet", tick.text("branch")]);
    world.once().is("idle");

    let log = world.dispatch(&["log", "1"]).ok().stdout;

    let story = ["#1 Add the feature", "READY", "BUILD", "VERIFY", "downgraded", "BUILD, round 1", "HANDOFF", "merged"];
    in_order(&log, &[&story[..], &["1 fix round, 6 model calls"]].concat());
    let files = |what: &str| -> Vec<String> {
        let names = log.lines().filter_map(|line| line.trim().strip_prefix(what));
        names.map(|name| world.dispatch(&["log", "1", name]).ok().stdout).collect()
    };
    let sent: Vec<String> = world.agent.calls().iter().map(|call| format!("{}\n", call.prompt.trim_end())).collect();
    assert_eq!(files("prompt "), sent);
    files("answer ")[0].has("Add the function beside greet.");
    files("output ").concat().has("FAILED tests/feature_1_test.sh").has("ok tests/feature_1_test.sh");
    world.dispatch(&["log", "1", "../journal.jsonl"]).exits(2).stderr.has("no file");
}

#[test]
fn the_timeline_names_the_log_of_every_run_once() {
    let world = World::usual();
    world.add("Add the feature");
    world.once().is("ready");
    world.write("repo/notes.txt", "More\n");
    world.commit("Move on");
    world.once();

    let log = world.dispatch(&["log", "1"]).ok().stdout;

    let mut named = Vec::from_iter(log.lines().filter_map(|line| line.trim().strip_prefix("output ")));
    named.sort();
    let kept = std::fs::read_dir(log.lines().last().unwrap()).unwrap();
    let mut kept = Vec::from_iter(kept.map(|file| file.unwrap().file_name().into_string().unwrap()));
    kept.retain(|name| name.ends_with(".log"));
    kept.sort();
    assert_eq!(named, kept);
    in_order(&log, &["READY", "check-test.log", "HANDOFF", "other runs", "merged-test.log", "the checks pass"]);
}

#[test]
fn the_log_of_a_killed_check_is_named_in_its_own_stage() {
    let holds_once = "checks.slow = 'test ! -e src/feature_1.sh || test -e $WORLD/holds/slow.reached || hold slow'";
    let world = World::builder().config(holds_once).build();
    world.add("Add the feature");
    world.once_until("slow").kill();
    let log = || world.dispatch(&["log", "1"]).ok().stdout;
    in_order(&log(), &["VERIFY", "other runs", "check-slow.log"]);

    world.once().is("ready");

    in_order(&log(), &["VERIFY", "other runs", "check-slow.log", "VERIFY", "HANDOFF"]);
}

#[test]
fn following_prints_each_event_once_as_it_happens_and_ends_with_the_task() {
    let world = World::builder().config("[agents.spare]\nenv = ['SPARE_TOKEN=t0ken-of-the-spare-4gent']").build();
    let runs = |command: &str| {
        let call = json!({"type": "tool_use", "name": "Bash", "input": {"command": command}});
        format!("echo '{}'", json!({"type": "assistant", "message": {"content": [call]}}))
    };
    let early = [runs("ls"), runs("login t0ken-of-the-spare-4gent")].join("; ");
    world.agent.on("implement", &format!("{early}; hold build; {}; usual", runs("make")));
    world.add("Add the feature");
    let tick = world.once_until("build");
    let follow = |name: &str, options: &[&str]| {
        let mut command = world.command(world.path("bin/bash"));
        command.args(["-c", r#"exec "$@" >"../$0""#, name, env!("CARGO_BIN_EXE_dispatch"), "log", "1", "--follow"]);
        command.args(options);
        let running = world.start(command);
        wait_until("the past is printed", || world.exists(name) && world.read(name).contains("implement"));
        running
    };
    let followers = [follow("timeline", &[]), follow("journal", &["--json"])];
    wait_until("the tool calls are printed", || world.read("timeline").contains("Bash: login"));
    world.read("timeline").lacks("VERIFY");
    world.dispatch(&["status"]).ok().stdout.has("latest: Bash: login").lacks("t0ken");

    world.release("build");
    tick.finish().tick().is("ready");
    followers.into_iter().for_each(|follower| drop(follower.finish().ok()));

    let timeline = world.read("timeline");
    let during_the_call = ["`implement`", "Bash: ls", "Bash: login", "Bash: make", "`implement` answered"];
    in_order(&timeline, &[&during_the_call[..], &["VERIFY", "HANDOFF", "ready: "]].concat());
    assert_eq!(timeline.lacks("t0ken").matches("Bash: ").count(), 3);
    assert_eq!(timeline.matches("started from").count(), 1);
    let followed = world.read("journal");
    let whole = world.dispatch(&["log", "1", "--json"]).ok().stdout;
    assert!(whole.starts_with(followed.has("handoff")), "{followed}");
}
