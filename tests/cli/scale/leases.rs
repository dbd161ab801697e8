//! One runner at a time has a task, and one that lost it publishes nothing.

use chrono::Utc;
use rustix::process::{Pid, Signal, kill_process};

use super::{references, sharing};
use crate::support::github::GitHub;
use crate::support::hosted::Hosted;
use crate::support::hosted::runners::{Runner, lease_end};
use crate::support::{Running, Text, wait_until};

/// Short enough to wait for, and long enough to be renewed on a busy machine.
const SHORT: &str = "forge.lease = '8s'";

fn signal(tick: &Running, signal: Signal) {
    kill_process(Pid::from_raw(tick.id() as i32).unwrap(), signal).unwrap();
}

fn outlast_lease(github: &GitHub) {
    let mut end = Utc::now();
    // A renewal may have been on its way.
    while std::mem::replace(&mut end, lease_end(github, 1)) != end {
        wait_until("the lease ends", || Utc::now() > end);
    }
}

/// The runner's git calls `hold` just before the first command that has these words.
fn hold_git(github: &GitHub, runner: &str, words: &str) {
    let script = format!("#!/usr/bin/env bash\n[[ $* != *{words}* ]] || hold git\nexec $WORLD/bin/git \"$@\"\n");
    github.world.write(&format!("{runner}/bin/git"), &script);
}

/// Freezes the tick past its lease, runs `meanwhile`, wakes it, and sees that it writes nothing to the forge.
fn publishes_nothing(github: &GitHub, tick: Running, held: &str, meanwhile: impl FnOnce()) {
    signal(&tick, Signal::STOP);
    outlast_lease(github);
    meanwhile();
    let branches = || github.world.git(&["-C", "../origin.git", "for-each-ref", "refs/heads"]);
    let task = || crate::support::hosted::runners::shared_state(github)["issue"]["tasks"].take();
    let before = (branches(), task());

    let requests = github.during(|| {
        // The step wakes first, so that it is the step which must refuse, and not the tick which ends it.
        let stage = github.world.read("holds/stage.pid");
        github.world.release(held);
        wait_until("the stage ends", || github.world.exists(&format!("holds/ended-{}", stage.trim())));
        signal(&tick, Signal::CONT);
        tick.finish().ok().tick().is("busy").reason().has("lost its task");
    });

    assert_eq!((branches(), task()), before);
    assert!(requests.is_empty(), "{} requests after waking", requests.len());
}

/// Its stage `name` runs these steps, and says when it has ended.
fn watched(name: &str, steps: &[&str]) -> GitHub {
    let steps: String = steps.iter().map(|step| format!("dispatch step {step}\n")).collect();
    let script = format!("echo $$ >$WORLD/holds/stage.pid\ntrap 'touch $WORLD/holds/ended-$$' EXIT\n{steps}");
    let builder = crate::support::World::builder().config(&format!("{}{SHORT}", super::SHARED)).stage(name, &script);
    let github = GitHub::start(builder);
    github.state().ci.usual = crate::support::github::Checks::green();
    github.approved("Add the feature");
    github
}

#[test]
#[ignore = "slow"]
fn a_runner_frozen_in_a_model_call_is_taken_over_and_publishes_nothing() {
    let github = watched("verify", &["scope", "checks", "review"]);
    github.world.agent.on_call("review", 1, "hold review; usual");
    let frozen = Runner::new(&github, "frozen");
    let other = Runner::new(&github, "other");
    let tick = frozen.once_until("review");
    other.once().is("busy");
    let stage = github.world.read("holds/stage.pid");

    publishes_nothing(&github, tick, "review", || {
        other.once().is("ready");
        github.world.write("holds/stage.pid", &stage);
    });

    assert_eq!(github.world.agent.roles(), ["premise", "test", "implement", "review", "review"]);
    assert_eq!(frozen.dispatch(&["status", "--json"]).tick().text("head"), github.only_pull().head);
}

#[test]
#[ignore = "slow"]
fn a_push_that_was_already_on_its_way_is_refused_by_the_remote() {
    let github = watched("ci", &["publish", "ci"]);
    let frozen = Runner::new(&github, "frozen");
    let other = Runner::new(&github, "other");
    hold_git(&github, "frozen", ":refs/heads/agent/");
    let tick = frozen.once_until("git");

    publishes_nothing(&github, tick, "git", || drop(other.dispatch(&["cancel", "1"]).ok()));

    assert!(github.pulls().is_empty() && !references(&github).contains("agent/"));
}

#[test]
#[ignore = "slow"]
fn a_lease_that_ran_out_is_lost_even_if_nobody_took_over_and_the_next_tick_keeps_the_answer() {
    let github = watched("verify", &["scope", "checks", "review"]);
    github.world.agent.on("review", "hold review; usual");
    let runner = Runner::new(&github, "runner");

    publishes_nothing(&github, runner.once_until("review"), "review", || ());

    runner.once().is("ready");
    assert_eq!(github.world.agent.count("review"), 1);
}

#[test]
#[ignore = "slow"]
fn a_long_step_keeps_its_lease() {
    let github = sharing(SHORT);
    github.world.agent.on("implement", "hold implement; usual");
    let tick = Runner::new(&github, "slow").once_until("implement");
    let first_end = lease_end(&github, 1);

    wait_until("the first lease would have ended", || Utc::now() > first_end);
    Runner::new(&github, "other").once().is("busy");

    github.world.release("implement");
    tick.finish().tick().is("ready");
}

#[test]
fn the_machine_of_a_killed_tick_need_not_wait_for_its_lease() {
    let github = sharing("");
    github.world.agent.on_call("implement", 1, "hold implement");
    let runner = Runner::new(&github, "runner");
    runner.once_until("implement").kill();

    Runner::new(&github, "other").once().is("busy");
    runner.once().is("ready");

    assert_eq!(github.world.agent.roles(), ["premise", "test", "implement", "implement", "review"]);
}

#[test]
#[ignore = "slow"]
fn a_claim_that_was_planned_before_anothers_does_not_pass_the_throttle() {
    let github = sharing("queue.parallel = 2");
    let second = github.approved("Add another");
    let late = Runner::new(&github, "late");
    hold_git(&github, "late", "--force-with-lease");
    let tick = late.once_until("git");

    Runner::new(&github, "quick").dispatch(&["once", "--json", "--issue", &second.to_string()]).tick().is("ready");
    github.world.release("git");

    tick.finish().tick().is("throttled");
    assert_eq!((github.pulls().len(), github.world.agent.count("premise")), (1, 1));
    assert!(github.issue(1).comments.is_empty());
}
