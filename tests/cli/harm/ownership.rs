//! dispatch acts only on its own repository, pull requests and branches.

use crate::support::github::{GitHub, OUTSIDER, OWNER};
use crate::support::hosted::lanes::Staged;
use crate::support::hosted::{Hosted, PullState};
use crate::support::{Text, World};

const BRANCH: &str = "agent/1-add-the-feature";

fn ready() -> World {
    let world = World::usual();
    world.add("Add the feature");
    world.once().is("ready");
    world
}

/// Issue 1 is ready for review in pull request 2.
fn handed_off() -> GitHub {
    let github = GitHub::green("");
    github.approved("Add the feature");
    github.world.once().is("ready");
    github
}

fn rewrite_journal(world: &World, task: &str, change: impl FnOnce(&str) -> String) {
    let mut folders = std::fs::read_dir(world.path("state")).unwrap().map(|entry| entry.unwrap().path());
    let path = folders.find_map(|folder| Some(folder.join(task).join("journal.jsonl")).filter(|path| path.exists()));
    let path = path.unwrap();
    std::fs::write(&path, change(&std::fs::read_to_string(&path).unwrap())).unwrap();
}

/// The stand-in answers under a new name, with the same numbers.
fn change_address(github: &GitHub) {
    let world = &github.world;
    let config = github.git(&["show", "origin/main:.dispatch/config.toml"]).replace("owner/greet", "owner/other");
    github.push("main", ".dispatch/config.toml", &config);
    world.git(&["fetch", "--quiet", "origin"]);
    world.git(&["update-ref", "refs/dispatch/default/main", "origin/main"]);
    github.state().switches.renamed_to = Some("owner/other".into());
}

fn assert_only_reads(github: &GitHub, action: impl FnOnce()) {
    let requests = github.during(action);
    let writes =
        requests.iter().filter(|request| request.has("mutation") || !request.has("GET ") && !request.has("/graphql"));
    assert_eq!(writes.map(|request| &request.url).collect::<Vec<_>>(), Vec::<&String>::new());
}

#[test]
#[ignore = "slow"]
fn a_task_of_another_repository_pauses_and_is_cancelled_without_a_write() {
    for older_journal in [false, true] {
        let github = handed_off();
        let world = &github.world;
        if older_journal {
            rewrite_journal(world, "issue/tasks/1", |text| text.replace("\"repository\":", "\"unknown\":"));
            world.once().is("idle");
        }
        change_address(&github);
        assert_only_reads(&github, || {
            world.once().is("paused").reason().has("owner/greet, but").has("dispatch cancel 1").has("resume --moved");
            world.dispatch(&["answer", "1", "More"]).exits(69).stderr.has("belongs to");
            world.dispatch(&["cancel", "1"]).ok().stdout.has("cancelled");
        });
        assert_eq!(github.only_pull().state, PullState::Open);
    }
}

#[test]
#[ignore = "slow"]
fn a_task_continues_in_a_renamed_repository_once_a_person_says_so() {
    let github = handed_off();
    change_address(&github);
    github.world.dispatch(&["resume"]).ok();
    github.world.once().is("paused").reason().has("belongs to");
    github.world.dispatch(&["resume", "--moved"]).ok();
    github.squash_merge(2);
    assert_eq!(github.world.once()["state"], "done");
}

#[test]
fn a_hosted_task_does_not_close_the_local_issue_with_its_number() {
    let github = handed_off();
    let world = &github.world;
    world.write(
        "repo/.dispatch/config.toml",
        &world.read("repo/.dispatch/config.toml").replace("\"github\"", "\"local\""),
    );
    world.commit("Use the local forge");
    world.add_with("Another issue 1", &["--draft"]);
    world.dispatch(&["resume", "--moved"]).ok();
    world.once().is("paused").reason().has("now uses the local forge").lacks("--moved");
    world.dispatch(&["done", "1"]).ok();
    world.show(1).has("Another issue 1").has("Open");
}

#[test]
fn a_pull_request_from_another_branch_is_left_alone() {
    let world = ready();
    let file = "repo/.git/dispatch/pulls/1.json";
    world.git(&["branch", "mine", BRANCH]);
    world.write(file, &world.read(file).replace(BRANCH, "mine"));
    let before = world.read(file);
    world.dispatch(&["answer", "1", "Add a comment."]).ok();
    world.dispatch(&["once"]).stderr.has("comes from `mine`");
    world.dispatch(&["cancel", "1"]).ok().stdout.has("cancelled");
    assert_eq!(world.read(file), before);
}

#[test]
fn the_second_lane_leaves_a_pull_request_from_another_branch_alone() {
    let github = GitHub::with_lanes("[land]\nmerge = false");
    let pull = github.offered();
    github.run_land().is("ready");
    rewrite_journal(&github.world, &format!("land/tasks/{pull}"), |text| text.replace("\"tool/", "\"other/"));
    assert_only_reads(&github, || {
        github.world.dispatch(&["--lane", "land", "once"]).stderr.has("not from the task's branch");
        github.world.dispatch(&["--lane", "land", "cancel", &pull.to_string()]).ok().stdout.has("cancelled");
    });
}

#[test]
fn a_persons_branch_with_an_issues_number_is_not_that_issues_pull_request() {
    let github = GitHub::green("[queue]\nreview_limit = 2");
    github.approved("Add the feature");
    github.git(&["push", "--quiet", "origin", "origin/main:refs/heads/agent/1-way-merge"]);
    github.push("agent/1-way-merge", "NOTES", "Mine\n");
    let theirs = github.open_pull("agent/1-way-merge", "main", "Merge one way", "My own work.");
    github.label(theirs, "origin:dispatch");
    assert_eq!(github.world.once().is("ready").text("branch"), BRANCH);
    assert_eq!(github.pull(theirs).body, "My own work.");
}

#[test]
#[ignore = "slow"]
fn only_a_trusted_label_lifts_the_throttle() {
    let github = handed_off();
    let issue = github.approved("Add another");
    github.state().label(OUTSIDER, issue, "fixes-deploy");
    github.world.once().is("throttled").reason().has("no trusted person");
    github.unlabel(issue, "fixes-deploy");
    github.state().label(OWNER, issue, "fixes-deploy");
    assert_eq!(github.world.once().is("ready")["issue"], issue);
}

#[test]
fn a_branch_is_not_moved_during_a_rebase_or_a_bisection() {
    let world = ready();
    let before = world.git(&["rev-parse", BRANCH]);
    world.dispatch(&["answer", "1", "Add a comment."]).ok();
    world.git(&["-c", "sequence.editor=echo break >>", "rebase", "--interactive", "main", BRANCH]);
    world.once().is("waiting").reason().has("`git rebase` is in progress");
    world.git(&["rebase", "--abort"]);
    world.git(&["switch", "--quiet", "main"]);
    world.git(&["worktree", "add", "--quiet", "../second", BRANCH]);
    world.git(&["-C", "../second", "bisect", "start", BRANCH, "main"]);
    world.once().is("waiting").reason().has("`git bisect` is in progress");
    assert_eq!(world.git(&["rev-parse", BRANCH]), before);
    world.git(&["-C", "../second", "bisect", "reset", "main"]);
    world.once().is("ready");
}

#[test]
#[ignore = "slow"]
fn a_journal_without_its_last_lines_does_not_close_a_finished_pull_request() {
    for lost in ["handed_off", "published", "committed"] {
        let world = ready();
        let head = world.git(&["rev-parse", BRANCH]);
        let text = world.show(1);
        rewrite_journal(&world, "issue/tasks/1", |text| {
            text.split_inclusive('\n').take_while(|line| !line.contains(&format!("\"event\":\"{lost}\""))).collect()
        });
        world.once();
        assert_eq!(world.status().text("state"), "ready", "{lost}");
        world.git(&["merge-base", "--is-ancestor", &head, BRANCH]);
        assert_eq!(world.git(&["diff", &head, BRANCH]), "", "{lost}");
        // A journal that ends in the middle of the build has to verify the work again.
        assert!(lost == "committed" || (world.git(&["rev-parse", BRANCH]), world.show(1)) == (head, text), "{lost}");
    }
}

#[test]
fn a_pruned_branch_cancels_its_task_and_names_done() {
    let world = ready();
    let held = world.git(&["for-each-ref", "--format=%(refname)", "refs/dispatch", "refs/heads/agent"]);
    held.lines().for_each(|name| drop(world.git(&["update-ref", "-d", name])));
    world.git(&["gc", "--quiet", "--prune=now"]);
    assert_eq!(world.once()["state"], "cancelled");
    world.show(1).has("dispatch done 1");
}

#[test]
#[ignore = "slow"]
fn a_pull_request_that_lost_its_base_can_be_cancelled() {
    let ways: [&[&[&str]]; 2] = [
        &[&["branch", "--move", "main", "trunk"]],
        &[&["checkout", "--orphan", "new"], &["commit", "--message", "Anew"], &["branch", "-M", "main"]],
    ];
    for way in ways {
        let world = World::usual();
        world.agent.on("implement", "echo More >>README.md; usual");
        world.add("Add the feature");
        world.once().is("ready");
        way.iter().for_each(|command| drop(world.git(command)));
        world.status();
        world.dispatch(&["cancel", "1"]).ok().stdout.has("cancelled");
        world.add("Add another");
        assert_eq!(world.once().is("ready")["issue"], 2);
    }
}

#[test]
fn a_branch_named_agent_does_not_stop_a_task() {
    let world = World::usual();
    world.git(&["branch", "agent"]);
    world.add("Add the feature");
    assert_eq!(world.once().is("ready").text("branch"), "agent-1-add-the-feature");
}
