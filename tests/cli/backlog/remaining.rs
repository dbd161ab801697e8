use crate::support::github::GitHub;
use crate::support::hosted::lanes::{self, Staged};
use crate::support::hosted::{APPROVED, Hosted, QUICK_CI, Who};
use crate::support::local::Local;
use crate::support::{Text, World};

const PARTLY: &str =
    r#"write_code; echo '{"summary": "Wrote half.", "remaining": "The CSV export, which closes #1."}'"#;

fn partly_done<H: Hosted>() -> H {
    let forge = H::start(World::builder().config(QUICK_CI));
    forge.world().agent.on_call("implement", 1, PARTLY);
    forge.approved("Add the feature");
    forge.run().is("ready");
    forge
}

fn stays_open_after_its_merge(forge: &impl Hosted) {
    forge.squash_merge(forge.only_pull().number);
    forge.world().once().is("idle");

    let issue = forge.issue(1);
    assert_eq!((issue.open, issue.labels), (true, Vec::new()));
    issue.comments.last().unwrap().has("did only a part of this issue").has("> The CSV export");
}

#[test]
fn a_part_of_an_issue_says_so_first_and_the_rest_waits_for_a_new_approval() {
    let local = partly_done::<Local>();
    let world = local.world();
    let body = local.only_pull().body;
    let paragraphs: Vec<&str> = body.split("\n\n").collect();
    assert!(paragraphs[0].starts_with("Part of #1. ") && paragraphs[1].contains("The CSV export"), "{body}");
    world.agent.prompts("review")[0].has("The CSV export").lacks("Wrote half.");

    stays_open_after_its_merge(&local);

    world.agent.on("premise", r#"echo '{"verdict": "question", "question": "Which columns?"}'"#);
    local.label(1, APPROVED);
    world.once().is("blocked");
    world.agent.prompts("premise")[1].has("The CSV export");
}

#[test]
#[ignore = "slow"]
fn on_github_a_task_that_lost_its_journal_still_leaves_the_issue_open() {
    let github = partly_done::<GitHub>();
    std::fs::remove_dir_all(github.world().path("state")).unwrap();
    github.world().once().is("idle");

    stays_open_after_its_merge(&github);
}

#[test]
#[ignore = "slow"]
fn done_leaves_the_issue_open_without_a_journal_too() {
    let local = partly_done::<Local>();
    std::fs::remove_dir_all(local.world().path("state")).unwrap();

    local.world().dispatch(&["done", "1"]).ok().stdout.has("partly done");

    assert!(local.issue(1).open);
}

#[test]
#[ignore = "slow"]
fn only_new_work_makes_it_whole() {
    let local = partly_done::<Local>();
    let world = local.world();
    local.push("main", "src/feature_1.sh", "feature_1() { echo other; }\n");
    world.agent.on_call("fix", 1, r#"echo '{"question": "Which one wins?"}'"#);
    world.agent.on_call("fix", 3, r#"echo '{"summary": "Nothing else was asked."}'"#);
    world.once().is("blocked");
    local.comment(Who::Owner, 1, "Ours.");
    world.once().is("ready");
    local.only_pull().body.has("Part of #1.");

    world.agent.on("fix", r#"write_code; echo '{"summary": "Wrote it all.", "remaining": "None."}'"#);
    local.comment(Who::Owner, 1, "/dispatch add the export too");
    world.once().is("ready");
    world.agent.prompts("fix")[3].has("The CSV export").has("This is the previous summary").lacks("round 0");
    local.only_pull().body.has("Closes #1.").lacks("CSV");
}

#[test]
#[ignore = "slow"]
fn the_land_lane_merges_a_part_and_closes_nothing() {
    let github = GitHub::staged(lanes::builder().config(QUICK_CI));
    let world = github.world();
    world.agent.on("implement", PARTLY);
    github.approved("Add the feature");
    github.run().is("ready");

    github.run_land().is("merged");
    world.once().is("idle");

    world.agent.prompts("review")[1].has("The CSV export");
    assert!(github.issue(1).open);
    github.issue(1).comments.concat().has("did only a part of this issue");
}
