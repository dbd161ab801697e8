//! `queue.parallel`: several ticks on one machine, all started at the same moment.

use crate::support::github::GitHub;
use crate::support::hosted::Hosted;
use crate::support::{Running, Tick, World, wait_until};

fn start(world: &World, ticks: usize) -> Vec<Running> {
    (0..ticks).map(|_| world.spawn(&["once", "--json"])).collect()
}

fn outcomes(ticks: Vec<Running>) -> Vec<String> {
    let ticks: Vec<Tick> = ticks.into_iter().map(|tick| tick.finish().tick()).collect();
    let mut outcomes: Vec<String> = ticks.iter().map(|tick| tick.outcome().into()).collect();
    outcomes.sort();
    outcomes
}

fn with_issues(config: &str, count: usize) -> World {
    let world = World::builder().config(config).build();
    for number in 0..count {
        world.add(&format!("Feature {number}"));
    }
    world
}

#[test]
fn as_many_tasks_run_at_once_as_are_allowed_and_one_by_default() {
    for (config, allowed) in [("", 1), ("queue.parallel = 2", 2)] {
        let world = with_issues(&format!("queue.review_limit = 9\n{config}"), 3);
        world.agent.on("premise", "hold premise-$DISPATCH_ISSUE; usual");

        let ticks = start(&world, allowed);
        wait_until("all have begun", || {
            (1..=allowed).all(|issue| world.exists(&format!("holds/premise-{issue}.reached")))
        });
        assert_eq!(outcomes(start(&world, 3)), ["busy"; 3]);

        (1..=allowed).for_each(|issue| world.release(&format!("premise-{issue}")));
        assert_eq!(outcomes(ticks), vec!["ready"; allowed]);
    }
}

#[test]
#[ignore = "slow"]
fn racing_ticks_fetch_together_and_never_pass_the_review_limit() {
    let github = GitHub::green("[queue]\nparallel = 6\nreview_limit = 3");
    for number in 0..6 {
        github.approved(&format!("Feature {number}"));
    }
    let base = github.push("main", "NEWS.md", "Each tick has this to fetch.\n");

    let outcomes = outcomes(start(&github.world, 6));

    assert_eq!(outcomes, [["ready"; 3], ["throttled"; 3]].concat());
    assert_eq!(github.pulls().len(), 3);
    github.pulls().iter().for_each(|pull| drop(github.git(&["merge-base", "--is-ancestor", &base, &pull.head])));
}

#[test]
fn racing_ticks_make_exactly_the_days_calls() {
    let world = with_issues("limits.day_calls = 6\n[queue]\nparallel = 4\nreview_limit = 4", 4);
    world.agent.on("premise", "hold premise; usual");

    let ticks = start(&world, 4);
    wait_until("all have begun", || world.agent.count("premise") == 4);
    world.release("premise");

    assert_eq!(outcomes(ticks), ["paused"; 4]);
    assert_eq!(world.agent.calls().len(), 6);
}
