//! Rewrites on a hosted forge: with shared state, in a shallow clone, and in the land lane.

use super::*;
use crate::support::Text;
use crate::support::github::GitHub;
use crate::support::hosted::lanes::{STAGING, Staged};
use crate::support::hosted::runners::Runner;

const SHARED: &str = "forge.shared_state = true\n";

fn github(config: &str) -> GitHub {
    start(with_log().config(&format!("ci.mode = 'local'\n{config}")))
}

#[test]
#[ignore = "slow"]
fn a_purge_during_a_fix_is_final() {
    branch::a_purge_during_a_fix_is_final(&github(""));
}

#[test]
#[ignore = "slow"]
fn the_branch_is_rebuilt_with_shared_state() {
    base::the_branch_is_rebuilt_with_peoples_commits_and_earlier_resolutions(&github(SHARED));
}

#[test]
#[ignore = "slow"]
fn a_reset_between_the_last_read_and_the_push_is_not_overwritten() {
    for config in ["", SHARED] {
        let github = github(config);
        let world = &github.world;
        hand_off(&github);
        let kept = github.only_pull().head;
        github.push(BRANCH, "purged.txt", "secret\n");
        github.run().is("ready");
        request(&github);
        world.agent.on("fix", "echo note >note.txt; echo '{}'");
        let git = world.path("bin/git").canonicalize().unwrap();
        let script = format!(
            "#!/bin/sh\ncase \"$*\" in *' push '*:refs/heads/{BRANCH}) mkdir $WORLD/raced 2>/dev/null &&\n\
             {git} --git-dir=$WORLD/origin.git update-ref refs/heads/{BRANCH} {kept} ;; esac\nexec {git} \"$@\"\n",
            git = git.display()
        );
        world.write("bin/git", &script);

        github.run().is("ready");

        assert!(world.exists("raced"));
        ever_added(&github, REMOTE).has("note.txt").lacks("purged.txt");
    }
}

#[test]
#[ignore = "slow"]
fn a_shallow_clone_is_not_a_rewrite() {
    let github = github(SHARED);
    hand_off(&github);
    let head = github.only_pull().head;
    github.push("main", "a.txt", "a\n");
    github.push("main", "b.txt", "b\n");
    let runner = Runner::new(&github, "shallow");
    std::fs::remove_dir_all(github.world.path("shallow/repo")).unwrap();
    let url = format!("file://{}", github.world.path("origin.git").display());
    github.world.git(&["clone", "--quiet", "--depth=1", &url, "../shallow/repo"]);
    runner.set_origin(&github.world.git(&["remote", "get-url", "origin"]));

    runner.once().is("idle");

    assert_eq!(github.only_pull().head, head);
}

#[test]
#[ignore = "slow"]
fn the_land_lane_does_not_merge_what_the_base_dropped_after_the_handoff() {
    let github = GitHub::with_lanes("");
    github.push(STAGING, "dropped.txt", "secret\n");
    github.approved("Add the feature");
    github.world.once().is("ready");
    drop_tip(&github, STAGING);

    // This machine never saw the dropped commit on the base.
    Runner::new(&github, "other").dispatch(&["once", "--json", "--lane", "land"]).tick().is("merged");

    ever_added(&github, "origin/staging").has("src/feature_1.sh").lacks("dropped.txt");
}

#[test]
#[ignore = "slow"]
fn a_pull_request_that_the_land_lane_left_to_a_person_is_rebuilt() {
    let github = GitHub::with_lanes("land.merge = false");
    github.push(STAGING, "dropped.txt", "secret\n");
    let pull = github.offered();
    github.land().is("ready");
    drop_tip(&github, STAGING);

    github.land().is("ready");

    ever_added(&github, &github.pull(pull).head).has("notes.txt").lacks("dropped.txt");
}

#[test]
#[ignore = "slow"]
fn a_drop_inside_the_last_stage_stops_the_merge() {
    let stage = "#!/usr/bin/env bash\nhold merge\ndispatch step merge\n";
    let github = GitHub::staged(
        crate::support::hosted::lanes::builder().config("ci.mode = 'local'").file(".dispatch/stages/merge", stage),
    );
    github.push(STAGING, "dropped.txt", "secret\n");
    github.offered();

    let tick = github.land_until("merge");
    drop_tip(&github, STAGING);
    github.world.release("merge");
    tick.finish().ok();

    ever_added(&github, "origin/staging").has("notes.txt").lacks("dropped.txt");
}

#[test]
#[ignore = "slow"]
fn a_partial_clone_fetches_what_a_merge_needs() {
    let github = github(SHARED);
    let world = &github.world;
    hand_off(&github);
    world.git(&["-C", "../origin.git", "config", "uploadpack.allowFilter", "true"]);
    github.push("main", "LOG", "zero\none\ntwo\nthree\nfour\n");
    let runner = Runner::new(&github, "partial");
    std::fs::remove_dir_all(world.path("partial/repo")).unwrap();
    let url = format!("file://{}", world.path("origin.git").display());
    world.git(&["clone", "--quiet", "--filter=blob:none", &url, "../partial/repo"]);
    runner.set_origin(&world.git(&["remote", "get-url", "origin"]));
    request(&github);

    runner.once().is("ready");

    assert_eq!(file(&github, REMOTE, "LOG"), "zero\none\ntwo\nthree\nfour\nfeature");
}

#[test]
#[ignore = "slow"]
fn a_recovered_task_does_not_bring_back_what_the_base_dropped() {
    let github = github("");
    github.push("main", "dropped.txt", "secret\n");
    hand_off(&github);
    drop_tip(&github, "main");
    std::fs::remove_dir_all(github.world.path("state")).unwrap();

    github.run().is("ready");

    ever_added(&github, REMOTE).has("src/feature_1.sh").lacks("dropped.txt");
}
