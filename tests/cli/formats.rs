//! State, stages and prompts that an earlier release wrote keep working. See `tests/format*/README.md`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Text, World};

const READY_PULL: &str = "repo/.git/dispatch/pulls/2.json";

/// The folder of fixtures that one release wrote.
#[derive(Clone, Copy)]
struct Format(&'static str);

const FIRST: Format = Format("format1");
const THIRD: Format = Format("format3");

impl Format {
    fn path(self, path: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(self.0).join(path)
    }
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
fn upgraded(format: Format) -> World {
    let world = World::builder().env("DISPATCH_CONFIG", "$WORLD/config").build();
    world.write("bin/scripted-agent", "#!/usr/bin/env bash\nexec bash \"$WORLD/agent/run\"\n");
    let mut import = world.command(world.path("bin/git"));
    import.args(["fast-import", "--quiet", "--force"]);
    import.stdin(File::open(format.path("repository.fast-export")).unwrap());
    world.start(import).finish().ok();
    world.git(&["reset", "--quiet", "--hard"]);
    copy(&world, &format.path("forge"), "repo/.git/dispatch");

    // The upgrade step of an owner who has no sandbox. A commit would move the base under the stored tasks.
    let config = world.read("repo/.dispatch/config.toml");
    world.write("config/config.toml", &format!("{config}\n[workspace]\nsandbox = \"none\"\n"));

    // The folder's name is stored data too: it depends on the repository's path and id.
    let git_folder = world.path("repo/.git");
    let mut hasher = Sha256::new();
    for part in [git_folder.to_str().unwrap(), world.read("repo/.git/dispatch/id").trim()] {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    let hash: String = hasher.finalize()[..5].iter().map(|byte| format!("{byte:02x}")).collect();
    copy(&world, &format.path("state"), &format!("state/repo-{hash}"));
    world
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[track_caller]
fn finish(world: &World, issue: u64) {
    let tick = world.dispatch(&["once", "--json", "--issue", &issue.to_string()]).tick();
    assert_eq!(tick.is("ready").task(issue)["state"], "ready");
}

fn the_state_opens(format: Format) {
    let world = upgraded(format);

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

fn open_tasks_continue_and_the_ready_pull_request_is_not_rewritten(format: Format) {
    let world = upgraded(format);
    let pull = json(&world.read(READY_PULL));
    let journal = world.journal(2);
    let question = json(&world.read("repo/.git/dispatch/issues/3.json"))["comments"].clone();

    finish(&world, 4);
    assert_eq!(json(&world.read("repo/.git/dispatch/issues/3.json"))["comments"], question);
    world.dispatch(&["answer", "3", "It should print `works`."]).ok();
    finish(&world, 3);

    assert_eq!(world.agent.count("test"), 0, "finished calls are not made again");
    for (issue, branch) in [(3, "agent/3-blocked"), (4, "agent/4-killed")] {
        let changed = world.git(&["diff", "--name-only", &format!("main...{branch}")]);
        assert_eq!(changed, format!("src/feature_{issue}.sh\ntests/feature_{issue}_test.sh"));
    }
    let now = json(&world.read(READY_PULL));
    for field in ["title", "body", "head", "draft", "labels", "comments"] {
        assert_eq!(now[field], pull[field], "{field}");
    }
    assert!(world.journal(2).starts_with(&journal));

    world.git(&["merge", "--quiet", "--no-edit", "agent/2-ready"]);
    assert_eq!(world.once().task(2)["state"], "done");
}

fn ejected_stages_and_prompts_take_a_task_to_ready(format: Format) {
    let world = World::builder().config("workspace.sandbox = 'none'").build();
    copy(&world, &format.path("ejected"), "repo/.dispatch");
    world.commit("Eject everything");
    world.agent.on_call("implement", 1, "write_wrong_code");
    world.add("Add the feature");

    world.once().is("ready");

    assert_eq!(world.agent.count("fix"), 1);
    for call in world.agent.calls() {
        let ejected = fs::read_to_string(format.path(&format!("ejected/prompts/{}.md", call.role))).unwrap();
        call.prompt.has(ejected.lines().find(|line| line.len() > 40 && !line.contains("{{")).unwrap());
    }
}

macro_rules! in_each_format {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn format1() {
                super::$test(super::FIRST);
            }

            #[test]
            fn format3() {
                super::$test(super::THIRD);
            }
        }
    )*};
}

in_each_format!(
    the_state_opens,
    open_tasks_continue_and_the_ready_pull_request_is_not_rewritten,
    ejected_stages_and_prompts_take_a_task_to_ready
);

#[test]
fn a_task_that_was_killed_in_a_conflict_resolves_it() {
    let world = upgraded(THIRD);
    let published = world.git(&["rev-parse", "agent/5-conflict"]);

    finish(&world, 5);

    assert_eq!(world.agent.roles(), ["fix", "review"]);
    world.agent.prompts("fix")[0].has("conflict").has("src/feature_5.sh");
    for parent in ["main", &published] {
        world.git(&["merge-base", "--is-ancestor", parent, "agent/5-conflict"]);
    }
    assert_eq!(world.git(&["show", "agent/5-conflict:src/feature_5.sh"]), "feature_5() { echo works; }\n# call 1");
    let changed = world.git(&["diff", "--name-only", "main", "agent/5-conflict"]);
    assert_eq!(changed, "src/feature_5.sh\ntests/feature_5_test.sh");
}

#[test]
fn a_verified_commit_that_waited_to_be_pushed_is_handed_off_without_a_model_call() {
    let world = upgraded(THIRD);
    let verified = world.status().task(6)["head"].clone();
    assert_ne!(verified, world.git(&["rev-parse", "agent/6-verified"]));

    finish(&world, 6);

    assert_eq!(verified, world.git(&["rev-parse", "agent/6-verified"]));
    assert_eq!(world.agent.roles(), [""; 0]);
}
