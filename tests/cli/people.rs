//! What people do to a task, between ticks and while it runs.

use crate::support::{Running, Text, World};

const BRANCH: &str = "agent/1-add-the-feature";

fn ready() -> World {
    let world = World::usual();
    world.add("Add the feature");
    world.once().is("ready");
    world
}

/// The builder is in the middle of its work, until the test releases `build`.
fn building(world: &World) -> Running {
    world.agent.on_call("implement", 1, "hold build; usual");
    world.add("Add the feature");
    world.once_until("build")
}

fn commit_on_the_branch(world: &World, path: &str) -> String {
    world.git(&["switch", "--quiet", BRANCH]);
    world.write(path, "By hand\n");
    world.commit("Add a file by hand");
    world.git(&["rev-parse", "HEAD"])
}

#[test]
fn an_answer_reaches_the_model_once() {
    let world = World::usual();
    world.agent.on_call("premise", 1, r#"echo '{"verdict": "question", "question": "Round up or down?"}'"#);
    world.add("Add the feature");
    world.once().is("blocked").text("question").has("Round up or down?");
    world.show(1).has("dispatch answer 1");
    world.once().is("idle");
    world.dispatch(&["answer", "1", "--up, as {{ invoices }} do"]).ok();
    world.once().is("ready");
    world.agent.prompts("premise")[1].has("--up, as {{ invoices }} do");
    world.once().is("idle");
    assert_eq!(world.agent.calls().len(), 5);
}

#[test]
fn an_answer_sends_a_pull_request_back_and_the_same_one_returns() {
    let world = ready();
    let before = world.git(&["rev-parse", BRANCH]);
    let pull = world.status()["pr"].clone();
    world.dispatch(&["answer", "1", "Add a comment."]).ok();
    let tick = world.once().is("ready");
    world.agent.prompts("fix")[0].has("Add a comment.");
    assert_eq!((&tick["pr"], tick.text("head")), (&pull, &*world.git(&["rev-parse", BRANCH])));
    assert_eq!(world.git(&["rev-parse", &format!("{BRANCH}~")]), before);
}

#[test]
fn an_answer_during_the_build_is_heard_before_handoff() {
    let world = World::usual();
    let running = building(&world);
    world.dispatch(&["answer", "1", "Add a comment."]).ok();
    world.release("build");
    running.finish().tick().is("ready");
    assert_eq!(world.agent.roles(), ["premise", "test", "implement", "fix", "review"]);
    world.agent.prompts("fix")[0].has("Add a comment.");
}

#[test]
#[ignore = "slow"]
fn a_no_during_the_build_stops_it_before_the_next_call_and_keeps_the_work() {
    let acts: [(&[&str], &str); 4] = [
        (&["cancel", "1"], "cancelled"),
        (&["done", "1"], "done"),
        (&["label", "1", "--remove", "ready-for-agent"], "cancelled"),
        (&["label", "1", "ready-for-human"], "cancelled"),
    ];
    for (act, state) in acts {
        let world = World::usual();
        let running = building(&world);
        world.dispatch(act).ok();
        world.release("build");
        let tick = running.finish().tick().is("idle");
        assert_eq!(tick["state"], state, "{act:?}");
        world.once().is("idle");
        assert_eq!(world.agent.roles(), ["premise", "test", "implement"], "{act:?}");
        assert_eq!(world.git(&["branch", "--list", "agent/*"]), "");
        world.git(&["gc", "--quiet", "--prune=now"]);
        world.git(&["show", &format!("{}:src/feature_1.sh", tick.text("head"))]).has("works");
    }
}

#[test]
fn cancel_frees_the_slot_and_a_fresh_approval_starts_anew_from_the_base() {
    let world = ready();
    let old = world.git(&["rev-parse", BRANCH]);
    world.dispatch(&["cancel", "1"]).ok();
    assert!(world.once().is("idle").tasks().is_empty());
    world.write("repo/NEWS", "Newer\n");
    world.commit("Move on");
    world.dispatch(&["label", "1", "ready-for-agent"]).ok();
    let tick = world.once().is("ready");
    assert_eq!(world.git(&["rev-parse", BRANCH]), old);
    assert_eq!(world.git(&["rev-parse", &format!("{}~2", tick.text("branch"))]), world.git(&["rev-parse", "main"]));
}

#[test]
fn done_closes_the_issue_and_frees_the_slot() {
    let world = ready();
    world.add("Add another");
    world.once().is("throttled");
    world.dispatch(&["done", "1"]).ok();
    world.dispatch(&["answer", "1", "More"]).exits(2).stderr.has("closed");
    assert_eq!(world.once().is("ready")["issue"], 2);
}

#[test]
#[ignore = "slow"]
fn every_way_to_merge_is_seen_even_when_the_base_has_moved_and_the_branch_is_gone() {
    let ways: [&[&[&str]]; 5] = [
        &[&["merge", "--no-edit", BRANCH]],
        &[&["merge", "--squash", BRANCH], &["commit", "--message", "Squash"]],
        &[&["merge", "--squash", BRANCH], &["commit", "--message", "Squash"], &["branch", "-D", BRANCH]],
        &[&["cherry-pick", &format!("main..{BRANCH}")]],
        &[&["rebase", "main", BRANCH], &["switch", "main"], &["merge", "--ff-only", BRANCH], &["branch", "-d", BRANCH]],
    ];
    for way in ways {
        let world = ready();
        world.write("repo/NEWS", "Newer\n");
        world.commit("Move on");
        world.once().is("idle");
        assert_eq!(world.status()["state"], "ready");
        way.iter().for_each(|command| drop(world.git(command)));
        world.write("repo/src/feature_1.sh", "feature_1() { echo works; } # tidied\n");
        world.commit("Tidy up");
        assert_eq!(world.once()["state"], "done", "{way:?}");
        assert_eq!(world.git(&["for-each-ref", "refs/dispatch"]), "");
    }
}

#[test]
fn half_of_the_work_on_the_base_is_not_a_merge() {
    let world = ready();
    world.git(&["cherry-pick", BRANCH]);
    world.once().is("idle");
    assert_eq!(world.status()["state"], "ready");
}

#[test]
fn a_just_started_task_is_not_taken_for_merged() {
    let world = World::builder().stage("build", "echo 'Not yet'; exit 75").build();
    world.add("Add the feature");
    world.once().is("waiting");
    world.git(&["branch", BRANCH]);
    world.git(&["commit", "--allow-empty", "--message", "Move on"]);
    assert_eq!(world.once().is("waiting")["state"], "waiting");
}

#[test]
fn a_deleted_branch_is_a_no() {
    let world = ready();
    world.git(&["branch", "-D", BRANCH]);
    assert_eq!(world.once().is("idle")["state"], "cancelled");
    assert!(world.once().is("idle").tasks().is_empty());
    assert_eq!(world.git(&["branch", "--list", "agent/*"]), "");
}

#[test]
fn a_branch_that_git_cannot_read_or_create_is_not_a_deleted_one() {
    let world = World::usual();
    world.git(&["branch", &format!("{BRANCH}/old")]);
    world.add("Add the feature");
    world.once().is("blocked").text("question").has("conflicts with another branch");
    world.git(&["branch", "-D", &format!("{BRANCH}/old")]);
    world.dispatch(&["retry", "1"]).ok();
    world.once().is("ready");

    let file = format!("repo/.git/refs/heads/{BRANCH}");
    let head = world.read(&file);
    world.write(&file, "");
    world.once().is("paused").because("git cannot read");

    world.write(&file, &head);
    world.once().is("idle").because("#1 waits for review");
}

#[test]
fn a_persons_commit_is_adopted_and_checked() {
    let world = ready();
    let theirs = commit_on_the_branch(&world, "repo/NOTES");
    assert_eq!(world.once().is("ready").text("head"), theirs);
    assert_eq!((world.agent.count("review"), world.agent.count("fix")), (2, 0));
    world.show(1).has("a person pushed").has(&theirs[..7]);
}

#[test]
fn a_commit_pushed_during_a_fix_survives() {
    let world = ready();
    world.agent.on_call("fix", 1, "hold fix; usual");
    world.dispatch(&["answer", "1", "Add a comment."]).ok();
    let running = world.once_until("fix");
    let theirs = commit_on_the_branch(&world, "repo/NOTES");
    world.git(&["switch", "--quiet", "main"]);
    world.release("fix");
    assert_eq!(running.finish().tick().is("ready").text("head"), world.git(&["rev-parse", BRANCH]));
    world.git(&["merge-base", "--is-ancestor", &theirs, BRANCH]);
    world.git(&["show", &format!("{BRANCH}:src/feature_1.sh")]).has("call 5");
}

#[test]
fn a_branch_that_is_checked_out_is_not_moved() {
    let world = ready();
    world.git(&["switch", "--quiet", BRANCH]);
    let before = world.git(&["rev-parse", "HEAD"]);
    world.dispatch(&["answer", "1", "Add a comment."]).ok();
    world.once().is("waiting").reason().has("checked out");
    assert_eq!((world.git(&["rev-parse", "HEAD"]), world.git(&["status", "--porcelain"])), (before, String::new()));
    world.git(&["switch", "--quiet", "main"]);
    world.once().is("ready");
    assert_eq!(world.agent.count("fix"), 1);
}

#[test]
fn a_conflict_with_the_base_is_fixed_without_rewriting_the_branch() {
    let world = ready();
    let before = world.git(&["rev-parse", BRANCH]);
    world.write("repo/src/feature_1.sh", "feature_1() { echo soon; }\n");
    world.commit("Start on the same file");
    world.agent.on_call("fix", 1, "grep -q '^<<<<<<< ' src/feature_1.sh");
    world.once().is("ready");
    assert_eq!(world.agent.count("fix"), 2, "markers that are left in cost a round");
    world.agent.prompts("fix")[0].has("conflict").has("src/feature_1.sh");
    world.git(&["merge-base", "--is-ancestor", &before, BRANCH]);
    world.git(&["log", "--patch", "-m", BRANCH]).lacks("<<<<<<<");
    world.git(&["merge", "--ff-only", BRANCH]);
    assert_eq!(world.once()["state"], "done");
}

#[test]
#[ignore = "slow"]
fn a_conflict_without_markers_is_fixed_too_also_by_a_git_without_write_tree() {
    for (on_the_base, old_git) in [("rm README.md", false), ("rm README.md", true), ("swap", false), ("edit", true)] {
        let world = World::usual();
        if old_git {
            std::fs::rename(world.path("bin/git"), world.path("git")).unwrap();
            let script =
                "#!/usr/bin/env bash\ncase \"$*\" in *--write-tree*) exit 128 ;; esac\nexec \"$WORLD/git\" \"$@\"\n";
            world.write("bin/git", script);
        }
        world.agent.on("implement", "echo More >>README.md; usual");
        world.agent.on("fix", "rm -f README.md~*; [ -d README.md ] || echo Both >README.md");
        world.add("Add the feature");
        world.once().is("ready");
        world.git(&["rm", "--quiet", "README.md"]);
        match on_the_base {
            "swap" => world.write("repo/README.md/index.md", "A folder now\n"),
            "edit" => world.write("repo/README.md", "Other\n"),
            _ => {}
        }
        world.commit("Change the same file");
        world.once().is("ready");
        assert_eq!(world.agent.count("fix"), 1, "{on_the_base}");
        world.git(&["merge", "--ff-only", BRANCH]);
    }
}

#[test]
fn a_branch_that_is_reset_to_a_newer_base_is_not_merged() {
    let world = ready();
    world.git(&["commit", "--allow-empty", "--message", "Move on"]);
    world.git(&["branch", "--force", BRANCH, "main"]);
    assert_eq!(world.once()["state"], "cancelled");
}
