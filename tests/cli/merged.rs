//! On the local forge a merge needs proof, and on any forge unmerged work keeps a ref.

use crate::support::hosted::Hosted;
use crate::support::local::Local;
use crate::support::{Text, World};

const BRANCH: &str = "agent/1-add-the-feature";
const TIDY: &str = "echo 'feature_1() { echo works; } # tidied' >src/feature_1.sh";

/// Issue 1 is ready, and the base has moved since.
fn ready(world: World) -> World {
    world.add("Add the feature");
    world.once().is("ready");
    world.git(&["commit", "--allow-empty", "--message", "Move on"]);
    world
}

#[track_caller]
fn bash(world: &World, script: &str) {
    let mut bash = world.command(world.path("bin/bash"));
    bash.args(["-ec", script]);
    world.start(bash).finish().ok();
}

fn is_open(world: &World) -> bool {
    world.exists("repo/.git/dispatch/issues/1.json")
}

#[track_caller]
fn assert_survives_pruning(world: &World, commit: &str) {
    bash(world, "git reflog expire --expire=now --all; git gc --quiet --prune=now");
    world.git(&["cat-file", "-e", commit]);
}

#[test]
fn the_same_fix_for_another_function_leaves_the_task_open_and_done_keeps_its_work() {
    let twins = "one() {\n  echo wrong\n}\n\ntwo() {\n  echo wrong\n}\n";
    let fix = |line| format!("sed '{line}s/wrong/works/' src/twins.sh >fixed; mv fixed src/twins.sh");
    let test = r#"echo '[ "$(one)$(two)" != wrongwrong ]' >tests/twins_test.sh"#;
    let world = World::builder().file("src/twins.sh", twins).build();
    world.agent.on("test", test).on("implement", &fix(2));
    let world = ready(world);
    let head = world.git(&["rev-parse", BRANCH]);

    bash(&world, &format!("{test}; {}; git add .; git commit -m 'Add the feature'", fix(6)));
    world.once().is("idle");

    assert_eq!(world.status()["state"], "ready");
    assert!(is_open(&world));
    assert_eq!(world.git(&["rev-parse", BRANCH]), head);
    world.dispatch(&["status"]).ok().stdout.has("dispatch done 1");
    world.show(1).has("dispatch done 1");

    world.dispatch(&["done", "1"]).ok().stdout.has(&format!("kept at commit {}", &head[..7]));
    assert!(!is_open(&world));
    world.git(&["branch", "-D", BRANCH]);
    assert_survives_pruning(&world, &head);
}

#[test]
#[ignore = "slow"]
fn a_branch_that_a_person_changed_and_then_merged_is_done() {
    let ways = [
        format!("git switch {BRANCH}; {TIDY}; git commit -a --amend -m Mine; git switch main; git merge {BRANCH}"),
        format!("git switch -C {BRANCH}; {TIDY}; git add .; git commit -m Mine; git switch -; git merge --no-ff -"),
        format!(
            "git merge --squash {BRANCH}; head -c 68000000 </dev/zero | tr '\\0' x >big; git add big; git commit -m Mine"
        ),
    ];
    for way in ways {
        let world = ready(World::usual());
        bash(&world, &way);
        assert_eq!(world.once()["state"], "done", "{way}");
    }
}

#[test]
#[ignore = "slow"]
fn a_branch_that_is_given_up_without_proof_leaves_its_issue_open_and_its_work_held() {
    let ways = [
        format!("git branch -f {BRANCH} main"),
        format!("git merge --squash {BRANCH}; {TIDY}; git commit -a --no-edit; git branch -D {BRANCH}"),
        format!("git rebase main {BRANCH}; {TIDY}; git commit -a --amend -C @; git switch main; git merge {BRANCH}"),
    ];
    for way in ways {
        let world = ready(World::usual());
        let head = world.git(&["rev-parse", BRANCH]);
        bash(&world, &way);

        assert_eq!(world.once()["state"], "cancelled", "{way}");

        assert!(is_open(&world));
        world.show(1).has("dispatch done 1");
        world.dispatch(&["done", "1"]).ok();
        assert!(!is_open(&world));
        assert_survives_pruning(&world, &head);
    }
}

#[test]
fn a_merge_is_seen_although_the_base_then_dropped_an_earlier_commit() {
    let world = World::usual();
    bash(&world, "echo Secret >leak; git add .; git commit -m Leak");
    world.add("Add the feature");
    world.once().is("ready");

    bash(&world, &format!("git merge --squash {BRANCH}; git commit -m Squash; git rebase --onto @~2 @~1"));

    assert_eq!(world.once()["state"], "done");
}

#[test]
fn a_squash_that_was_edited_by_hand_waits_for_done() {
    let world = ready(World::usual());
    world.agent.on("fix", TIDY);
    bash(&world, &format!("git merge --squash {BRANCH}; {TIDY}; git commit -a --no-edit"));
    world.dispatch(&["status"]).ok().stdout.has("dispatch done 1");

    world.once().is("blocked");

    assert!(is_open(&world));
    world.show(1).has("dispatch done 1");
    world.dispatch(&["done", "1"]).ok();
    assert!(!is_open(&world));
}

#[test]
fn work_that_was_made_after_the_merged_head_keeps_a_ref() {
    let world = ready(World::usual());
    world.agent.on("fix", r#"write_code; echo '{"question": "Like this?"}'"#);
    world.dispatch(&["answer", "1", "Write it again."]).ok();
    let later = world.once().is("blocked").text("head").to_owned();
    world.git(&["merge", "--no-edit", BRANCH]);

    assert_eq!(world.once()["state"], "done");

    world.show(1).has(&format!("`{}`, was never pushed", &later[..7]));
    assert_survives_pruning(&world, &later);
}

#[test]
fn work_that_was_set_aside_keeps_its_ref_when_other_work_is_merged() {
    let world = ready(World::usual());
    let reference = world.git(&["for-each-ref", "--format=%(refname)", "refs/dispatch/issue"]);
    let aside = format!("{reference}-aside");
    bash(&world, &format!("git switch -d; {TIDY}; git add .; git commit -m Aside; git update-ref {aside} @"));
    bash(&world, &format!("git switch main; git merge {BRANCH}"));

    assert_eq!(world.once()["state"], "done");

    assert_eq!(world.git(&["for-each-ref", "--format=%(refname)", "refs/dispatch", "refs/heads/agent"]), aside);
}

#[test]
fn a_commit_that_a_person_adds_after_a_squash_is_not_merged() {
    let world = ready(World::usual());
    bash(&world, &format!("git merge --squash {BRANCH}; git commit -m Squash"));
    bash(&world, &format!("git switch {BRANCH}; echo Mine >NOTES; git add .; git commit -m Mine; git switch main"));

    world.once();

    assert!(is_open(&world));
    assert_eq!(world.git(&["show", &format!("{BRANCH}:NOTES")]), "Mine");
}

#[test]
fn a_released_pull_request_is_left_alone() {
    let local = Local::start(World::builder());
    let world = local.world();
    world.add("Add the feature");
    world.once().is("ready");

    world.dispatch(&["release", "1"]).ok().stdout.has("is yours");
    bash(world, &format!("git switch {BRANCH}; git commit --allow-empty -m Mine; git switch main"));
    let released = format!("{:?}", local.only_pull());
    let head = world.git(&["rev-parse", BRANCH]);

    assert!(world.once().is("idle").tasks().is_empty());
    world.dispatch(&["status"]).ok().stdout.lacks("#1 ");
    world.add("Add another");
    assert_eq!(world.once().is("ready")["issue"], 2);
    world.dispatch(&["close", "1"]).ok();
    assert_eq!(format!("{:?}", local.pulls()[0]), released);
    assert_eq!(world.git(&["rev-parse", BRANCH]), head);
}
