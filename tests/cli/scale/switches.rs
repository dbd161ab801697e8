//! The stop switch, pauses, the ledger and alerts hold for all runners at once.

use super::{references, sharing};
use crate::support::Text;
use crate::support::hosted::runners::Runner;
use crate::support::hosted::{Hosted, PullState};

const ALERTS: &str = "alerts.command = 'echo $DISPATCH_EVENT >>$WORLD/alerts'\n";

#[test]
#[ignore = "slow"]
fn a_person_stops_resumes_and_cancels_from_their_own_machine() {
    let github = sharing("");
    github.world.agent.on("test", "hold test; usual").on("review", "hold review; usual");
    let runner = Runner::new(&github, "runner");
    let person = Runner::new(&github, "person");

    let tick = runner.once_until("test");
    person.dispatch(&["stop"]).ok();
    github.world.release("test");
    tick.finish().tick().is("stopped");
    Runner::new(&github, "other").once().is("stopped");
    assert_eq!(github.world.agent.roles(), ["premise", "test"]);

    person.dispatch(&["resume"]).ok().stdout.has("Resumed");
    let tick = runner.once_until("review");
    person.dispatch(&["cancel", "1"]).ok().stdout.has("is running");
    github.world.release("review");
    assert_eq!(tick.finish().tick()["state"], "cancelled");
    assert!(github.pulls().is_empty());
}

#[test]
#[ignore = "slow"]
fn the_days_budget_and_its_pause_are_shared_and_alert_once() {
    let github = sharing(&format!("{ALERTS}limits.day_calls = 6\nqueue.review_limit = 2"));
    github.approved("Add another");

    Runner::new(&github, "first").once().is("ready");
    Runner::new(&github, "second").once().is("paused").reason().has("6 model calls");
    Runner::new(&github, "third").once().is("paused");

    assert_eq!(github.world.agent.calls().len(), 6);
    assert_eq!(github.world.read("alerts"), "ready\npaused\n");
}

#[test]
#[ignore = "slow"]
fn an_unreachable_remote_pauses_and_a_stop_made_meanwhile_is_passed_on() {
    let github = sharing(ALERTS);
    let runner = Runner::new(&github, "runner");
    let other = Runner::new(&github, "other");
    let before = references(&github);
    let origin = github.world.path("origin.git");
    runner.set_origin(github.world.path("gone.git").to_str().unwrap());

    for _ in 0..2 {
        runner.dispatch(&["once", "--json"]).exits(69).tick().is("paused").reason().has("git cannot fetch");
    }
    runner.dispatch(&["status"]).stderr.has("cannot read the other runners' state");
    runner.dispatch(&["stop"]).exits(69).stderr.has("stopped on this machine");
    assert_eq!((references(&github), github.world.agent.calls().len()), (before, 0));
    assert!(github.issue(1).comments.is_empty());

    runner.set_origin(origin.to_str().unwrap());
    runner.once().is("stopped");
    other.once().is("stopped");
    other.dispatch(&["resume"]).ok();
    runner.once().is("ready");
    assert_eq!(github.world.read("alerts"), "paused\nrecovered\nready\n");
}

#[test]
#[ignore = "slow"]
fn a_remote_that_goes_away_mid_task_costs_no_round_and_no_call() {
    let github = sharing("");
    let runner = Runner::new(&github, "runner");
    let flaky =
        "#!/usr/bin/env bash\n[[ -e $WORLD/down && $* == *origin.git* ]] && exit 128\nexec $WORLD/bin/git \"$@\"\n";
    github.world.write("runner/bin/git", flaky);
    github.world.agent.on("implement", "touch $WORLD/down; usual");

    runner.once().is("paused");
    std::fs::remove_file(github.world.path("down")).unwrap();

    assert_eq!(runner.once().is("ready")["round"], 0);
    assert_eq!((github.world.agent.calls().len(), github.only_pull().state), (4, PullState::Open));
}
