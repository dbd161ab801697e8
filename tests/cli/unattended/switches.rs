//! `stop`, `resume` and `watch`.

use rustix::process::{Pid, Signal, kill_process};

use super::{alerting, events, lines, reconfigure, scripted};
use crate::support::{Output, Running, Text, World, wait_until};

#[test]
fn stop_halts_a_running_task_before_its_next_call_and_resume_carries_it_on() {
    let world = alerting().build();
    world.agent.on("implement", "hold building; usual");
    world.add("One");
    let running = world.once_until("building");

    world.dispatch(&["stop"]).ok().stdout.has("dispatch resume");
    world.release("building");

    running.finish().tick().is("stopped");
    world.dispatch(&["once", "--exit-code"]).exits(3).stdout.has("stopped").has("dispatch resume");
    world.dispatch(&["status", "--exit-code"]).exits(69).stdout.has("dispatch stop");
    assert_eq!(world.agent.roles(), ["premise", "test", "implement"]);

    world.dispatch(&["resume"]).ok().stdout.has("resumed");
    assert_eq!(world.once().is("ready")["round"], 0);
    assert_eq!(world.agent.roles(), ["premise", "test", "implement", "review"]);
    assert_eq!(events(&world), ["ready"]);
}

#[test]
fn a_stopped_lane_claims_nothing_and_reminds_that_it_is_stopped() {
    let world = scripted().config("[alerts]\nstall = '1ms'\nreminder = '1ms'").build();
    world.add("One");
    world.dispatch(&["stop"]).ok();

    for _ in 0..2 {
        assert!(world.once().is("stopped").tasks().is_empty());
    }

    assert_eq!(events(&world), ["reminder"]);
    super::last_message(&world).has("dispatch resume");
}

#[test]
fn stop_works_under_a_configuration_that_does_not_parse() {
    let world = scripted().build();
    world.add("One");
    reconfigure(&world, "[checks]", "[checks");

    world.dispatch(&["stop"]).ok();

    reconfigure(&world, "[checks", "[checks]");
    world.once().is("stopped");
}

#[test]
fn stopping_the_land_lane_names_its_own_way_back_and_leaves_the_issue_lane_running() {
    let world = World::usual();
    world.dispatch(&["--lane", "land", "stop"]).ok().stdout.has("dispatch --lane land resume");
    world.once().is("idle");
}

fn interrupt(running: Running) -> Output {
    kill_process(Pid::from_raw(running.id() as i32).unwrap(), Signal::INT).unwrap();
    running.finish().exits(130)
}

#[test]
fn watch_goes_from_one_task_straight_to_the_next_and_ends_on_ctrl_c() {
    let world = scripted().build();
    world.add("One");
    world.add("Two");

    let watching = world.spawn(&["watch", "--every", "1h"]);
    wait_until("the third tick ends", || lines(&world, "heartbeats").len() == 3);

    interrupt(watching).stdout.has("#1 has a question").has("#2 has a question");
    assert_eq!(events(&world), ["blocked", "blocked"]);
}

#[test]
fn watch_outlives_a_broken_configuration_and_takes_what_is_filed_later() {
    let world = scripted().build();
    let watching = world.spawn(&["watch", "--every", "300ms", "--quiet"]);
    wait_until("a tick ends", || world.exists("heartbeats"));

    reconfigure(&world, "[checks]", "[checks");
    wait_until("the pause is told", || world.exists("alerts"));
    reconfigure(&world, "[checks", "[checks]");
    world.add("One");
    wait_until("the question is told", || world.read("alerts").contains("Which one?"));
    let beats = lines(&world, "heartbeats").len();
    wait_until("that tick has ended", || lines(&world, "heartbeats").len() > beats + 1);

    interrupt(watching).stdout.has("Which one?").lacks("idle");
    assert_eq!(events(&world), ["paused", "recovered", "blocked"]);
}

#[test]
fn watch_refuses_a_senseless_gap_and_a_wrong_configuration_at_the_start() {
    let world = World::builder().config("[queue]\nreview_limit = 0").build();
    for gap in ["0s", "10", "soon", "5M"] {
        world.dispatch(&["watch", "--every", gap]).exits(2).stderr.has("such as 30s");
    }
    world.dispatch(&["watch"]).exits(78);
}
