//! A failure pauses the lane only if a trial shows that it is not one task's.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::support::Text;
use crate::support::github::{Failure, GitHub, Reply, Request};
use crate::support::hosted::{APPROVED, Hosted, PullState};

const STATUSES: [u16; 4] = [500, 413, 403, 404];

fn refusal(status: u16) -> Failure {
    Failure::always(Reply::error(status, "Refused"))
}

fn roles_of(github: &GitHub, issue: u64) -> Vec<String> {
    let calls = github.world.agent.calls().into_iter();
    calls.filter(|call| call.environment["DISPATCH_ISSUE"] == issue.to_string()).map(|call| call.role).collect()
}

/// What a request does, whichever task it is for. None for those that the lane makes for itself.
fn kind(request: &Request) -> Option<String> {
    let kind = match request.json()["query"].as_str() {
        Some(document) => document.split(['(', '{']).next().unwrap().trim().to_owned(),
        None => {
            let parts = request.path().split('/').filter(|part| !part.contains(|letter: char| letter.is_ascii_digit()));
            format!("{} {}", request.method, parts.collect::<Vec<_>>().join("/"))
        }
    };
    let lanes_own = ["query Tick", "info/refs", "git-upload-pack", "/greet/labels"];
    if lanes_own.iter().any(|own| kind.ends_with(own)) { None } else { Some(kind) }
}

/// Refuses each kind of request of the task that goes first, with the next status in each tick.
#[derive(Default)]
struct Sweep {
    /// How many of the statuses each kind has had.
    done: BTreeMap<String, usize>,
    this_tick: BTreeMap<String, u16>,
    /// Once this issue is read, the tick has left the first task.
    other: Option<u64>,
    is_on: bool,
}

impl Sweep {
    fn answer(&mut self, request: &Request) -> Option<Reply> {
        if self.other.is_some_and(|other| request.json()["variables"]["number"] == other) {
            self.is_on = false;
        }
        if !self.is_on {
            return None;
        }

        let kind = kind(request)?;
        if !self.this_tick.contains_key(&kind) {
            let done = self.done.entry(kind.clone()).or_default();
            self.this_tick.insert(kind.clone(), *STATUSES.get(*done)?);
            *done += 1;
        }
        Some(Reply::error(self.this_tick[&kind], "Refused"))
    }
}

/// No refusal may pause the lane. Another task is built during one in four, or during all with `EVERY_REFUSAL=1`.
#[test]
#[ignore = "slow"]
fn whichever_request_is_refused_for_one_task_another_gets_ready() {
    let is_exhaustive = std::env::var_os("EVERY_REFUSAL").is_some();
    let github = GitHub::green("[queue]\nreview_limit = 2");
    let world = &github.world;
    github.serve_git();
    github.approved("Add the feature");
    let sweep = Arc::new(Mutex::new(Sweep::default()));
    let for_server = sweep.clone();
    github.fail("", Failure::when(move |request| for_server.lock().unwrap().answer(request)));

    for turn in 0.. {
        let mut other = None;
        if is_exhaustive || turn % 4 == turn / 4 % 4 {
            other = Some(github.approved("Add another"));
        }
        let done = std::mem::take(&mut sweep.lock().unwrap().done);
        *sweep.lock().unwrap() = Sweep { done, other, is_on: true, this_tick: BTreeMap::new() };

        let tick = world.once();

        sweep.lock().unwrap().is_on = false;
        let refused = sweep.lock().unwrap().this_tick.clone();
        let is_lane_paused =
            ["failed the same way", "without the task", "paused until"].iter().any(|it| tick.reason().contains(it));
        let is_set_aside = tick.reason().contains("#1") && !is_lane_paused;
        assert!(tick.outcome() != "paused" || is_set_aside, "after refusing {refused:?}: {}", tick.output);
        if tick.reason().starts_with("#1 is ready") || refused.is_empty() {
            break;
        }
        tick.reason().has("#1");
        if let Some(other) = other {
            tick.is("ready").because(&format!("#{other} is ready")).because("#1 cannot continue");
            world.dispatch(&["cancel", &other.to_string()]).ok();
        }
        world.dispatch(&["resume"]).ok();
    }

    assert_eq!(world.status().task(1)["state"], "ready");
    assert_eq!(roles_of(&github, 1), ["premise", "test", "implement", "review"]);
    let done = sweep.lock().unwrap().done.clone();
    for kind in ["query Issue", "query Pull", "query Checks", "git-receive-pack", "/pulls", "/comments", "/labels"] {
        assert!(done.iter().any(|(it, count)| it.ends_with(kind) && *count == STATUSES.len()), "{kind}: {done:?}");
    }
}

#[test]
#[ignore = "slow"]
fn a_403_on_one_issue_sets_it_aside_and_tells_a_person() {
    let github = GitHub::green("[alerts]\ncommand = 'cat >>$WORLD/alerts'");
    github.approved("Add the feature");
    github.approved("Add another");
    github.fail("/issues/1/", refusal(403));

    github.world.once().is("ready").because("#2 is ready").because("#1 cannot continue").because("403");

    github.world.dispatch(&["status"]).ok().stdout.has("cannot continue").has("403");
    github.world.once().is("paused").because("403");
    assert_eq!(github.world.read("alerts").matches("#1 cannot continue").count(), 1);
    assert!(roles_of(&github, 1).is_empty());
}

#[test]
#[ignore = "slow"]
fn a_push_that_is_too_large_holds_no_place_and_is_tried_again_without_a_model() {
    let github = GitHub::green("");
    let world = &github.world;
    github.serve_git();
    github.approved("Add the feature");
    let is_its_push = |request: &Request| request.path().ends_with("git-receive-pack") && request.has("agent/1-");
    github.fail("", Failure::when(move |request| is_its_push(request).then(|| Reply::error(413, "Too large"))));
    world.once().is("paused").because("413");
    world.once().is("paused").because("413");

    github.approved("Add another");
    let requests = github.during(|| world.once().is("ready").because("#2 is ready").because("set aside until"));
    assert!(!requests.iter().any(is_its_push), "it is tried before its time");

    github.recover();
    world.dispatch(&["resume"]).ok();
    world.once().is("ready").because("#1 is ready");
    assert_eq!(roles_of(&github, 1), ["premise", "test", "implement", "review"]);
    world.dispatch(&["status"]).ok().stdout.lacks("cannot continue");
}

#[test]
#[ignore = "slow"]
fn the_draft_of_a_task_that_is_set_aside_does_not_count_against_the_review_limit() {
    let github = GitHub::green("");
    github.approved("Add the feature");
    github.fail("query Checks", refusal(403));
    github.world.once().is("paused").because("403");
    github.recover();
    github.fail("query Pull", refusing_pull(2, 403));
    github.approved("Add another");

    github.world.once().is("ready").because("#3 is ready");
}

fn refusing_pull(number: u64, status: u16) -> Failure {
    Failure::when(move |request| {
        let is_it = request.json()["variables"]["number"] == number;
        is_it.then(|| Reply::error(status, "Refused"))
    })
}

#[test]
#[ignore = "slow"]
fn a_500_for_one_pull_requests_reviews_stops_no_other_task() {
    let github = GitHub::green("[queue]\nreview_limit = 2");
    github.approved("Add the feature");
    github.world.once().is("ready");
    github.fail("query Pull", refusing_pull(2, 500));
    github.approved("Add another");

    github.world.once().is("ready").because("#3 is ready").because("#1 cannot continue").because("500");
}

#[test]
#[ignore = "slow"]
fn a_ready_branch_that_shares_no_history_with_the_base_stops_no_other_task() {
    let github = GitHub::green("[queue]\nreview_limit = 2");
    github.approved("Add the feature");
    github.world.once().is("ready");
    let tree = github.git(&["rev-parse", "origin/main^{tree}"]);
    let orphan = github.git(&["commit-tree", "-m", "A fresh start", &tree]);
    github.git(&["push", "--quiet", "--force", "origin", &format!("{orphan}:refs/heads/agent/1-add-the-feature")]);
    github.approved("Add another");

    github.world.once().is("ready").because("#3 is ready").because("#1 cannot continue").because("share no history");
}

#[test]
#[ignore = "slow"]
fn an_outage_during_a_task_pauses_the_lane_before_another_starts() {
    let github = GitHub::green("");
    github.approved("Add the feature");
    github.approved("Add another");
    let mut is_down = false;
    github.fail(
        "",
        Failure::when(move |request| {
            is_down |= request.has("POST /repos/owner/greet/pulls");
            is_down.then(|| Reply::error(403, "Suspended"))
        }),
    );

    github.world.once().is("paused").because("without the task, too");

    assert!(roles_of(&github, 2).is_empty());
}

#[test]
#[ignore = "slow"]
fn cancel_done_and_release_work_without_the_forge_and_finish_there_later() {
    for (command, pull_state) in
        [("cancel", PullState::Closed), ("done", PullState::Closed), ("release", PullState::Open)]
    {
        let github = GitHub::green("");
        let world = &github.world;
        github.approved("Add the feature");
        world.once().is("ready");
        github.fail("", refusal(403));

        world.dispatch(&[command, "1"]).ok().stdout.has("on this machine");

        assert_eq!(world.journal(1).last().unwrap()["event"], "ended");
        world.once().is("paused");
        github.recover();
        world.once().is("idle").reason().lacks("cannot continue");
        let pull = github.only_pull();
        assert_eq!(pull.state, pull_state, "{command}");
        assert!(command != "release" || pull.labels.is_empty(), "{pull:?}");
        assert_eq!(github.issue(1).open, command != "done");
        assert!(world.status().tasks().is_empty());
    }
}

#[test]
fn a_cancelled_task_that_the_forge_keeps_refusing_is_not_built_and_can_be_dropped() {
    let github = GitHub::green("");
    let world = &github.world;
    github.approved("Add the feature");
    github.fail("/issues/1/", refusal(403));
    world.once().is("paused").because("dispatch cancel 1");

    world.dispatch(&["cancel", "1"]).ok().stdout.has("#1 is cancelled on this machine");
    world.once().is("idle").because("not yet on the forge");
    world.dispatch(&["cancel", "1"]).ok().stdout.has("Check its labels");

    github.unlabel(1, APPROVED);
    world.once().is("idle").because("no open issue");
    assert!(world.agent.calls().is_empty());
}

#[test]
#[ignore = "slow"]
fn a_release_that_the_forge_keeps_refusing_never_closes_the_pull_request() {
    let github = GitHub::green("");
    let world = &github.world;
    github.approved("Add the feature");
    world.once().is("ready");
    github.fail("/issues/2/", refusal(403));
    world.dispatch(&["release", "1"]).ok().stdout.has("on this machine");
    world.once().is("idle").because("To stop trying, run `dispatch release 1`");

    world.dispatch(&["cancel", "1"]).ok();

    assert_eq!(github.only_pull().state, PullState::Open);
}
