//! The lanes meet only at the forge, so whatever befalls one leaves the other working.

use super::offered;
use crate::support::hosted::Hosted;
use crate::support::hosted::lanes::Staged;

#[test]
#[ignore = "slow"]
fn the_second_lane_works_while_the_first_is_stopped_hangs_or_was_killed() {
    let github = offered("");
    let world = &github.world;
    github.approved("Add the feature");
    world.dispatch(&["stop"]).ok();
    world.once().is("stopped");
    github.land().is("merged");
    world.dispatch(&["resume"]).ok();

    world.agent.on_call("implement", 1, "hold building; usual");
    let hanging = world.once_until("building");
    github.offer("second.txt", "Text.\n", "");
    github.land().is("merged");

    hanging.kill();
    github.offer("third.txt", "Text.\n", "");
    github.land().is("merged");

    world.once().is("ready");
}

#[test]
#[ignore = "slow"]
fn the_first_lane_works_while_the_second_is_stopped_hangs_or_was_killed() {
    let github = offered("[queue]\nreview_limit = 3");
    let world = &github.world;
    let first_lane_works = |title| {
        github.approved(title);
        world.once().is("ready");
    };
    world.dispatch(&["--lane", "land", "stop"]).ok();
    github.land().is("stopped");
    first_lane_works("Add one");
    world.dispatch(&["--lane", "land", "resume"]).ok();

    world.agent.on_call("review", 2, "hold reviewing; usual");
    let hanging = github.land_until("reviewing");
    first_lane_works("Add another");

    hanging.kill();
    first_lane_works("Add a third");

    assert_eq!(github.land().is("merged")["pr"], 1);
}
