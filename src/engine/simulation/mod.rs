//! A month of ten-minute ticks over the pure core, with faults, kills, bad agents and people's acts.
//!
//! `world`, `forge` and `people` are all that lies outside. `tick`, `steps`, `calls`, `landing` and `writes` stand in
//! for the layers that do I/O: they keep their order of reads and writes, and ask the product's own `rules`, fold and
//! view. `judge` holds what happens against the promises, from a record of its own.

mod calls;
mod forge;
mod judge;
mod landing;
mod people;
mod steps;
mod tick;
mod world;
mod writes;

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::thread;

use tick::{Desk, Ticking};
use world::World;

use crate::model::{LaneKind, Time};
use crate::rules::tests::fixtures::time;

/// Every third has the land lane too.
const SEEDS: u64 = 200;
const THREADS: u64 = 4;
const TICK: i64 = 10;
const HOUR: i64 = 60;
const DAY: i64 = 24 * HOUR;
/// From this minute on nothing goes wrong, and people are helpful.
const CALM: i64 = 24 * DAY;
const MONTH: i64 = 30 * DAY;

/// How often each thing of interest happened.
type Tally = BTreeMap<String, u64>;

fn minute(time: Time) -> i64 {
    time.timestamp() / 60
}

/// With `skip`, a tick that changed nothing stands for the next ones, until something happens or a deadline comes.
fn month(seed: u64, skip: bool) -> (World, Vec<Desk>) {
    let mut world = World::new(seed);
    let lanes = [LaneKind::Issue].into_iter().chain(world.config.land.is_some().then_some(LaneKind::Land));
    let mut desks: Vec<_> = lanes.map(|lane| Desk::new(lane, seed)).collect();
    let mut wake = 0;
    let mut free = 0;
    for start in (0..MONTH).step_by(TICK as usize) {
        if start < free || skip && start < wake && start < world.next_happening() {
            continue;
        }
        world.machine.now.set(time(start));
        if !world.catch_up(&mut desks) && skip && start < wake {
            continue;
        }
        desks.iter_mut().for_each(|desk| Ticking { world: &mut world, desk }.tick());
        // Every effect takes time.
        let changed = world.now() != time(start);
        let deadlines = desks.iter().flat_map(|desk| desk.deadlines(&world)).filter(|due| *due > time(start));
        wake = if changed { 0 } else { deadlines.min().map_or(MONTH, minute) };
        free = minute(world.now()) + 1;
    }
    desks.iter().for_each(|desk| desk.judge.at_the_end(&world, desk));
    (world, desks)
}

#[test]
fn the_promises_hold_for_a_month_and_every_task_ends_once_faults_stop() {
    let mut tally = Tally::new();
    let mut broken = Vec::new();
    let run = |seed| (seed, catch_unwind(|| month(seed, true).0.tally));
    let results: Vec<_> = thread::scope(|scope| {
        let shares: Vec<_> = (0..THREADS)
            .map(|first| scope.spawn(move || (first..SEEDS).step_by(THREADS as usize).map(run).collect::<Vec<_>>()))
            .collect();
        shares.into_iter().flat_map(|share| share.join().unwrap()).collect()
    });
    for (seed, result) in results {
        match result {
            Ok(counts) => counts.into_iter().for_each(|(what, count)| *tally.entry(what).or_default() += count),
            Err(_) => broken.push(seed),
        }
    }
    assert!(broken.is_empty(), "{} seeds broke a promise: {broken:?}", broken.len());
    println!("{tally:#?}");
    // A world in which nothing happens would keep every promise too.
    let wanted = "downgrade, repeat, round cap, task budget, day budget, machine blamed, requeue, kill, adopted answer, \
        push taken in, attempt, done, cancelled, tick ready, tick blocked, tick waiting, tick idle, tick throttled, \
        tick busy, tick stopped, tick paused, tick stalled, tick merged, alert ready, alert blocked, alert paused, \
        alert recovered, alert stalled, alert reminder, merge, merge seen later, merge stopped by a thread, \
        merge stopped by CI, thread answered, follow-up, left to a person, wait for a hold, \
        wait for an approval: Required, wait for an approval: Outdated, wait for an approval: ChangesRequested, \
        resumed by MergeAllowed in the land lane, resumed by Retry in the land lane, \
        resumed by Retry in the issue lane, released in the issue lane, released in the land lane, \
        sent back instead of approved";
    let rare: Vec<_> = wanted.split(", ").filter(|what| tally.get(*what).is_none_or(|count| *count < 3)).collect();
    assert!(rare.is_empty(), "these hardly happened: {rare:?}");
}

#[test]
fn the_ticks_that_are_skipped_would_have_changed_nothing() {
    for seed in 0..2 {
        let story = |skip| {
            let (world, desks) = month(seed, skip);
            (world.story, desks.iter().map(|desk| desk.state.clone()).collect::<Vec<_>>())
        };
        assert!(story(true) == story(false), "seed {seed}");
    }
}
