//! dispatch does not go silent, and does not misread clocks, prose or names.

use std::fs;
use std::path::PathBuf;

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::{Text, World};

const ASK: &str = "echo 'Which one?'; exit 20";

/// The receiver refuses the alerts of each issue N for which the file `refuse-N` exists.
fn alerting() -> World {
    let config = r#"
        queue.question_limit = 9
        [alerts]
        command = 'echo "$DISPATCH_ISSUE" >>"$WORLD/tried"; [ ! -e "$WORLD/refuse-$DISPATCH_ISSUE" ] && echo "$DISPATCH_EVENT $DISPATCH_ISSUE" >>"$WORLD/alerts"'
        heartbeat = 'echo >>"$WORLD/heartbeats"'"#;
    World::builder().config(config).stage("ready", ASK).build()
}

fn lines(world: &World, path: &str) -> Vec<String> {
    if world.exists(path) { world.read(path).lines().map(String::from).collect() } else { Vec::new() }
}

fn lane(world: &World, path: &str) -> PathBuf {
    let mut lanes = fs::read_dir(world.path("state")).unwrap().map(|entry| entry.unwrap().path().join("issue"));
    lanes.find(|lane| lane.exists()).unwrap().join(path)
}

/// Makes a file of JSON Lines look as if it was written while the clock was a year ahead.
fn write_a_year_ahead(from: PathBuf, to: PathBuf) {
    let shift = |line: &str| {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        entry["at"] = json!(Utc::now() + TimeDelta::days(365));
        format!("{entry}\n")
    };
    let text: String = fs::read_to_string(&from).unwrap().lines().map(shift).collect();
    fs::remove_file(from).unwrap();
    fs::write(to, text).unwrap();
}

#[test]
fn a_refused_alert_holds_back_no_other_and_is_dropped_in_the_end() {
    let world = alerting();
    world.write("refuse-1", "");
    world.add("One");
    world.once().is("blocked").because("Which one?").output.stderr.has("`alerts.command` exited 1");
    assert_eq!(lines(&world, "heartbeats").len(), 0);

    world.add("Two");
    world.once().is("blocked").because("Which one?");
    assert_eq!(lines(&world, "alerts"), ["blocked 2"]);
    world.dispatch(&["status", "--exit-code"]).exits(69).stdout.has("fails for this alert");

    for _ in 0..11 {
        world.once().is("idle");
    }
    assert_eq!(lines(&world, "tried").iter().filter(|issue| *issue == "1").count(), 11);
    assert_eq!(lines(&world, "heartbeats").len(), 12);
    world.dispatch(&["status", "--exit-code"]).ok();
}

#[test]
fn while_the_receiver_is_down_the_heartbeat_stops_and_no_alert_is_lost() {
    let world = alerting();
    for issue in ["1", "2"] {
        world.write(&format!("refuse-{issue}"), "");
        world.add("An issue");
    }
    for _ in 0..12 {
        world.once();
    }
    assert_eq!(lines(&world, "heartbeats").len(), 0);

    for issue in ["1", "2"] {
        fs::remove_file(world.path(&format!("refuse-{issue}"))).unwrap();
    }
    world.once().is("idle");
    assert_eq!(lines(&world, "alerts"), ["blocked 1", "blocked 2"]);
    assert_eq!(lines(&world, "heartbeats").len(), 1);
}

#[test]
fn a_pause_from_a_clock_that_was_ahead_ends() {
    for (field, days) in [("pause", 365), ("red_base", 365), ("pause", 2)] {
        let world = alerting();
        world.once().is("idle");
        let then = Utc::now() + TimeDelta::days(days);
        let pause = json!({"reason": "an outage", "since": then, "until": then + TimeDelta::hours(1), "count": 4});
        let value = if field == "pause" { pause } else { json!([world.git(&["rev-parse", "main"]), pause]) };
        fs::write(lane(&world, "lane.json"), json!({field: value}).to_string()).unwrap();
        world.add("One");

        world.once();
        world.once();

        assert_eq!(world.status()["state"], "blocked", "{field}, {days} days ahead");
    }
}

#[test]
fn ticks_from_a_clock_that_was_ahead_do_not_hide_that_ticks_have_stopped() {
    let world = alerting();
    world.once().is("idle");
    let today = fs::read_dir(lane(&world, "ticks")).unwrap().next().unwrap().unwrap().path();
    let past = Utc::now() - TimeDelta::days(1);
    let future = Utc::now() + TimeDelta::days(365);
    write_a_year_ahead(today, lane(&world, &format!("ticks/{}.jsonl", future.date_naive())));
    let tick = json!({"v": 1, "at": past, "outcome": "idle", "reason": "nothing to do"});
    fs::write(lane(&world, &format!("ticks/{}.jsonl", past.date_naive())), format!("{tick}\n")).unwrap();

    world.dispatch(&["status", "--exit-code"]).exits(69).stdout.has("ticks have stopped");
    world.once().is("idle");
    world.dispatch(&["status", "--exit-code"]).ok();
}

#[test]
fn a_task_from_a_clock_that_was_ahead_still_stalls_and_gets_reminders() {
    let waiting = World::builder().config("alerts.stall = '1ms'").stage("ready", "echo 'Not yet'; exit 75").build();
    let blocked = alerting();
    for world in [&waiting, &blocked] {
        world.add("One");
        world.once();
        let journal = lane(world, "tasks/1/journal.jsonl");
        write_a_year_ahead(journal.clone(), journal);
        world.once();
    }

    waiting.once().is("stalled");
    assert!(lines(&blocked, "alerts").contains(&"reminder 1".into()));
}

#[test]
fn a_quoted_question_and_a_tokenizers_name_do_not_block_a_task() {
    let world = World::builder().env("TOKENIZER_NAME", "bert-base-uncased").build();
    world.agent.on(
        "implement",
        r#"write_code; echo '# for bert-base-uncased' >>src/feature_1.sh
           echo 'The quiz now returns {"question": "What is 2+2?"} as the issue asks.'"#,
    );
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 0);
}

#[test]
fn output_is_masked_before_it_is_cut() {
    // Each padding puts the place where a line is cut inside the secret.
    let print = |padding: usize| format!("printf \"%0{padding}d%s\\n\" 0 \"$API_TOKEN\" >&2; exit 1");
    let config = format!("workspace.env = ['API_TOKEN']\nchecks.test = '{0}'\nalerts.command = '{0}'", print(285));
    let world = World::builder().env("API_TOKEN", "dummy-first-half-and-second-half").config(&config).build();

    let output = world.dispatch(&["doctor"]);

    assert_eq!(output.stdout.lacks("dummy-first").matches("0[masked]").count(), 2, "{output}");
}

#[test]
fn retries_on_a_red_base_keep_only_the_latest_logs() {
    let world = World::builder().config("checks.test = 'echo the base is broken; exit 1'").build();
    world.add("One");
    let logs_after_a_try = || {
        world.dispatch(&["resume"]);
        world.once().is("paused").reason().has("the base is broken");
        let logs = fs::read_dir(lane(&world, "tasks/1/logs")).unwrap().map(|entry| entry.unwrap().path());
        logs.map(|path| fs::read_to_string(path).unwrap()).collect::<Vec<_>>()
    };

    let first = logs_after_a_try();
    logs_after_a_try();
    let third = logs_after_a_try();

    assert_eq!(third.len(), first.len());
    assert!(third.contains(&"the base is broken\n".into()));
}
