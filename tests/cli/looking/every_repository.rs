//! `status --all` and `report --all`.

use std::fs;

use serde_json::Value;

use super::{ASK, in_order};
use crate::support::github::GitHub;
use crate::support::hosted::Hosted;
use crate::support::{Text, World};

fn repositories(world: &World, code: i32) -> Vec<Value> {
    let json = world.dispatch(&["-C", "../home", "status", "--all", "--json"]).exits(code).tick().json;
    json["repositories"].as_array().unwrap().clone()
}

#[test]
fn each_is_shown_from_anywhere_and_one_that_is_broken_or_gone_hides_no_other() {
    let world = World::usual();
    world.dispatch(&["status", "--all"]).ok().stdout.has("no repositories yet");
    world.agent.on("premise", ASK);
    for name in ["a shop", "broken", "gone"] {
        let folder = format!("../{name}");
        world.git(&["clone", "--quiet", "--template=", ".", &folder]);
        world.git(&["-C", &folder, "remote", "remove", "origin"]);
        world.dispatch(&["-C", &folder, "add", &format!("Work in {name}")]).ok();
    }
    world.dispatch(&["-C", "../a shop", "once"]).ok();
    let all = repositories(&world, 0);
    assert_eq!(all.iter().map(|one| one["outcome"].as_str()).collect::<Vec<_>>(), [Some("blocked"), None, None]);

    fs::remove_dir_all(world.path("gone")).unwrap();
    world.dispatch(&["status", "--all"]).ok().stdout.has("Work in broken").has("no longer exists");
    world.dispatch(&["status", "--all", "--exit-code"]).exits(69);
    world.write("broken/.dispatch/config.toml", "[checks]\ntest = 1\n");
    world.git(&["-C", "../broken", "commit", "--quiet", "--all", "--message", "Break the configuration"]);

    let status = world.dispatch(&["-C", "../home", "status", "--all"]).exits(69).stdout;
    let answer = format!("dispatch -C '{}' answer 1", world.path("a shop").display());
    in_order(
        &status,
        &["/a shop\n", "Which greeting?", &answer, "/broken\n", "config.toml", "/gone\n", "no longer exists"],
    );
    let all = repositories(&world, 69);
    assert_eq!(all.iter().map(|one| one["error"].as_str()).collect::<Vec<_>>(), [None, Some("broken"), Some("gone")]);
    assert!(all[1].get("tasks").is_none(), "a failed read is not an empty list");

    let page = world.dispatch(&["-C", "../home", "report", "--all", "--output", "-"]).ok();
    page.stdout.has("3 repositories").has("Which greeting?").has("config.toml").has("no longer exists");
    page.stderr.has("warning: broken").has("warning: gone");
}

#[test]
#[ignore = "slow"]
fn both_lanes_are_shown_and_a_pull_request_that_passed_both_counts_once() {
    let github = GitHub::with_lanes("");
    let world = &github.world;
    github.approved("Add the feature");
    world.once().is("ready");
    let status = world.dispatch(&["status", "--all"]).ok().stdout;
    in_order(status.lacks("Waiting for you"), &["in the land lane", ", land lane", "PR 2", "the next tick starts it"]);
    world.dispatch(&["--lane", "land", "once", "--dry-run"]).ok().stdout.has("would take PR 2");

    let landed = world.dispatch(&["--lane", "land", "once"]).ok();
    landed.stdout.has("merged: ");
    landed.stderr.has("PR 2 for #1 SYNC");
    world.once().is("idle");

    in_order(&world.dispatch(&["--lane", "land", "log", "2"]).ok().stdout, &["SYNC", "MERGE", "DEPLOY"]);
    world.dispatch(&["report", "--output", "-"]).ok().stdout.has(">1 PR<").has("land lane").has("DEPLOY");
    world.dispatch(&["recheck", "2"]).ok().stdout.has("failed without the change").has("The evidence holds.");
}
