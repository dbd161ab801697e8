use std::fs;

use chrono::{TimeDelta, Utc};
use serde_json::json;

use super::{OUTAGE, alerts, entries, events, last_message, lines, reconfigure, scripted, state};
use crate::support::{Text, World};

/// So that whatever stands still from one tick to the next has done so for too long.
const IMPATIENT: &str = "[alerts]\nstall = '1ms'";

#[test]
fn work_that_stands_still_is_a_stall_with_one_alert_and_its_cause() {
    let world = scripted().config(IMPATIENT).build();
    world.write("ready", "echo 'the lab is busy'; exit 75");
    world.add("One");
    world.once().is("waiting");

    for _ in 0..2 {
        let tick = world.once().is("stalled");
        tick.reason().has("no progress").has("the lab is busy");
        tick.output.exits(69);
    }
    assert_eq!(events(&world), ["stalled"]);
    assert_eq!(lines(&world, "heartbeats").len(), 1);

    world.write("ready", "");
    world.once().is("blocked").reason().has("Which one?");
    world.once().is("idle");
    assert_eq!(events(&world), ["stalled", "recovered", "blocked"]);
}

#[test]
fn an_issue_that_cannot_even_be_claimed_is_a_stall_and_stopping_is_no_recovery() {
    let world = scripted().config(IMPATIENT).config("[agent]\ncommand = ['no-such-agent']").build();
    world.add("One");

    world.once().is("paused").reason().has("no-such-agent");
    world.once().is("stalled").reason().has("no-such-agent");
    world.dispatch(&["stop"]).ok();
    world.once().is("stopped");

    assert_eq!(events(&world), ["paused", "stalled"]);
}

#[test]
fn the_time_that_a_question_has_waited_does_not_count_toward_the_next_stall() {
    let world = scripted().config(IMPATIENT).build();
    world.add("One");
    world.once().is("blocked").reason().has("Which one?");
    reconfigure(&world, "\"bash\"", "\"no-such-agent\"");
    world.add("Two");

    world.once().is("paused").reason().has("no-such-agent");
    world.once().is("stalled");
}

#[test]
fn a_task_whose_journal_is_damaged_is_a_stall_and_holds_up_no_other() {
    let world = scripted().config(IMPATIENT).build();
    world.add("One");
    world.once().is("blocked").reason().has("Which one?");
    fs::write(state(&world, "issue/tasks/1/journal.jsonl"), "nonsense\n").unwrap();
    world.add("Two");

    world.once().is("blocked").reason().has("#2").has("Which one?");
    world.once().is("stalled").reason().has("#1").has("damaged");
}

#[test]
fn work_that_waits_for_a_person_is_no_stall_and_gets_a_reminder_that_names_it() {
    let world = scripted().config(IMPATIENT).config("alerts.reminder = '24h'\nqueue.question_limit = 1").build();
    world.add("Paint the shed");
    world.add("Two");
    world.once().is("blocked").reason().has("Which one?");
    world.once().is("throttled");
    assert_eq!(events(&world), ["blocked"]);

    reconfigure(&world, "24h", "1ms");
    world.once().is("throttled");

    assert_eq!(events(&world), ["blocked", "reminder"]);
    assert_eq!(alerts(&world)[1]["issue"], 1);
    last_message(&world).has("Paint the shed").has("for an answer").has("Which one?");
}

#[test]
fn approved_issues_that_are_skipped_say_why_and_get_a_reminder() {
    let world = scripted().config(IMPATIENT).config("[alerts]\nreminder = '1ms'").build();
    world.add_with("One", &["--label", "ready-for-human"]);
    world.add_with("Two", &["--body", "Blocked by #1"]);
    world.add_with("Three", &["--body", "Depends on #99"]);

    world.once().is("idle");
    let tick = world.once().is("idle");

    assert_eq!(events(&world), ["reminder"]);
    for text in [tick.reason(), &last_message(&world), &world.dispatch(&["status"]).ok().stdout] {
        text.has("labelled `ready-for-human`").has("blocked by #1").has("#99, which does not exist");
    }
}

/// Replaces the record of ticks with healthy scheduled ones, each so many minutes ago.
fn ticked(world: &World, minutes_ago: &[i64]) {
    let tick = |minutes: &i64| {
        let at = Utc::now() - TimeDelta::minutes(*minutes);
        format!("{}\n", json!({"v": 1, "at": at, "outcome": "idle", "reason": "nothing", "scheduled": true}))
    };
    fs::write(&entries(&state(world, "issue/ticks"))[0], minutes_ago.iter().map(tick).collect::<String>()).unwrap();
}

#[test]
fn status_exits_69_once_three_ticks_are_missed() {
    let world = World::usual();
    world.dispatch(&["status", "--exit-code"]).exits(69).stdout.has("no tick has run");
    world.once().is("idle");
    ticked(&world, &[55, 45, 35]);
    world.once().is("idle");
    world.dispatch(&["status", "--exit-code"]).exits(69).stdout.has("ticks have stopped: the last scheduled tick");
    world.dispatch(&["status"]).ok();
}

#[test]
fn a_good_tick_by_hand_does_not_hide_what_the_last_scheduled_one_saw() {
    let world = scripted().build();
    let scheduled = || {
        let mut command = world.dispatch_command(&["once", "--json"]);
        command.env("DISPATCH_SCHEDULED", "1");
        world.start(command).finish().tick()
    };
    world.add("One");
    world.write("ready", OUTAGE);
    scheduled().is("paused").reason().has("licence server");
    world.write("ready", "");
    world.once().is("blocked").reason().has("Which one?");

    world.dispatch(&["status", "--exit-code"]).exits(69).stdout.has("last scheduled tick").has("licence server");

    scheduled().is("idle");
    world.dispatch(&["status", "--exit-code"]).ok();
}

#[test]
fn a_stall_that_lasts_is_told_again_with_its_latest_cause() {
    let world = scripted().config(IMPATIENT).config("[alerts]\nreminder = '1ms'").build();
    world.write("ready", "echo 'the lab is busy'; exit 75");
    world.add("One");
    world.once().is("waiting");
    world.once().is("stalled");

    world.write("ready", "echo 'the lab has burnt down'; exit 75");
    world.once().is("stalled");

    last_message(&world).has("Still stalled").has("burnt down");
}

#[test]
fn ticks_that_are_all_killed_still_leave_a_record_and_a_stall() {
    let world = super::alerting().config(IMPATIENT).build();
    world.agent.on("premise", "hold call-$nth");
    world.add("One");

    for call in 1..=3 {
        world.once_until(&format!("call-{call}")).kill();
    }

    assert_eq!(events(&world), ["stalled"]);
    last_message(&world).has("an earlier tick was interrupted while #1 was in READY");
    world.release("call-4");
    world.dispatch(&["cancel", "1"]).ok();
}

#[test]
fn waking_from_sleep_raises_no_alert_but_as_long_awake_does() {
    let world = scripted().build();
    world.write("ready", "echo 'the lab is busy'; exit 75");
    world.add("One");
    world.once().is("waiting");
    // The clock cannot be moved, so the records are.
    let then = Utc::now() - TimeDelta::minutes(600);
    let journal = state(&world, "issue/tasks/1/journal.jsonl");
    let backdate = |line: &str| {
        let mut entry: serde_json::Value = serde_json::from_str(line).unwrap();
        entry["at"] = json!(then);
        format!("{entry}\n")
    };
    let earlier: String = fs::read_to_string(&journal).unwrap().lines().map(backdate).collect();
    let after_ticks = |minutes_ago: &[i64]| {
        fs::write(&journal, &earlier).unwrap();
        fs::write(state(&world, "issue/lane.json"), json!({"watch": {"movable_since": then}}).to_string()).unwrap();
        ticked(&world, minutes_ago);
    };
    world.write("ready", OUTAGE);

    after_ticks(&[600, 590, 580]);
    world.once().is("paused").reason().has("licence server");
    assert!(events(&world).is_empty());
    world.once().is("paused");
    assert_eq!(events(&world), ["paused"]);

    after_ticks(&Vec::from_iter((1..=60).rev().map(|tick| tick * 10)));
    world.once().is("stalled").reason().has("no progress for 10h");
}

#[test]
fn an_hourly_schedule_that_says_so_has_not_stopped_after_an_hour() {
    let world = World::usual();
    for (value, code) in [("1h", 0), ("1", 69)] {
        let mut command = world.dispatch_command(&["once"]);
        command.env("DISPATCH_SCHEDULED", value);
        world.start(command).finish().ok();
        ticked(&world, &[70]);
        world.dispatch(&["status", "--exit-code"]).exits(code);
    }
}
