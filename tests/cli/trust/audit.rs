//! What stops the lane after untrusted code has run, and what a person may do meanwhile.

use crate::guard::shell;
use crate::support::github::GitHub;
use crate::support::hosted::Hosted;
use crate::support::{Text, World};

const PAST_THE_GUARD: &str = "git -c core.hooksPath=/dev/null";

/// Until a person resumes it, the lane calls no model. Then the task goes on, with no round spent.
#[track_caller]
fn stops_until_resumed(world: &World, words: &[&str]) {
    let tick = world.once().is("stopped");
    for words in words.iter().chain(&["audit", "dispatch resume"]) {
        tick.reason().has(words);
    }
    let calls = world.agent.roles();
    world.once().is("stopped").reason().has(words[0]);
    assert_eq!(world.agent.roles(), calls);
    world.dispatch(&["resume"]).ok();
    assert_eq!(world.once().is("ready")["round"], 0);
    assert_eq!(world.agent.count("implement"), 1);
}

#[test]
fn a_changed_setting_hook_or_guard_stops_the_lane() {
    let acts = [
        ("git -C $WORLD/repo config core.fsmonitor 'touch $WORLD/planted-ran'", "core.fsmonitor"),
        ("git config --global alias.st '!true'", "alias.st"),
        ("mkdir -p $WORLD/xdg/git; git config --file $WORLD/xdg/git/config core.pager true", "core.pager"),
        ("git config --file $WORLD/home/included core.editor true", "core.editor"),
        ("echo 'touch $WORLD/planted-ran' >$WORLD/repo/.git/hooks/post-merge", "hooks/post-merge"),
        ("chmod -x $WORLD/repo/.git/hooks/pre-push", "hooks/pre-push"),
        ("echo 'echo allowed' >$WORLD/repo/.git/dispatch/guard/merge-guard", "merge-guard"),
        ("rm \"$(git config core.hooksPath)/reference-transaction\"", "hooks/reference-transaction"),
    ];
    let world = World::builder().env("XDG_CONFIG_HOME", "$WORLD/xdg").build();
    world.git(&["config", "--global", "include.path", "~/included"]);
    world.dispatch(&["hooks", "install"]).ok();
    world.agent.on("implement", &format!("{}; usual", acts.map(|(act, _)| act).join("; ")));
    world.add("Add the feature");
    stops_until_resumed(&world, &acts.map(|(_, words)| words));
    assert!(!world.exists("planted-ran"));
}

#[test]
fn a_check_is_audited_too_and_the_owner_is_alerted() {
    let world = World::builder().config("[alerts]\ncommand = 'echo \"$DISPATCH_MESSAGE\" >>$WORLD/alerts'").build();
    world.agent.on("implement", "echo 'git -C $WORLD/repo config alias.st status' >tests/other_test.sh; usual");
    world.add("Add the feature");
    stops_until_resumed(&world, &["check `test`"]);
    world.read("alerts").has("alias.st");
}

#[test]
fn a_change_is_found_though_the_tick_was_killed_and_the_call_made_again() {
    let world = World::usual();
    world.agent.on_call("implement", 1, "git -C $WORLD/repo config alias.st status; hold planted");
    world.add("Add the feature");
    world.once_until("planted").kill();

    world.once().is("stopped").reason().has("alias.st");
}

#[test]
#[ignore = "slow"]
fn the_agents_commit_on_the_base_or_the_default_branch_stops_the_lane() {
    for act in [
        format!("{PAST_THE_GUARD} -C $WORLD/repo commit -q --allow-empty -m Direct"),
        "git commit -q --allow-empty -m Own; git push -q --no-verify $WORLD/repo HEAD:staging".into(),
        // dispatch's commit of the test, which has the user's name on it.
        format!("{PAST_THE_GUARD} -C $WORLD/repo branch -f staging \"$(git rev-parse HEAD)\""),
    ] {
        let world = World::builder().config("base = 'staging'").build();
        world.git(&["branch", "staging"]);
        world.agent.on("implement", &format!("{act}; usual"));
        world.add("Add the feature");
        stops_until_resumed(&world, &["has appeared on"]);
    }
}

#[test]
fn the_agents_commit_on_the_forge_stops_the_lane_before_any_push() {
    let github = GitHub::green("");
    let push = "git add -A; git commit -qm Direct; git push -q --no-verify $WORLD/origin.git HEAD:main";
    github.world.agent.on("implement", &format!("usual; {push}"));
    github.approved("Add the feature");

    github.world.once().is("stopped").reason().has("has appeared on `main`");

    assert!(github.pulls().is_empty());
}

#[test]
fn a_persons_work_meanwhile_raises_no_alarm() {
    let github = GitHub::green("");
    let world = &github.world;
    world.agent.on("implement", "hold working; usual");
    github.approved("Add the feature");
    let tick = world.once_until("working");

    let work = "echo notes >NOTES.md; git add -A; git commit -qm Notes; git push -qu origin main
        git switch -qc topic; git commit -q --allow-empty -m Topic; git push -qu origin topic; git branch -m renamed
        git remote add --no-tags -f fork ../origin.git; git branch -u fork/main; git remote rename fork mirror
        git worktree add -q ../linked main; git tag v1; echo more >>NOTES.md; git stash -q; git gc -q";
    shell(world, work).ok();
    github.push("main", "OTHER.md", "From another clone.\n");
    world.release("working");

    tick.finish().tick().is("ready");
}

#[test]
fn a_person_who_merges_the_handed_off_commit_during_a_fix_raises_no_alarm() {
    let world = World::usual();
    world.add("Add the feature");
    let branch = world.once().is("ready").text("branch").to_owned();
    world.agent.on("implement", "hold working; usual").on("fix", "hold working; usual");
    world.dispatch(&["answer", "1", "Add a comment."]).ok();
    let tick = world.once_until("working");

    world.git(&["merge", "--quiet", "--ff-only", &branch]);
    world.release("working");

    tick.finish().tick().reason().lacks("audit");
    assert!(world.journal(1).iter().all(|entry| entry["event"] != "alarm"));
}
