//! Which issue a tick takes.

use crate::support::{Text, World};

/// Each task ends at once in a question, which shows what was taken and leaves room for the next.
fn asking(limit: usize) -> World {
    let config = format!("[queue]\nquestion_limit = {limit}");
    World::builder().config(&config).stage("ready", "echo 'Which one?'; exit 20").build()
}

#[test]
fn priority_comes_before_age_in_any_letter_case() {
    let world = asking(9);
    for label in ["bug", "p2", "P0", "P2"] {
        world.add_with("Add the feature", &["--label", label]);
    }
    for issue in [3, 2, 4, 1] {
        assert_eq!(world.once().is("blocked").because("Which one?")["issue"], issue);
    }
    world.once().is("idle");
}

#[test]
fn drafts_and_held_issues_wait_for_their_labels() {
    let world = asking(9);
    world.add_with("A draft", &["--draft"]);
    world.add_with("Unclear", &["--label", "Needs-Info"]);
    world.add_with("For a person", &["--label", "ready-for-human"]);
    world.once().is("idle").reason().has("needs-info").has("ready-for-human");
    world.dispatch(&["once", "--issue", "1", "--exit-code"]).exits(3);
    world.dispatch(&["label", "1", "READY-FOR-AGENT"]).ok();
    assert_eq!(world.once().is("blocked").because("Which one?")["issue"], 1);
    world.dispatch(&["label", "2", "--remove", "needs-info"]).ok();
    assert_eq!(world.once().is("blocked").because("Which one?")["issue"], 2);
}

#[test]
fn an_issue_waits_until_its_blocker_is_closed() {
    let world = asking(9);
    world.add_with("Second", &["--label", "P0", "--body", "Depends on #2."]);
    world.add_with("First", &["--draft"]);
    world.add_with("A slip of the pen", &["--body", "Blocked by #99"]);
    world.once().is("idle").reason().has("blocked by #2").has("#99");
    world.dispatch(&["done", "2"]).ok();
    assert_eq!(world.once().is("blocked").because("Which one?")["issue"], 1);
}

#[test]
fn issues_that_block_each_other_say_so_and_hold_up_no_other() {
    let world = asking(9);
    world.add_with("One", &["--body", "Blocked by #2"]);
    world.add_with("Two", &["--body", "Blocked by #1"]);
    world.add("Three");
    assert_eq!(world.once().is("blocked").because("Which one?")["issue"], 3);
    world.once().is("idle").reason().has("blocked by #1").has("blocked by #2");
}

#[test]
fn unanswered_questions_throttle_new_work_but_not_an_answered_task() {
    let world = asking(2);
    for _ in 0..3 {
        world.add("Add the feature");
    }
    assert_eq!(world.dispatch(&["once", "--json", "--issue", "2"]).tick()["issue"], 2);
    assert_eq!(world.once()["issue"], 1);
    world.once().is("throttled").reason().has("question_limit").has("#1, #2");
    world.dispatch(&["once", "--json", "--issue", "3"]).tick().is("throttled");
    world.dispatch(&["answer", "2", "The first."]).ok();
    assert_eq!(world.once().is("blocked").because("Which one?")["issue"], 2);
    world.dispatch(&["cancel", "1"]).ok();
    assert_eq!(world.once().is("blocked").because("Which one?")["issue"], 3);
}
