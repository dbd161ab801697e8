//! What the lane takes, and what people can tell it with labels and comments.

use super::{handed_off, offered, said, swap};
use crate::support::github::{Failure, GitHub, OUTSIDER, Reply};
use crate::support::hosted::landing::assert_unmerged;
use crate::support::hosted::lanes::{self, NEEDED, Staged};
use crate::support::hosted::{Hosted, Who, next_second};
use crate::support::{Text, World};

#[test]
fn what_is_not_the_lanes_is_skipped_visibly_and_left_untouched() {
    let github = GitHub::with_lanes("");
    let [fork, outsiders, two] = ["a", "b", "c"].map(|path| github.offer(path, "Text.\n", ""));
    github.state().pull(fork).from_a_fork = true;
    github.unlabel(outsiders, NEEDED);
    github.state().roles.insert(OUTSIDER.into(), "triage".into());
    github.state().label(OUTSIDER, outsiders, NEEDED);
    github.label(two, "origin:dispatch");
    let from_main = github.open_pull("main", "staging", "Catch up", "");
    ["origin:tool", NEEDED].iter().for_each(|label| github.label(from_main, label));

    for arguments in [&lanes::LAND[..], &["status", "--json", "--lane", "land"]] {
        let tick = github.world.dispatch(arguments).tick().is("idle");
        tick.reason().has("#1 is skipped: it comes from a fork").has("#2 is skipped: it was approved by outsider");
        tick.reason().has("#3 is skipped: it has more than one origin").has("#4 is skipped: it comes from the default");
    }

    assert!(github.requests("").iter().all(|request| !request.writes() || request.path().ends_with("greet/labels")));
    assert!(github.world.agent.calls().is_empty());
}

#[test]
#[ignore = "slow"]
fn one_pull_request_at_a_time_and_the_labels_show_each_state() {
    let github = offered("");
    let second = github.offer("more.txt", "More.\n", "");
    github.state().deployments.usual = None;
    github.world.agent.on_call("review", 1, "hold reviewing; usual");

    let running = github.land_until("reviewing");
    assert_eq!(github.lane_labels(1), ["agent-review:in-progress"]);
    github.land().is("busy");
    github.world.release("reviewing");
    running.finish().tick().is("waiting");
    assert_eq!(github.lane_labels(1), ["agent-merge:in-progress", "agent-review:complete"]);
    github.land().is("waiting");
    assert_eq!(github.lane_labels(second), [NEEDED]);

    assert_eq!(github.run_land().is("merged")["pr"], 1);
    assert_eq!(github.lane_labels(1), ["agent-merge:complete", "agent-review:complete"]);
    assert_eq!(github.lane_labels(second), [NEEDED]);
}

#[test]
#[ignore = "slow"]
fn a_person_who_takes_it_over_in_mid_review_keeps_it_from_both_lanes() {
    let github = handed_off("");
    github.world.agent.on_call("review", 2, "hold reviewing; usual");
    let running = github.land_until("reviewing");

    github.unlabel(2, "agent-review:in-progress");
    github.world.release("reviewing");

    assert_eq!(running.finish().tick().is("idle")["state"], "cancelled");
    assert!(github.lane_labels(2).is_empty());

    // The issue lane checks their push, and must not then hand it to the land lane again.
    github.push(&github.pull(2).branch, "README.md", "# Greet\n");
    github.world.once().is("ready");
    assert_eq!(github.lane_labels(2), ["human-review:ready"]);
    github.land().is("idle");
    assert_unmerged(&github, 2);

    swap(&github, 2, "human-review:ready", NEEDED);
    github.land().is("merged");
}

#[test]
fn labels_left_half_written_are_finished_and_not_taken_for_a_persons() {
    let github = offered("");
    github.fail(
        "DELETE /repos/owner/greet/issues/1/labels/agent-review",
        Failure::once(Reply::error(401, "Bad credentials")),
    );
    github.land().is("paused").because("401");
    assert_eq!(github.lane_labels(1), ["agent-review:in-progress", NEEDED]);

    github.land().is("merged");
}

#[test]
#[ignore = "slow"]
fn a_request_is_worked_once_by_the_lane_that_has_the_pull_request() {
    let github = handed_off("[land]\nmerge = false");
    github.world.dispatch(&["answer", "1", "Explain the function."]).ok().stdout.has("PR 2");
    github.comment_on_pull(Who::Outsider, 2, "/dispatch Unwanted words.");
    github.world.once().is("idle");

    github.land().is("ready");
    github.world.once().is("idle");

    let agent = &github.world.agent;
    assert_eq!(agent.count("fix"), 1);
    agent.prompts("fix")[0].has("Explain the function.").lacks("Unwanted words");
    said(&github, 2).has("working on this request from `bot`");

    // Once it is left to a person, the issue lane does the work, and the land lane checks it again.
    github.comment_on_pull(Who::Owner, 2, "/dispatch Once more.");
    github.land().is("idle");
    next_second();
    github.world.once().is("ready");
    assert_eq!(github.lane_labels(2), [NEEDED]);
    github.land().is("ready");
    assert_eq!(agent.count("fix"), 2);
}

#[test]
fn cancel_takes_it_out_of_the_lane_and_leaves_it_open() {
    let github = offered("");
    github.state().rules.needs_approval = true;
    github.land().is("ready").because("waits for an approval");

    github.world.dispatch(&["--lane", "land", "cancel", "1"]).ok();

    assert!(github.lane_labels(1).is_empty());
    github.land().is("idle");
    assert_unmerged(&github, 1);
}

#[test]
fn the_first_lanes_work_goes_to_a_person_when_the_second_takes_only_other_tools() {
    let github = handed_off("[land]\norigins = ['origin:tool']");
    assert_eq!(github.lane_labels(2), ["human-review:ready"]);
}

#[test]
fn a_lane_that_cannot_or_must_not_run_exits_78_and_says_why() {
    let local = World::builder().config("[land]").build();
    for arguments in [&["once"][..], &lanes::LAND] {
        local.dispatch(arguments).exits(78).stderr.has("needs GitHub or Gitea");
    }
    GitHub::green("").world.dispatch(&lanes::LAND).exits(78).stderr.has("[land]");
    let github = GitHub::green("[land]\nmerge = true");
    for arguments in [&["once"][..], &lanes::LAND] {
        github.world.dispatch(arguments).exits(78).stderr.has("`main`, the default branch").has("into_default");
    }
    GitHub::green("[land]\nmerge = true\ninto_default = true").land().is("idle");
}
