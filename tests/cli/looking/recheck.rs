use serde_json::Value;

use super::{handed_off, in_order};
use crate::support::github::{GitHub, TOKEN};
use crate::support::hosted::Hosted;
use crate::support::{Text, World};

const PULL: &str = "repo/.git/dispatch/pulls/1.json";

#[test]
fn a_teammate_repeats_it_from_the_pull_request_alone_with_no_credential_in_reach() {
    let github = GitHub::green("[checks]\nlint = 'env >>$WORLD/seen'");
    let world = &github.world;
    // Their clone is older than the work.
    github.git(&["status"]);
    github.approved("Add the feature");
    world.once().is("ready");
    let pull = github.only_pull();
    pull.body.has("`dispatch recheck 1`");
    world.write("seen", "");

    for number in ["1", "2"] {
        let mut command = world.dispatch_command(&["-C", "../clone", "recheck", number]);
        command.env("DISPATCH_STATE", world.path("their-state"));
        let said = world.start(command).finish().ok().stdout;
        let green = format!("✓ `test` passed at {}", &pull.head[..7]);
        in_order(&said, &["PR 2 for #1", "✓ `test` failed", &green, "✓ `lint` passed", "The evidence holds."]);
    }

    world.read("seen").has("their-state").lacks(TOKEN);
    assert_eq!(github.git(&["status", "--porcelain"]), "");
    assert_eq!(world.agent.calls().len(), 4);
}

#[test]
fn no_remembered_result_is_believed_and_each_command_runs_in_the_sandbox() {
    let config = r#"
        [checks]
        test = '[ "$CONFINED" ] || exit 7; [ ! -e $WORLD/forced ] || exit "$(cat $WORLD/forced)"; bash test.sh'
        [workspace]
        sandbox = ["env", "CONFINED=yes"]
        setup = '[ ! -e $WORLD/no-registry ]'
    "#;
    let world = World::builder().config(config).build();
    world.add("Add the feature");
    world.dispatch(&["recheck", "1"]).exits(2).stderr.has("no open pull request");
    world.once().is("ready");
    world.show(1).has("dispatch recheck 1").lacks("dispatch:evidence");
    let journal = world.journal(1);
    world.dispatch(&["recheck", "1"]).ok().stderr.lacks("sandbox");

    for (code, marks) in [("0", ["✗ `test` passed", "✓ `test` passed"]), ("1", ["✓ `test` failed", "✗ `test` failed"])]
    {
        world.write("forced", code);
        let said = world.dispatch(&["recheck", "1"]).exits(1).stdout;
        in_order(&said, &[marks[0], marks[1], "does not hold: 1 difference"]);
    }
    world.write("no-registry", "");
    world.dispatch(&["recheck", "1"]).exits(1).stdout.has("✗ `setup` failed").lacks("`test`");
    assert_eq!(world.journal(1), journal);
}

#[test]
fn an_edited_text_or_a_moved_head_is_a_difference_and_runs_nothing_new() {
    let world = handed_off();
    let stored: Value = serde_json::from_str(&world.read(PULL)).unwrap();
    let (body, branch) = (stored["body"].as_str().unwrap(), stored["branch"].as_str().unwrap());
    let [head, red] = ["", "^"].map(|back| world.git(&["rev-parse", &format!("{branch}{back}")]));
    let with_body = |body: String| {
        let mut edited = stored.clone();
        edited["body"] = body.into();
        world.write(PULL, &edited.to_string());
        world.dispatch(&["recheck", "1"])
    };

    let planted = body.replace("bash test.sh", "touch $WORLD/ran").replace(r#""test""#, r#""touch $WORLD/ran""#);
    with_body(planted).exits(1).stdout.has("not a configured check");
    assert!(!world.exists("ran"));
    with_body(body.replace(&red, &head)).exits(1).stdout.has("is not an earlier commit");
    with_body(body.replace(&red, &world.git(&["rev-parse", "main"]))).exits(1).stdout.has("it should have failed");
    with_body("Trust me.".into()).exits(2).stderr.has("no evidence");

    world.git(&["checkout", "--quiet", branch]);
    world.write("repo/README.md", "More.\n");
    world.commit("Add to it");
    with_body(body.into()).exits(1).stdout.has("but the head is now");
}
