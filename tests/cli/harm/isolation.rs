//! One task's fault, or one damaged record, costs only itself.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use crate::support::github::{Failure, GitHub, Reply};
use crate::support::hosted::lanes::{NEEDED, Staged};
use crate::support::hosted::{APPROVED, Hosted, Who};
use crate::support::{Builder, Text, World};

/// Every task asks a question at once, which costs no model call.
fn asking() -> Builder {
    World::builder().stage("ready", "echo 'Which one?'; exit 20")
}

fn state(world: &World, path: &str) -> PathBuf {
    let mut folders = fs::read_dir(world.path("state")).unwrap().map(|entry| entry.unwrap().path());
    folders.find(|folder| folder.join("repository.json").exists()).unwrap().join(path)
}

fn append(path: PathBuf, line: &str) {
    writeln!(fs::OpenOptions::new().append(true).open(path).unwrap(), "{line}").unwrap();
}

fn replace_with_a_file(folder: PathBuf) {
    fs::remove_dir_all(&folder).unwrap();
    fs::write(folder, "").unwrap();
}

#[test]
fn a_task_with_a_damaged_journal_is_explained_and_can_be_ended() {
    let world = asking().build();
    let newer = r#"{"v":1,"at":"2030-01-01T00:00:00Z","event":"teleported"}"#;
    for (damage, cause, command) in
        [("nonsense", "is damaged", "cancel"), (newer, "upgrade dispatch", "done"), ("", "first line", "cancel")]
    {
        let issue = world.add("Work");
        assert_eq!(world.once().is("blocked").because("Which one?")["issue"], issue);
        let journal = state(&world, &format!("issue/tasks/{issue}/journal.jsonl"));
        match damage {
            "" => fs::write(&journal, fs::read_to_string(&journal).unwrap().split_once('\n').unwrap().1).unwrap(),
            line => append(journal, line),
        }

        world.dispatch(&["status"]).ok().stdout.has(cause).has(&format!("dispatch cancel {issue}"));
        world.dispatch(&["status", "--json"]).ok().stdout.has(cause);
        world.dispatch(&[command, &issue.to_string()]).ok().stderr.has("journal.jsonl");

        world.once().is("idle").reason().has("no open issue");
        assert_eq!(world.exists(&format!("repo/.git/dispatch/issues/closed/{issue}.json")), command == "done");
    }
}

#[test]
#[ignore = "slow"]
fn release_works_on_a_damaged_task_and_leaves_its_pull_request_open() {
    let damages: [fn(&World); 3] = [
        |world| append(state(world, "issue/tasks/1/journal.jsonl"), "nonsense"),
        |world| world.write("repo/.git/refs/heads/agent/1-one", &"1234567890".repeat(4)),
        |world| replace_with_a_file(state(world, "issue/tasks/1")),
    ];
    for damage in damages {
        let world = World::usual();
        world.add("One");
        world.once().is("ready");
        damage(&world);

        world.dispatch(&["release", "1"]).ok().stdout.has("is yours");

        world.once().is("idle").reason().has("no open issue").lacks("cannot continue");
        world.dispatch(&["cancel", "1"]).ok();
        let pull = world.read("repo/.git/dispatch/pulls/closed/1.json");
        let pull: serde_json::Value = serde_json::from_str(&pull).unwrap();
        assert_eq!((&pull["state"], &pull["labels"]), (&"open".into(), &serde_json::json!([])));
    }
}

#[test]
fn a_task_whose_folder_is_a_file_can_be_ended() {
    let world = asking().build();
    for (command, ending) in [("cancel", "is cancelled"), ("done", "is done")] {
        let issue = world.add("Work");
        world.once().is("blocked");
        replace_with_a_file(state(&world, &format!("issue/tasks/{issue}")));

        world.dispatch(&[command, &issue.to_string()]).ok().stdout.has(ending);

        world.once().is("idle").reason().has("no open issue").lacks("cannot continue");
    }
}

#[test]
fn a_task_whose_pull_request_or_commits_are_gone_holds_up_no_other_and_can_be_ended() {
    let world = World::usual();
    world.add("One");
    world.once().is("ready");
    world.write("repo/.git/dispatch/pulls/1.json", "{");
    world.add("Two");

    let tick = world.once().is("ready");
    tick.output.stderr.has("pulls/1.json is damaged");
    assert_eq!(tick.task(2)["state"], "ready");
    world.dispatch(&["cancel", "1"]).ok().stdout.has("#1 is cancelled");

    for reference in world.git(&["for-each-ref", "--format=%(refname)", "refs/dispatch", "refs/heads/agent"]).lines() {
        world.git(&["update-ref", "-d", reference]);
    }
    world.git(&["gc", "--quiet", "--prune=now"]);
    world.dispatch(&["done", "2"]).ok().stdout.has("#2 is done");
    assert!(world.status().tasks().is_empty());
}

#[test]
fn a_task_whose_issue_file_is_damaged_says_how_to_end_it() {
    let world = asking().build();
    world.add("One");
    world.once().is("blocked");
    world.write("repo/.git/dispatch/issues/1.json", "{");

    world.once().is("idle").reason().has("issues/1.json is damaged").has("dispatch cancel 1");
}

#[test]
fn a_damaged_issue_file_is_named_and_the_next_issue_is_taken() {
    let world = asking().build();
    world.add("One");
    world.add_with("Two", &["--body", "Blocked by #1"]);
    world.add("Three");
    world.write("repo/.git/dispatch/issues/1.json", "{");

    assert_eq!(world.once().is("blocked").because("Which one?")["issue"], 3);
    world.dispatch(&["status"]).ok().stdout.has("issues/1.json is damaged").has("Which one?");
}

#[test]
fn damaged_logs_and_lane_state_stop_nothing_and_lift_no_stop() {
    let world = World::usual();
    world.agent.on("implement", r#"echo '{"question": "Which one?"}'"#);
    world.add("One");
    world.once().is("blocked").because("Which one?");
    for folder in ["ledger", "issue/ticks"] {
        let files = fs::read_dir(state(&world, folder)).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|path| path.extension().is_some()).for_each(|path| append(path, "nonsense"));
    }
    fs::write(state(&world, "issue/lane.json"), "{\"pause\": ").unwrap();

    world.status().is("blocked").because("Which one?");
    world.add("Two");
    assert_eq!(world.once().is("blocked").because("Which one?")["issue"], 2);

    world.dispatch(&["stop"]).ok();
    fs::write(state(&world, "issue/lane.json"), "").unwrap();
    world.once().is("stopped");
    world.dispatch(&["resume"]).ok();
    world.once().is("idle");
}

#[test]
fn open_tasks_follow_a_renamed_base() {
    let world = World::builder().config("queue.review_limit = 2").build();
    world.agent.on_call("implement", 2, r#"echo '{"question": "Which one?"}'"#);
    world.add("One");
    world.add("Two");
    world.once().is("ready");
    world.once().is("blocked").because("Which one?");

    world.git(&["branch", "--move", "main", "trunk"]);
    world.git(&["merge", "--quiet", "agent/1-one"]);
    world.dispatch(&["answer", "2", "The first."]).ok();

    let tick = world.once().is("ready");
    assert_eq!([&tick.task(1)["state"], &tick.task(2)["state"]], ["done", "ready"]);
    world.dispatch(&["log", "1"]).ok().stdout.has("merged into trunk");
}

#[test]
fn a_write_that_the_forge_refuses_for_one_issue_costs_that_issue_and_for_all_pauses() {
    let github = GitHub::start(asking());
    let refusal = || Failure::always(Reply::error(422, "Validation Failed"));
    github.approved("One");
    github.approved("Two");
    github.fail("/issues/1/", refusal());

    let tick = github.world.once().is("blocked").because("#2 has a question");
    assert_eq!(tick.task(2)["state"], "blocked");
    tick.output.stderr.has("#1 cannot continue").has("422").has("dispatch cancel 1");

    github.approved("Three");
    github.approved("Four");
    github.fail("POST /repos/owner/greet/issues/", refusal());
    github.world.once().is("paused").reason().has("422");
}

#[test]
#[ignore = "slow"]
fn neither_an_unrelated_history_nor_a_damaged_journal_holds_up_a_merge() {
    let github = GitHub::with_lanes("");
    let unrelated = github.offer("a.md", "A\n", "Adds a.");
    let damaged = github.offer("b.md", "B\n", "Adds b.");
    let tree = github.git(&["rev-parse", "origin/tool/a.md^{tree}"]);
    let orphan = github.git(&["commit-tree", "-m", "Unrelated", &tree]);
    github.git(&["push", "--quiet", "--force", "origin", &format!("{orphan}:refs/heads/tool/a.md")]);
    let good = github.offered();
    github.world.once().is("idle");
    let folder = state(&github.world, &format!("land/tasks/{damaged}"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("journal.jsonl"), "nonsense\n").unwrap();

    let tick = github.land().is("merged");

    tick.reason().has(&format!("PR {good} was merged"));
    tick.output.stderr.has(&format!("PR {unrelated} shares no history")).has("is damaged");
    assert_eq!(github.lane_labels(unrelated), [NEEDED]);
}

#[test]
fn more_issues_behind_one_blocker_cost_no_more_requests() {
    let github = GitHub::green("");
    let draft = github.file(Who::Owner, "A draft", "Not approved yet.");
    // The first tick creates the labels.
    github.world.once().is("idle");
    let requests_after_filing = |count| {
        for _ in 0..count {
            github.label(github.file(Who::Owner, "Later", &format!("Blocked by #{draft}")), APPROVED);
        }
        let tick = github.during(|| github.world.once().is("idle").reason().has("blocked by #1").len());
        (tick.len(), github.during(|| github.world.dispatch(&["status"]).ok()).len())
    };
    assert_eq!(requests_after_filing(2), requests_after_filing(18));
}
