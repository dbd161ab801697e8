use crate::support::github::GitHub;
use crate::support::hosted::split::{PLAN, is_filed_once_accepted_and_closes_with_its_last_part as story};
use crate::support::hosted::{Hosted, Who, next_second};
use crate::support::local::Local;
use crate::support::{Text, World};

#[test]
#[ignore = "slow"]
fn on_the_local_forge_a_split_issue_closes_with_its_last_part() {
    story::<Local>();
}

#[test]
#[ignore = "slow"]
fn on_github_a_split_issue_closes_with_its_last_part() {
    story::<GitHub>();
}

fn proposed<H: Hosted>() -> H {
    let forge = H::start(World::builder());
    forge.world().agent.on("premise", PLAN);
    forge.approved("Add everything");
    forge.world().once().is("blocked");
    forge
}

#[test]
fn other_words_go_to_the_agent_and_accept_no_later_plan() {
    let local = proposed::<Local>();
    let world = local.world();
    local.comment(Who::Owner, 1, "/dispatch split");
    local.comment(Who::Owner, 1, "Wait, counting is not needed.");

    world.once().is("blocked");
    world.once().is("idle");

    world.agent.prompts("premise")[1].has("counting is not needed").has("It counts.");
    local.issue(1).comments.concat().has("`/dispatch split` changed nothing");
    assert_eq!(world.add("The next issue"), 2);
}

#[test]
#[ignore = "slow"]
fn a_part_gets_the_agent_that_its_parent_asks_for() {
    let other = "[agents.other]\nenv = ['WHO=other']";
    let local = Local::start(World::builder().config(other));
    local.world().agent.on("premise", PLAN);
    local.approved("Add everything");
    local.label(1, "use:other");
    local.world().once().is("blocked");

    local.comment(Who::Owner, 1, "/dispatch split");
    local.world().dispatch(&["once", "--issue", "1"]);

    assert!(local.issue(2).labels.contains(&"use:other".into()));
}

#[test]
fn an_outsider_files_nothing_and_a_part_that_is_closed_by_hand_is_a_question() {
    let github = proposed::<GitHub>();
    let world = github.world();
    world.dispatch(&["stop"]).ok();
    github.comment(Who::Outsider, 1, "/dispatch split");
    world.once();
    assert_eq!(github.state().items.len(), 1);

    github.comment(Who::Owner, 1, "/dispatch split");
    world.once();
    next_second();
    github.set_open(4, false);
    world.once();
    github.issue(1).comments.pop().unwrap().has("4 is closed without a merge");
    assert!(github.issue(1).labels.contains(&"needs-info".into()));

    next_second();
    github.set_open(4, true);
    world.once();
    assert!(!github.issue(1).labels.contains(&"needs-info".into()));
    assert_eq!(world.agent.roles(), ["premise"]);
}

#[test]
fn what_is_left_of_a_split_goes_to_the_agent_only_when_no_part_is_open() {
    let local = proposed::<Local>();
    let world = local.world();
    let settle = |commands: &[&[&str]]| {
        commands.iter().for_each(|command| drop(world.dispatch(command).ok()));
        world.dispatch(&["once", "--json", "--issue", "1"]).tick()
    };
    settle(&[&["answer", "1", "/dispatch split"]]).is("idle");
    settle(&[&["close", "4"]]).is("idle").because("#1 waits for an answer");
    settle(&[&["answer", "1", "Count words instead."], &["done", "2"]]).is("idle").because("#1 waits for its parts");

    settle(&[&["done", "3"]]).is("blocked");
    world.agent.prompts("premise")[1].has("#2 is merged:\n```\nRead the input").has("#4 is closed without a merge:");

    // A new task for the issue must not file the parts again while they are at work.
    settle(&[&["answer", "1", "/dispatch split"]]).is("idle");
    settle(&[&["cancel", "1"], &["label", "1", "ready-for-agent"]]).is("idle").because("its part #5 is still open");
    assert_eq!(world.agent.count("premise"), 2);
}
