use regex::Regex;
use serde_json::Value;

use super::{handed_off, in_order};
use crate::support::github::GitHub;
use crate::support::hosted::{Hosted, Served, Who};
use crate::support::{Text, World};

fn json(world: &World, arguments: &[&str]) -> Value {
    serde_json::from_str(&world.dispatch(&[arguments, &["--json"]].concat()).ok().stdout).unwrap()
}

#[test]
fn a_terminal_gets_no_markup_and_json_gets_the_evidence() {
    let world = handed_off();

    let text = world.show(1);

    in_order(&text, &["Add the feature\n", "\nAgent's summary. Wrote", "\nVerified by dispatch at", "\n    FAILED"]);
    for markup in ["<details", "summary>", "<!--", "dispatch:", "**", "##", "```", "\x1b", "ok tests/"] {
        text.lacks(markup);
    }
    let shown = json(&world, &["show", "1"]);
    assert_eq!(shown["evidence"], json(&world, &["evidence", "main..agent/1-add-the-feature"]));
    assert_eq!((&shown["state"], &shown["evidence"]["grade"]), (&"ready".into(), &"exit-code".into()));
    shown["text"].as_str().unwrap().has("### Verified by dispatch at");
    world.add("Not started");
    assert_eq!(json(&world, &["show", "2"]).get("evidence"), Some(&Value::Null));
}

#[test]
#[ignore = "slow"]
fn after_a_review_there_is_one_summary_and_what_was_asked_for() {
    let github = GitHub::green("");
    let old_prompt = "Let your summary say what this round changed.\n{% include \"builder\" %}";
    github.push("main", ".dispatch/prompts/fix.md", old_prompt);
    let answer = r#"{"summary": "Adds it, with notes.", "threads": [{"id": "T1", "outcome": "fixed"}]}"#;
    github.world.agent.on("fix", &format!("write_code; echo '{answer}'"));
    github.approved("Add the feature");
    github.world.once().is("ready");
    let first = github.only_pull();
    first.body.has("after @owner approved the issue").lacks("Since your review");

    github.request_changes(Who::Owner, first.number, "Add notes.", &[("src/feature_1.sh", "Rename it.")]);
    github.run().is("ready");

    let pull = github.only_pull();
    let parts = [
        "**Agent's summary.** Adds it, with notes.",
        &format!("### Verified by dispatch at {}", &pull.head[..7]),
        "### Since your review\n- You asked: \"Add notes.\"",
        "\"Rename it.\" The agent says that this is fixed.",
        &format!("/greet/compare/{}...{}", first.head, pull.head),
    ];
    in_order(pull.body.lacks("Wrote the feature"), &parts);
    assert!(!Regex::new(r"(?i)\b(tick|lane|stage|step|gate)s?\b").unwrap().is_match(&pull.body), "{}", pull.body);
    in_order(&github.world.agent.prompts("fix")[0], &["Let your summary say", "**the whole change**"]);
}

#[test]
fn the_failing_output_shows_no_path_of_this_machine() {
    let paths = r#"echo "FAILED in $PWD, $HOME/.cache, $WORLD/repo/data and ${DISPATCH_TEST_RESULTS:-}""#;
    let world = World::builder().file("paths.sh", paths).config("checks.test = 'bash paths.sh; bash test.sh'").build();
    world.add("Add the feature");

    world.once().is("ready");

    let text = json(&world, &["show", "1"])["text"].take();
    let text = text.as_str().unwrap().has("FAILED in ., ~/.cache, [repository]/data and [state]/");
    text.lacks(world.path("").to_str().unwrap());
}
