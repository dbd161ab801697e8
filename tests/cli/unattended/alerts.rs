use std::fs;

use serde_json::json;

use super::{OUTAGE, alerting, alerts, events, last_message, lines, reconfigure, scripted, state};
use crate::support::Text;

#[test]
fn ready_raises_one_alert_however_many_ticks_see_it_and_another_when_the_work_returns() {
    let world = alerting().build();
    world.add("Add the feature");

    world.once().is("ready");
    world.once().is("idle");

    let [mut alert] = alerts(&world).try_into().unwrap();
    alert["at"].take().as_str().unwrap().parse::<chrono::DateTime<chrono::Utc>>().unwrap();
    let message = "repo: #1 \"Add the feature\" is ready for review in PR 1 (branch `agent/1-add-the-feature`)";
    let wanted = json!({"event": "ready", "message": message, "issue": 1, "url": null, "at": null,
        "repository": "repo", "lane": "issue"});
    assert_eq!(alert, wanted);

    world.dispatch(&["answer", "1", "Once more."]).ok();
    world.once().is("ready");
    assert_eq!(events(&world), ["ready", "ready"]);
}

#[test]
fn the_command_gets_the_event_in_variables_where_a_title_stays_text() {
    let command =
        r#"printf "%s\n" "$DISPATCH_EVENT $DISPATCH_ISSUE $DISPATCH_LANE" "$DISPATCH_MESSAGE" >"$WORLD/told""#;
    let world = scripted().config(&format!("[alerts]\ncommand = '{command}'")).build();
    let title = "$(touch made) `touch made` '; touch made";
    world.add(title);

    world.once().is("blocked").reason().has("Which one?");

    assert_eq!(lines(&world, "told"), ["blocked 1 issue", &format!("repo: #1 \"{title}\" has a question: Which one?")]);
    assert!(!world.exists("repo/made"));
}

#[test]
fn alerts_that_fail_are_tried_again_in_order_and_status_says_so_meanwhile() {
    let world = scripted().build();
    world.write("deaf", "");
    world.write("ready", OUTAGE);
    world.add("One");
    world.once().is("paused").reason().has("licence server");
    world.write("ready", "");

    let tick = world.once().is("blocked");
    tick.reason().has("Which one?");
    tick.output.ok().stderr.has("`alerts.command` exited 1");
    world.dispatch(&["status", "--exit-code"]).exits(69).stdout.has("alerts reach nobody");

    fs::remove_file(world.path("deaf")).unwrap();
    for _ in 0..2 {
        world.once().is("idle");
        assert_eq!(events(&world), ["paused", "recovered", "blocked"]);
    }
    world.dispatch(&["status", "--exit-code"]).ok();
}

#[test]
fn an_alert_that_a_kill_cuts_short_is_sent_by_the_next_tick() {
    let command = r#"[ -e "$WORLD/back" ] || { hold alert; exit 1; }; cat >>"$WORLD/alerts""#;
    let world = scripted().config(&format!("[alerts]\ncommand = '{command}'")).build();
    world.add("One");

    world.once_until("alert").kill();
    world.write("back", "");
    world.once().is("idle");

    assert_eq!(events(&world), ["blocked"]);
}

#[test]
fn a_configuration_that_stops_parsing_raises_one_alert_by_the_last_good_one() {
    let world = scripted().build();
    world.add("One");
    world.once().is("blocked").reason().has("Which one?");

    reconfigure(&world, "[checks]", "[checks");
    world.dispatch(&["once"]).exits(78);
    world.write("repo/README.md", "Work goes on.");
    world.commit("Change something else");
    world.dispatch(&["once"]).exits(78);
    assert_eq!(events(&world), ["blocked", "paused"]);
    last_message(&world).has("config.toml");
    assert_eq!(lines(&world, "heartbeats").len(), 1);

    reconfigure(&world, "[checks", "[checks]");
    world.once().is("idle");
    assert_eq!(events(&world), ["blocked", "paused", "recovered"]);
}

#[test]
fn a_lane_whose_own_record_cannot_be_read_still_raises_an_alert() {
    let world = scripted().build();
    world.once().is("idle");

    let _ = fs::remove_file(state(&world, "issue/lane.json"));
    fs::create_dir(state(&world, "issue/lane.json")).unwrap();
    world.dispatch(&["once"]).exits(69);

    assert_eq!(events(&world), ["paused"]);
    last_message(&world).has("lane.json");
    assert_eq!(lines(&world, "heartbeats").len(), 1);
}

#[test]
fn the_heartbeat_follows_every_healthy_tick_and_no_other() {
    let world = scripted().build();
    let beats_after = |outcome| {
        world.once().is(outcome);
        lines(&world, "heartbeats").len()
    };
    assert_eq!(beats_after("idle"), 1);
    world.add("One");
    world.write("ready", OUTAGE);
    assert_eq!(beats_after("paused"), 1);
    world.write("ready", "");
    assert_eq!(beats_after("blocked"), 2);
    assert_eq!(lines(&world, "heartbeats"), ["issue", "issue"]);

    reconfigure(&world, "echo ", "exit 7; echo ");
    world.once().is("idle").output.ok().stderr.has("`alerts.heartbeat` exited 7");
}

#[test]
fn quiet_prints_each_thing_that_needs_a_person_once_and_nothing_else() {
    let world = scripted().build();
    let quiet = |code| {
        let output = world.dispatch(&["once", "--quiet"]).exits(code);
        output.stdout + &output.stderr
    };
    assert_eq!(quiet(0), "");
    world.add("One");
    world.write("ready", OUTAGE);
    quiet(69).has("licence server");
    assert_eq!(quiet(69), "");

    world.write("ready", "exit 75");
    world.dispatch(&["resume"]).ok();
    assert_eq!(quiet(0), "");
    world.write("ready", "");
    quiet(0).has("Which one?").has("dispatch answer 1");
    assert_eq!(quiet(0), "");
}
