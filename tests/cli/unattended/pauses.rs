use chrono::{TimeDelta, Utc};
use serde_json::json;

use super::{OUTAGE, alerting, events, last_message, lines, scripted, sit_out_the_pause, with_claude};
use crate::support::{Text, World};

/// Runs the tries that break, and gives the outcome of the third.
fn break_three_times(world: &World, cause: &str) -> crate::support::Tick {
    for _ in 0..2 {
        world.once().is("paused").reason().has(cause).has("cannot continue");
    }
    world.once()
}

#[test]
fn the_same_unknown_failure_on_a_second_task_pauses_and_blocks_no_more_issues() {
    let world = scripted().config("[queue]\nreview_limit = 3").build();
    world.write("ready", "echo \"libfoo is missing (process $$)\" >&2; exit 1");
    for title in ["One", "Two", "Three"] {
        world.add(title);
    }
    for _ in 0..2 {
        world.once().is("paused").reason().has("libfoo").has("#1 and #2 failed the same way").has("cancel 2");
        sit_out_the_pause(&world);
    }
    world.once().is("blocked").reason().has("libfoo");

    for _ in 0..2 {
        let tick = world.once().is("paused");
        tick.reason().has("libfoo").has("#1 broke the same way").has("cancel 2");
        assert_eq!(tick["issue"], 2);
        sit_out_the_pause(&world);
    }

    world.write("ready", "");
    let tick = world.once().is("blocked");
    assert_eq!((&tick["issue"], tick.text("question"), &tick["round"]), (&json!(2), "Which one?", &json!(0)));
}

#[test]
fn tasks_that_break_in_different_ways_each_block() {
    let world = scripted().build();
    for (title, failure) in [("One", "libfoo is missing"), ("Two", "the issue is too long")] {
        world.add(title);
        world.write("ready", &format!("echo '{failure}' >&2; exit 1"));
        break_three_times(&world, failure).is("blocked").text("question").has(failure);
    }
}

#[test]
fn gaps_grow_to_an_hour_under_one_alert_and_start_afresh_after_a_recovery() {
    let world = scripted().build();
    world.write("ready", OUTAGE);
    world.add("One");
    let pauses_for = |minutes| {
        let before = Utc::now();
        let tick = world.once().is("paused");
        let after = Utc::now();
        tick.reason().has("licence server");
        let began = sit_out_the_pause(&world) - TimeDelta::minutes(minutes);
        assert!((before..after).contains(&began), "the pause does not last {minutes} minutes");
    };

    [0, 15, 30, 60, 60].into_iter().for_each(pauses_for);
    assert_eq!(events(&world), ["paused"]);

    world.write("ready", "");
    world.once().is("blocked").reason().has("Which one?");
    world.write("ready", OUTAGE);
    world.add("Two");
    pauses_for(0);
    assert_eq!(events(&world), ["paused", "recovered", "blocked", "paused"]);
}

#[test]
fn a_usage_limit_pauses_until_its_reset_time_and_then_ends_by_itself() {
    let world = with_claude(alerting());
    let reset = Utc::now() + TimeDelta::hours(5);
    let limit =
        json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": reset.timestamp()}});
    let result =
        json!({"type": "result", "is_error": true, "api_error_status": 429, "result": "You've hit your limit"});
    world.write("limit", &format!("{limit}\n{result}\n"));
    world.add("One");
    let until = reset.format("until %Y-%m-%d %H:%M UTC").to_string();

    world.once().is("paused").reason().has("usage limit").has(&until);
    last_message(&world).has("usage limit").has(&until);
    std::fs::remove_file(world.path("limit")).unwrap();
    world.once().is("paused").reason().has(&until);
    assert_eq!(lines(&world, "arguments").len(), 1);

    assert_eq!(sit_out_the_pause(&world).timestamp(), reset.timestamp());
    assert_eq!(world.once().is("ready")["round"], 0);
    assert_eq!(events(&world), ["paused", "recovered", "ready"]);
}

#[test]
fn a_tick_that_ends_well_leaves_the_pause_that_another_has_just_begun() {
    let world = scripted().config("[queue]\nparallel = 2\nreview_limit = 2").build();
    world.write("ready", &format!("if [ \"$DISPATCH_ISSUE\" = 1 ]; then hold first; else {OUTAGE}; fi"));
    world.add("One");
    world.add("Two");
    let first = world.once_until("first");
    world.once().is("paused").reason().has("licence server");
    world.once().is("paused").reason().has("paused until");

    world.release("first");
    first.finish().tick().is("blocked").reason().has("Which one?");

    assert_eq!(events(&world), ["paused", "blocked"]);
    let tick = world.once().is("paused");
    tick.reason().has("licence server");
    assert!(tick.tasks().is_empty(), "a task ran during the pause");
}
