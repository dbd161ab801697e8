//! A person takes a commit off the base.

use super::*;
use crate::support::Text;

/// The task started from the dropped commit, resolved a conflict since, and has a commit of another author's.
pub fn the_branch_is_rebuilt_with_peoples_commits_and_earlier_resolutions(forge: &impl Hosted) {
    let world = forge.world();
    world.agent.on("fix", &format!("{KEEP_BOTH}; echo '{{}}'"));
    forge.push("main", "dropped.txt", "secret\n");
    hand_off(forge);
    forge.push("main", "LOG", "one\ntwo\nthree\nfour\nother\n");
    forge.run().is("ready");
    forge.push(BRANCH, "theirs.txt", "theirs\n");
    let author = ["--author=Ada <ada@example.org>", "--date=1000000000 +0200", "--message=Subject\n\nBody."];
    forge.git(&[&["commit", "--quiet", "--amend"], &author[..]].concat());
    forge.git(&["push", "--quiet", "--force", "origin", &format!("HEAD:{BRANCH}")]);
    forge.run().is("ready");

    forge.git(&["checkout", "--quiet", "--detach", "origin/main"]);
    forge.git(&["rebase", "--quiet", "--onto", "HEAD~2", "HEAD~1"]);
    forge.git(&["push", "--quiet", "--force", "origin", "HEAD:main"]);
    let tick = forge.run().is("ready");

    assert_eq!(tick.text("head"), forge.git(&["rev-parse", REMOTE]));
    assert_eq!(subjects(forge), ["Add a test for \"Add the feature\"", "Add the feature", "Subject"]);
    let theirs = forge.git(&["show", "--name-only", "--date=raw", "--format=%an %ae %ad %B", REMOTE]);
    assert_eq!(theirs, "Ada ada@example.org 1000000000 +0200 Subject\n\nBody.\n\n\ntheirs.txt");
    assert_eq!(file(forge, REMOTE, "LOG"), "one\ntwo\nthree\nfour\nfeature\nother");
    ever_added(forge, REMOTE).lacks("dropped.txt");
    assert_eq!(world.agent.count("fix"), 1);
    forge.only_pull().body.has("rebuilt this branch");
}

#[test]
#[ignore = "slow"]
fn the_branch_is_rebuilt_on_the_local_forge() {
    the_branch_is_rebuilt_with_peoples_commits_and_earlier_resolutions(&start::<Local>(with_log()));
}

#[test]
#[ignore = "slow"]
fn a_commit_that_came_and_went_between_two_ticks_leaves_a_branch_that_a_person_updated() {
    for update in ["merge", "rebase"] {
        let forge = ready();
        forge.push("main", "dropped.txt", "secret\n");
        forge.git(&["checkout", "--quiet", "--detach", REMOTE]);
        forge.git(&[update, "--quiet", "origin/main"]);
        forge.git(&["push", "--quiet", "--force", "origin", &format!("HEAD:{BRANCH}")]);
        drop_tip(&forge, "main");

        forge.run().is("ready");

        ever_added(&forge, REMOTE).has("src/feature_1.sh").lacks("dropped.txt");
    }
}

#[test]
#[ignore = "slow"]
fn dropped_lines_beside_the_work_go_to_the_builder_and_are_in_no_commit() {
    let forge: Local = start(with_log());
    forge.push("main", "LOG", "one\ntwo\nthree\nfour\nsecret\n");
    hand_off(&forge);
    drop_tip(&forge, "main");
    prune(forge.world());
    let fix =
        "grep -q 'rewritten by a person' LOG; grep -vE '^(<{7}|={7}|>{7}|secret)' LOG >new; mv new LOG; echo '{}'";
    forge.world().agent.on("fix", fix);

    forge.run().is("ready");

    assert_eq!(file(&forge, REMOTE, "LOG"), "one\ntwo\nthree\nfour\nfeature");
    forge.git(&["log", "-p", REMOTE]).lacks("secret").lacks("<<<");
}

#[test]
#[ignore = "slow"]
fn a_drop_during_the_review_is_never_published_and_costs_no_builder_call() {
    let forge: Local = start(with_log());
    let world = forge.world();
    forge.push("main", "dropped.txt", "secret\n");
    forge.approved("Add the feature");
    world.agent.on_call("review", 1, "hold review; usual");

    let tick = world.once_until("review");
    drop_tip(&forge, "main");
    world.release("review");
    tick.finish().tick().is("ready");

    assert_eq!(world.agent.roles(), ["premise", "test", "implement", "review", "review"]);
    assert_eq!(subjects(&forge), ["Add a test for \"Add the feature\"", "Add the feature"]);
    ever_added(&forge, REMOTE).lacks("dropped.txt");
}

#[test]
#[ignore = "slow"]
fn a_dropped_file_does_not_come_back_under_the_name_that_the_builder_gave_it() {
    let forge: Local = start(with_log());
    forge.push("main", "purged", "Nobody may read this.\n");
    forge.world().agent.on("implement", "mv purged moved; usual");
    hand_off(&forge);

    forge.world().git(&["reset", "--quiet", "--hard", "HEAD~"]);
    forge.run().is("ready");

    ever_added(&forge, REMOTE).lacks("purged").lacks("moved");
}
