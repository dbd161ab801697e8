//! State, stages and prompts that an earlier release wrote keep working. See `tests/format1/README.md`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Text, World};

const READY_PULL: &str = "repo/.git/dispatch/pulls/2.json";

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format1").join(path)
}

fn copy(world: &World, from: &Path, to: &str) {
    if from.is_file() {
        return world.write(to, &fs::read_to_string(from).unwrap());
    }
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        copy(world, &entry.path(), &format!("{to}/{}", entry.file_name().display()));
    }
}

/// Issue 1 is done, 2 is ready, 3 is blocked, and the tick that ran 4 was killed.
fn upgraded() -> World {
    let world = World::usual();
    world.write("bin/scripted-agent", "#!/usr/bin/env bash\nexec bash \"$WORLD/agent/run\"\n");
    let mut import = world.command(world.path("bin/git"));
    import.args(["fast-import", "--quiet", "--force"]).stdin(File::open(fixture("repository.fast-export")).unwrap());
    world.start(import).finish().ok();
    world.git(&["reset", "--quiet", "--hard"]);
    copy(&world, &fixture("forge"), "repo/.git/dispatch");

    // The folder's name is stored data too: it depends on the repository's path and id.
    let git_folder = world.path("repo/.git");
    let mut hasher = Sha256::new();
    for part in [git_folder.to_str().unwrap(), world.read("repo/.git/dispatch/id").trim()] {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    let hash: String = hasher.finalize()[..5].iter().map(|byte| format!("{byte:02x}")).collect();
    copy(&world, &fixture("state"), &format!("state/repo-{hash}"));
    world
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn the_state_opens() {
    let world = upgraded();

    let status = world.status();
    let states = [2, 3, 4].map(|issue| status.task(issue)["state"].as_str().unwrap());
    assert_eq!(states, ["ready", "blocked", "working"]);
    assert_eq!(status.task(2)["head"], world.git(&["rev-parse", "agent/2-ready"]));
    world.show(3).has("Which word should it print?");
    assert!(world.journal(1).iter().any(|entry| entry["ending"] == "done"));
    world.dispatch(&["status"]).ok();
    for issue in ["1", "2", "3", "4"] {
        world.dispatch(&["log", issue]).ok();
    }
    world.dispatch(&["report", "--since", "9y"]).ok();
}

#[test]
fn open_tasks_continue_and_the_ready_pull_request_is_not_rewritten() {
    let world = upgraded();
    let (pull, journal) = (json(&world.read(READY_PULL)), world.journal(2));
    let question = json(&world.read("repo/.git/dispatch/issues/3.json"))["comments"].clone();

    assert_eq!(world.once().is("ready").task(4)["state"], "ready");
    assert_eq!(json(&world.read("repo/.git/dispatch/issues/3.json"))["comments"], question);
    world.dispatch(&["answer", "3", "It should print `works`."]).ok();
    assert_eq!(world.once().is("ready").task(3)["state"], "ready");

    assert_eq!(world.agent.count("test"), 0, "finished calls are not made again");
    for (issue, branch) in [(3, "agent/3-blocked"), (4, "agent/4-killed")] {
        let changed = world.git(&["diff", "--name-only", "main", branch]);
        assert_eq!(changed, format!("src/feature_{issue}.sh\ntests/feature_{issue}_test.sh"));
    }
    let now = json(&world.read(READY_PULL));
    for field in ["title", "body", "head", "draft", "labels", "comments"] {
        assert_eq!(now[field], pull[field], "{field}");
    }
    assert!(world.journal(2).starts_with(&journal));

    world.git(&["merge", "--quiet", "agent/2-ready"]);
    assert_eq!(world.once().task(2)["state"], "done");
}

#[test]
fn ejected_stages_and_prompts_take_a_task_to_ready() {
    let world = World::usual();
    copy(&world, &fixture("ejected"), "repo/.dispatch");
    world.commit("Eject everything");
    world.agent.on_call("implement", 1, "write_wrong_code");
    world.add("Add the feature");

    world.once().is("ready");

    assert_eq!(world.agent.count("fix"), 1);
    for call in world.agent.calls() {
        let ejected = fs::read_to_string(fixture(&format!("ejected/prompts/{}.md", call.role))).unwrap();
        call.prompt.has(ejected.lines().find(|line| line.len() > 40 && !line.contains("{{")).unwrap());
    }
}
