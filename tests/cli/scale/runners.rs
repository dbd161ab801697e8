//! A runner with an empty disk carries on any task.

use super::{SHARED, references, sharing};
use crate::support::github::{Checks, GitHub, TOKEN};
use crate::support::hosted::runners::{Runner, SHARED_REF, shared_state};
use crate::support::hosted::{Ci, Hosted, PullState};
use crate::support::{Text, World};

#[test]
#[ignore = "slow"]
fn each_tick_on_a_new_machine_takes_an_issue_to_its_merge() {
    let github = sharing("");
    github.state().ci.usual = Checks::default();
    let next = github.approved("Add another");

    let head = Runner::new(&github, "first").once().is("waiting").text("head").to_owned();
    github.report_ci(&head, Ci::Green);
    let ready = Runner::new(&github, "second").once().is("ready");
    Runner::new(&github, "third").once().is("throttled");

    let pull = github.only_pull();
    assert_eq!((ready.text("head"), pull.draft), (head.as_str(), false));
    assert_eq!(github.world.agent.roles(), ["premise", "test", "implement", "review"]);
    pull.body.has("feature_1: command not found");
    let person = Runner::new(&github, "person");
    let status = person.dispatch(&["status", "--json", "--exit-code"]).ok().tick().is("throttled");
    assert_eq!((&status["state"], &status.json["today"]["calls"]), (&"ready".into(), &4.into()));
    person.dispatch(&["show", "1"]).ok().stdout.has(&head[..7]);
    Runner::new(&github, "reader").dispatch(&["log", "1"]).ok().stdout.has(&head[..7]);

    github.squash_merge(pull.number);
    Runner::new(&github, "fourth").once().is("waiting");
    assert!(!github.issue(1).open);
    let tasks = shared_state(&github)["issue"]["tasks"].take();
    assert_eq!(tasks.as_object().unwrap().keys().collect::<Vec<_>>(), [&next.to_string()]);
    assert_eq!(person.dispatch(&["status", "--json"]).tick()["issue"], next);
}

#[test]
#[ignore = "slow"]
fn an_answer_goes_on_from_commits_that_no_branch_has() {
    let github = sharing("");
    github.world.agent.on("implement", r#"write_wrong_code; echo '{"question": "Which word?"}'"#);
    let blocked = Runner::new(&github, "first").once().is("blocked");
    assert!(github.pulls().is_empty());

    let second = Runner::new(&github, "second");
    second.dispatch(&["answer", "1", "It is `works`."]).ok().stdout.has("Answered.");
    Runner::new(&github, "asker").dispatch(&["once", "--dry-run"]).ok().stdout.has("would continue #1");
    github.world.agent.on("implement", "grep -q wrong src/feature_1.sh; usual");
    let ready = second.once().is("ready");

    assert_eq!(github.world.agent.count("test"), 1);
    assert_ne!(ready.text("head"), blocked.text("head"));
}

#[test]
fn a_secret_reaches_no_ref_and_the_next_runner_says_why_it_cannot_go_on() {
    let github = sharing("");
    github.world.agent.on(
        "test",
        &format!("write_test; echo 'echo {TOKEN}; false' >tests/a_test.sh; echo '{{\"summary\": \"{TOKEN}\"}}'"),
    );
    Runner::new(&github, "first").once().is("blocked").reason().has("adds a secret");

    let second = Runner::new(&github, "second");
    second.dispatch(&["answer", "1", "Go on."]).ok();
    second.once().is("blocked").reason().has("The commits are on another runner");

    // Every object that ever arrived, reachable or not.
    let objects = github
        .world
        .command(github.world.path("bin/git"))
        .current_dir(github.world.path("origin.git"))
        .args(["cat-file", "--batch-all-objects", "--batch"])
        .output()
        .unwrap()
        .stdout;
    let objects = String::from_utf8_lossy(&objects);
    assert!(objects.contains("call_ended") && !objects.contains(TOKEN));
    assert!(!objects.contains(github.world.path("first").to_str().unwrap()));
}

#[test]
fn a_commit_that_the_forge_refuses_does_not_hold_the_journal_back() {
    let github = sharing("");
    let refuse = "#!/usr/bin/env bash\nwhile read -r _ new _; do\n  \
                  if git log --name-only \"$new\" | grep -q src/feature; then echo 'a rule forbids it' >&2; exit 1; fi\ndone\n";
    github.world.write("origin.git/hooks/pre-receive", refuse);

    Runner::new(&github, "first").once().is("blocked").reason().has("a rule forbids it");

    assert_eq!(Runner::new(&github, "second").dispatch(&["status", "--json"]).tick()["state"], "blocked");
}

#[test]
#[ignore = "slow"]
fn a_task_from_before_sharing_was_turned_on_is_shared() {
    let github = GitHub::green("");
    github.approved("Add the feature");
    github.world.agent.on_call("premise", 1, r#"echo '{"verdict": "question", "question": "Which?"}'"#);
    github.world.once().is("blocked");

    let config = github.world.read("repo/.dispatch/config.toml").replace("[forge]", "[forge]\nshared_state = true");
    github.push("main", ".dispatch/config.toml", &config);
    github.world.once().is("idle");

    let other = Runner::new(&github, "other");
    other.dispatch(&["show", "1"]).ok().stdout.has("Which?");
    other.dispatch(&["answer", "1", "The first."]).ok();
    other.once().is("ready");
    assert_eq!(github.world.status()["state"], "ready");
}

#[test]
#[ignore = "slow"]
fn both_lanes_run_on_machines_that_keep_nothing() {
    let github = GitHub::with_lanes(SHARED);
    github.approved("Add the feature");

    Runner::new(&github, "first").once().is("ready");
    Runner::new(&github, "second").dispatch(&["--lane", "land", "once", "--json"]).tick().is("merged");
    Runner::new(&github, "third").once().is("idle");

    assert_eq!((github.only_pull().state, github.issue(1).open), (PullState::Merged, false));
    let state = shared_state(&github);
    assert_eq!((&state["issue"]["tasks"], &state["land"]["tasks"]), (&serde_json::json!({}), &serde_json::json!({})));
}

#[test]
#[ignore = "slow"]
fn state_that_cannot_be_read_pauses_and_is_left_alone() {
    let github = sharing("");
    let rows =
        [("not JSON", "git push origin :refs/dispatch/shared"), (r#"{"version": 2, "state": 1}"#, "upgrade dispatch")];
    for (row, (text, remedy)) in rows.into_iter().enumerate() {
        github.git(&["checkout", "--quiet", "--detach", "origin/main"]);
        github.world.write("clone/state.json", text);
        github.git(&["add", "state.json"]);
        github.git(&["commit", "--quiet", "--message", "Not ours"]);
        github.git(&["push", "--quiet", "origin", &format!("+HEAD:{SHARED_REF}")]);
        let before = references(&github);

        Runner::new(&github, &format!("runner-{row}")).once().is("paused").reason().has(remedy);

        assert_eq!(references(&github), before);
    }
    github.git(&["push", "--quiet", "origin", &format!(":{SHARED_REF}")]);
    Runner::new(&github, "after").once().is("ready");
}

#[test]
fn the_local_forge_has_nowhere_to_share() {
    let world = World::builder().config(SHARED).build();

    world.dispatch(&["once"]).exits(78).stderr.has("`forge.shared_state` is on");
}
