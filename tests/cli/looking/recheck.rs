use regex::Regex;
use serde_json::Value;

use super::{handed_off, in_order};
use crate::support::github::{GitHub, TOKEN};
use crate::support::hosted::Hosted;
use crate::support::{Text, World};

const PULL: &str = "repo/.git/dispatch/pulls/1.json";
const FAILS_WITHOUT: &str = "✓ the test command failed without the change";

#[test]
#[ignore = "slow"]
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
        in_order(&said, &["PR 2 for #1", &green, "✓ `lint` passed", FAILS_WITHOUT, "FAILED", "The evidence holds."]);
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

    for (code, marks) in
        [("0", ["✓ `test` passed", "✗ the pull request claims more"]), ("1", ["PR 1", "✗ `test` failed"])]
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
    let body = stored["body"].as_str().unwrap();
    let branch = stored["branch"].as_str().unwrap();
    let [head, red] = ["", "^"].map(|back| world.git(&["rev-parse", &format!("{branch}{back}")]));
    let with_body = |body: String| {
        let mut edited = stored.clone();
        edited["body"] = body.into();
        world.write(PULL, &edited.to_string());
        world.dispatch(&["recheck", "1"])
    };

    let planted = body.replace(r#""test""#, r#""touch $WORLD/ran""#);
    with_body(planted).ok().stdout.has("not a configured check").has(FAILS_WITHOUT);
    with_body(body.replace("exit-code", "named")).exits(1).stdout.has("claims more than this run shows");

    // An older dispatch claimed only a commit at which the test fails.
    let body = &Regex::new(r#","tests":\{.*?\}"#).unwrap().replace(body, "").into_owned();
    with_body(body.into()).ok().stdout.has(&format!("✓ `test` failed (it exited 1) at {}", &red[..7]));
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

#[test]
fn the_named_tests_must_fail_again_also_after_the_merge_and_no_hunk_is_reverted() {
    let run = r#"echo run >>$WORLD/runs; mkdir -p out; name=$(cat $WORLD/name) failure=
        bash test.sh || failure='<failure/>'
        echo "<testsuite><testcase name='$name'>$failure</testcase></testsuite>" >out/all.xml
        [ -z "$failure" ]"#;
    let config = "[checks]\ntest = 'bash run'\n[evidence]\nreport = 'out/*.xml'";
    let world = World::builder().config(config).file("run", run).file(".gitignore", "out\n").build();
    world.write("name", "adds");
    world.add("Add the feature");
    world.once().is("ready");
    world.show(1).has("1 test fails without this change and passes with it: `adds`.");
    world.git(&["merge", "--quiet", "agent/1-add-the-feature"]);
    world.write("runs", "");

    world.dispatch(&["recheck", "1"]).ok().stdout.has("✓ 1 test failed without the change").has("    adds\n");

    assert_eq!(world.read("runs").lines().count(), 5, "the base, the head, twice without the change, and as written");
    world.write("name", "another");
    world.dispatch(&["recheck", "1"]).exits(1).stdout.has("1 test that the pull request names did not fail");
}
