use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{ASK, handed_off, in_order};
use crate::support::github::GitHub;
use crate::support::hosted::Hosted;
use crate::support::{Text, World};

fn contents(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let Ok(entries) = path.read_dir() else { return [(path.into(), std::fs::read(path).unwrap_or_default())].into() };
    entries.flat_map(|entry| contents(&entry.unwrap().path())).chain([(path.into(), Vec::new())]).collect()
}

/// What it says, once it is seen to have changed no file.
#[track_caller]
fn rehearse(world: &World, options: &[&str]) -> String {
    let all = || ["repo", "state", "home", "tmp", "agent"].into_iter().flat_map(|name| contents(&world.path(name)));
    let before: BTreeMap<_, _> = all().collect();
    let said = world.dispatch(&[&["once", "--dry-run"], options].concat()).ok().stdout;
    let after: BTreeMap<_, _> = all().collect();
    let changed: Vec<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
    assert!(changed.is_empty(), "{changed:#?}");
    said
}

#[test]
fn it_names_the_issue_that_the_tick_then_takes() {
    let world = World::usual();
    rehearse(&world, &[]).has("would take nothing; idle");
    world.dispatch(&["once", "--dry-run", "--exit-code"]).exits(3);
    world.add("Oldest");
    world.add_with("Dependent", &["--label", "P0", "--body", "Depends on #1"]);
    world.add_with("Urgent", &["--label", "P1"]);
    in_order(&rehearse(&world, &["--exit-code"]), &["would skip #2", "#1", "would take #3 \"Urgent\"", "`P1`"]);
    rehearse(&world, &["--issue", "1"]).has("would take #1");
    rehearse(&world, &["--json"]).has(r#""issue":3"#).has(r#""would":"take""#);

    world.agent.on("premise", ASK);
    world.once().is("blocked").reason().has("#3").has("Which greeting?");
    world.dispatch(&["answer", "3", "Hello."]).ok();
    rehearse(&world, &[]).has("would continue #3");
    world.dispatch(&["stop"]).ok();
    rehearse(&world, &[]).has("would take nothing; stopped");
}

#[test]
fn it_and_status_see_past_a_merge_and_a_conflict_without_recording_either() {
    let world = handed_off();
    world.add_with("Dependent", &["--body", "Blocked by #1"]);
    world.add("Add another");
    let status = || world.dispatch(&["status"]).ok().stdout;
    in_order(&status(), &["Waiting for you", "#3 Add another", "cannot start yet", "PR 1"]);
    world.write("repo/src/feature_1.sh", "# The owner's own.\n");
    world.commit("Conflict");
    rehearse(&world, &[]).has("conflicts").has("would continue #1");
    world.git(&["reset", "--quiet", "--hard", "agent/1-add-the-feature"]);
    in_order(&rehearse(&world, &[]), &["would end the task for #1", "merged", "would take #2"]);
    in_order(status().lacks("Waiting for you"), &["#1", "merged", "#2 Dependent", "the next tick starts it"]);
}

#[test]
fn on_github_it_only_reads() {
    let github = GitHub::green("");
    github.approved("Add the feature");
    let requests = github.during(|| rehearse(&github.world, &[]).has("would take #1").len());
    assert!(!requests.is_empty() && !requests.iter().any(|request| request.writes()));
}

#[test]
fn it_names_the_fault_that_then_pauses_the_tick() {
    let world = World::builder().config("[agent]\ncommand = ['no-such-agent']").build();
    world.add("Add the feature");

    rehearse(&world, &[]).has("paused").has("no-such-agent").lacks("would take #1");

    world.once().is("paused").because("no-such-agent");
}
