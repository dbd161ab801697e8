//! The commands that the agents suggest, run before and after the change.

use serde_json::{Value, json};

use crate::support::github::GitHub;
use crate::support::hosted::Hosted;
use crate::support::{Text, World};

const SECRET: &str = "dummy-secret-of-an-example";
const PICTURE: &str = r#"{ printf GIF89a; ls src; } >"$DISPATCH_ARTIFACTS/page.gif""#;

/// The role does as usual, and adds the example to its answer.
fn suggest(world: &World, role: &str, example: Value) {
    world.write(&format!("{role}.example"), &format!(r#", "example": {example}}}"#));
    world.agent.on(role, &format!(r#"answer=$(usual); echo "${{answer%\}}}}"; cat "$WORLD/{role}.example""#));
}

fn examples(world: &World) -> Value {
    serde_json::from_str::<Value>(&world.dispatch(&["show", "1", "--json"]).ok().stdout).unwrap()["examples"].take()
}

#[test]
#[ignore = "slow"]
fn both_examples_run_before_each_review_and_the_base_only_once() {
    let config = format!("[workspace]\nsetup = 'echo set-up >made'\nenv = ['API_TOKEN={SECRET}']");
    let builder = World::builder().config(&config).file(".gitignore", "made\n");
    let world = builder.stage("verify", "dispatch step checks; dispatch step review").build();
    let command = "echo run >>$WORLD/runs; cat made; for file in src/*; do . $file; done; feature_1 2>/dev/null";
    suggest(&world, "premise", json!({"command": command, "expected": "works"}));
    let command = format!(r#"{PICTURE}; echo {SECRET} | tee "$DISPATCH_ARTIFACTS/note.txt""#);
    suggest(&world, "implement", json!({"command": command, "expected": "absent"}));
    world.agent.on_call("review", 1, "blocker 'it is wrong'");
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(world.read("runs").lines().count(), 3);
    let examples = examples(&world);
    assert_eq!((&examples[0]["by"], &examples[1]["by"]), (&json!("premise"), &json!("builder")));
    assert_eq!(examples[0]["before"]["exit"], 127);
    assert_eq!(examples[0]["after"], json!({"exit": 0, "output": "set-up\nworks\n", "files": []}));
    let path = |position: usize| examples[1]["after"]["files"][position].as_str().unwrap();
    std::fs::read_to_string(path(0)).unwrap().lacks(SECRET);
    assert_eq!(std::fs::read_to_string(path(1)).unwrap(), "GIF89afeature_1.sh\ngreet.sh\n");
    format!("{:?}", world.journal(1)).lacks(SECRET);
    world.agent.prompts("review")[0].has("set-up\nworks").has("lacks what was expected");
    world.show(1).has("Before and after").has("does not print what was expected").has(path(1));
    world.dispatch(&["log", "1"]).ok().stdout.has("the premise's example exited 127 on the base, and exited 0");
    world.git(&["ls-tree", "-r", "--name-only", tick.text("head")]).lacks("page.gif");
    assert_eq!(world.dispatch(&["report", "-o", "-"]).ok().stdout.matches("base64,R0lGODlh").count(), 2);
    world.dispatch(&["recheck", "1"]).ok();
    assert_eq!(world.read("runs").lines().count(), 3);
}

#[test]
#[ignore = "slow"]
fn an_example_that_hangs_or_asks_for_a_pause_costs_no_call() {
    let world = World::builder().config("[limits]\ncheck_time = '3s'").stage("verify", "dispatch step checks").build();
    suggest(&world, "premise", json!({"command": "rm -rf src tests; exit 69"}));
    suggest(&world, "implement", json!({"command": "[ ! -f src/feature_1.sh ] || sleep 600"}));
    world.add("Add the feature");

    world.once().is("ready");

    assert_eq!(world.agent.roles(), ["premise", "test", "implement"]);
    assert_eq!(examples(&world)[1]["after"]["exit"], Value::Null);
    world.show(1).has("Nothing differs").has("timed out");
}

#[test]
#[ignore = "slow"]
fn github_gets_the_images_outside_every_branch_and_may_refuse_them() {
    for is_refused in [false, true] {
        let github = GitHub::green("");
        let origin = |args: &[&str]| github.world.git(&[&["-C", &github.clone_url()], args].concat());
        if is_refused {
            origin(&["config", "receive.hideRefs", "refs/dispatch/images"]);
        }
        suggest(&github.world, "implement", json!({"command": PICTURE}));
        github.approved("Add the feature");

        github.world.once().is("ready");

        let body = github.only_pull().body;
        if is_refused {
            body.has("It wrote `page.gif`").lacks("![");
            github.world.dispatch(&["log", "1"]).ok().stdout.has("could not upload");
            continue;
        }
        let commit = origin(&["rev-list", "refs/dispatch/images/2"]);
        let (_, rest) = body.split_once(&format!(" | ![After]({}/", github.url())).expect(&body);
        let file = rest.split_once(&format!("/blob/{commit}/")).unwrap().1.split_once("?raw=true) |").unwrap().0;
        assert_eq!(origin(&["show", &format!("{commit}:{file}")]), "GIF89afeature_1.sh\ngreet.sh");
        assert_eq!(origin(&["branch", "--contains", &commit]), "");
    }
}
