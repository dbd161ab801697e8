//! Four runners that keep nothing and die at random, on one repository.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use super::Gitea;
use crate::support::hosted::runners::{Runner, shared_state};
use crate::support::hosted::{Hosted, PullState};
use crate::support::{World, wait_until};

/// Each takes about half a minute, since Gitea starts three hooks for every push of the shared state.
const ISSUES: usize = 5;
const REVIEW_LIMIT: usize = 3;
const KILLS: usize = 6;
/// Stands for cron's ten minutes, after a tick that had nothing to do.
const GAP: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Swarm {
    over: AtomicBool,
    kills: AtomicUsize,
    throttled: AtomicUsize,
}

/// Ends the runners' loops when the test ends, even by a failure.
struct Ending<'a>(&'a Swarm);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.over.store(true, SeqCst);
    }
}

fn keep_ticking(gitea: &Gitea, swarm: &Swarm, seed: u64) {
    let _ending = Ending(swarm);
    let runner = Runner::new(gitea, &format!("runner-{seed}"));
    let mut random = fastrand::Rng::with_seed(seed);
    for count in (0..).take_while(|_| !swarm.over.load(SeqCst)) {
        let state = gitea.world.path(&format!("runner-{seed}/state-{count}"));
        let mut command = runner.command(&["once", "--json"]);
        command.env("DISPATCH_STATE", &state);
        let mut tick = gitea.world.start(command);
        // By the length of its journals, so that the kills fall in every stage, however fast the machine is.
        let doomed_at = (swarm.kills.load(SeqCst) < KILLS).then(|| random.u64(1..12_000));
        wait_until("a tick ends or is due to die", || {
            tick.has_ended() || doomed_at.is_some_and(|at| written(&state) > at)
        });
        if tick.has_ended() {
            let tick = tick.finish().ok().tick();
            assert!(["ready", "waiting", "idle", "throttled", "busy"].contains(&tick.outcome()), "{}", tick.output);
            swarm.throttled.fetch_add(usize::from(tick.outcome() == "throttled"), SeqCst);
            if tick.outcome() != "ready" {
                std::thread::sleep(GAP);
            }
        } else {
            tick.kill();
            swarm.kills.fetch_add(1, SeqCst);
        }
        // What the killed tick left running may still be writing there.
        wait_until("the state is wiped", || std::fs::remove_dir_all(&state).is_ok() || !state.exists());
    }
}

/// The length of the journal of the task that the tick with this state folder has a lease on.
fn written(state: &std::path::Path) -> u64 {
    let list = |folder: std::path::PathBuf| {
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let tasks = list(state.into()).flat_map(|repository| list(repository.join("issue/tasks")));
    let held = tasks.filter(|task| task.join("lease").exists());
    held.filter_map(|task| task.join("journal.jsonl").metadata().ok()).map(|journal| journal.len()).sum()
}

#[test]
fn four_runners_that_are_wiped_and_killed_finish_every_issue_with_one_pull_request() {
    let config = format!(
        "ci.mode = 'local'\n[forge]\nshared_state = true\nlease = '10s'\n[queue]\nparallel = 4\nreview_limit = {REVIEW_LIMIT}"
    );
    let gitea = Gitea::start(World::builder().config(&config));
    let issues: Vec<u64> = (0..ISSUES).map(|number| gitea.approved(&format!("Feature {number}"))).collect();
    let swarm = Swarm::default();
    let mut most_open = 0;

    std::thread::scope(|scope| {
        let _ending = Ending(&swarm);
        let gitea = &gitea;
        let swarm = &swarm;
        (0..4).for_each(|seed| drop(scope.spawn(move || keep_ticking(gitea, swarm, seed))));
        for merged in 0..ISSUES {
            // Only this thread closes pull requests, so their number is highest just before it does.
            let mut ready = None;
            wait_until("a pull request is ready, and the throttle is tried", || {
                std::thread::sleep(GAP / 4);
                assert!(!swarm.over.load(SeqCst), "a runner failed");
                let open: Vec<_> = gitea.pulls().into_iter().filter(|pull| pull.state == PullState::Open).collect();
                most_open = most_open.max(open.len());
                ready = open.iter().find(|pull| !pull.draft).map(|pull| pull.number);
                ready.is_some() && (merged > 0 || open.len() >= REVIEW_LIMIT && swarm.throttled.load(SeqCst) > 0)
            });
            gitea.squash_merge(ready.unwrap());
        }
        wait_until("every task has ended", || {
            std::thread::sleep(GAP / 4);
            shared_state(gitea)["issue"]["tasks"] == serde_json::json!({})
        });
    });

    let pulls = gitea.pulls();
    let of_issue: BTreeSet<u64> =
        pulls.iter().map(|pull| pull.branch["agent/".len()..].split('-').next().unwrap().parse().unwrap()).collect();
    assert_eq!((pulls.len(), of_issue), (ISSUES, issues.iter().copied().collect()));
    assert_eq!(most_open, REVIEW_LIMIT);
    for issue in issues.iter().map(|number| gitea.issue(*number)) {
        assert!(!issue.open && issue.comments.len() == 1, "{issue:?}");
    }
    let kills = swarm.kills.load(SeqCst);
    let calls = gitea.world.agent.calls().len();
    println!("{kills} kills, {calls} model calls");
    assert!(kills >= KILLS / 2, "only {kills} kills");
}
