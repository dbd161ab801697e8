//! What keeps an approved issue from starting: a blocker that was never delivered, or a person's pull request for it.

use crate::support::github::{GitHub, OWNER, REPOSITORY};
use crate::support::hosted::{APPROVED, Hosted, Who};
use crate::support::{Text, World};

fn close(github: &GitHub, issue: u64, reason: &str) {
    github.set_open(issue, false);
    github.state().touch(issue).state_reason = Some(reason.into());
}

fn persons_pull(github: &GitHub, body: &str) -> u64 {
    let head = github.git(&["commit-tree", "-p", "origin/main", "-m", "A person's change", "origin/main^{tree}"]);
    github.git(&["push", "--quiet", "origin", &format!("{head}:refs/heads/mine")]);
    github.state().open_pull(OWNER, "My change", body, "mine", "main")
}

fn status(world: &World) -> String {
    world.dispatch(&["status"]).ok().stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn on_github_only_a_delivered_blocker_lets_its_dependants_start() {
    let github = GitHub::green("");
    let blocker = github.file(Who::Owner, "Decide first", "A person's job.");
    let written = github.approved("Written");
    github.edit(Who::Owner, written, &format!("Blocked by #{blocker}"));
    let linked = github.approved("Linked");
    github.state().touch(linked).blocked_by.push(blocker);
    let pull = persons_pull(&github, "An attempt.");
    github.close_pull(pull);
    let after_pull = github.approved("After a pull request");
    github.edit(Who::Owner, after_pull, &format!("Depends on #{pull}"));

    for (reason, how) in [("NOT_PLANNED", "as not planned"), ("DUPLICATE", "as a duplicate")] {
        close(&github, blocker, reason);
        let status = status(&github.world);
        assert_eq!(status.matches(&format!("#{blocker}, which was closed {how}")).count(), 2, "{status}");
        status.has(&format!("#{pull}, which was closed without a merge"));
    }
    github.world.once().is("idle");

    close(&github, blocker, "COMPLETED");
    github.world.dispatch(&["once", "--dry-run"]).ok().stdout.has(&format!("would take #{written} "));
    status(&github.world).has(&format!("#{linked} Linked after #{written}"));
}

#[test]
fn promote_passes_over_an_issue_whose_other_blocker_was_not_planned() {
    let github = GitHub::green("[queue]\npromote = true");
    let file = |body: &str| github.file(Who::Owner, "Add a feature", body);
    let last = file("A person's job.");
    let dropped = file("Another.");
    let free = file(&format!("Blocked by #{last}"));
    let written = file(&format!("Blocked by #{last} and #{dropped}"));
    let linked = file(&format!("Blocked by #{last}"));
    github.state().touch(linked).blocked_by.push(dropped);
    close(&github, dropped, "NOT_PLANNED");

    github.world.dispatch(&["done", &last.to_string()]).ok();

    let approved = [free, written, linked].map(|issue| github.state().items[&issue].has_label(APPROVED));
    assert_eq!(approved, [true, false, false]);
}

#[test]
fn on_the_local_forge_a_blocker_that_was_not_planned_holds() {
    let world = World::usual();
    world.add_with("An idea", &["--draft"]);
    world.add_with("Another", &["--draft"]);
    world.add_with("Build on both", &["--body", "Blocked by #1 and #2"]);

    world.dispatch(&["done", "1"]).ok();
    world.dispatch(&["close", "2"]).ok();

    world.once().is("idle");
    status(&world).has("#2, which was closed as not planned");

    world.dispatch(&["done", "2"]).ok();
    world.dispatch(&["once", "--dry-run"]).ok().stdout.has("would take #3 ");
}

#[test]
fn on_the_local_forge_a_pull_request_holds_until_it_is_merged_and_close_then_holds_nothing() {
    let world = World::usual();
    world.add_with("An idea", &["--draft"]);
    world.add("Add the feature");
    world.once().is("ready");
    world.add_with("Build on it", &["--body", "Blocked by PR #1"]);
    world.add_with("Build on its issue", &["--body", "Blocked by #2"]);
    status(&world).has("blocked by PR #1");

    world.git(&["merge", "--quiet", "agent/2-add-the-feature"]);
    world.dispatch(&["close", "2"]).ok().stdout.has("#2 is done");

    status(&world).has("#4 Build on its issue").lacks("blocked by");
}

#[test]
fn a_persons_pull_request_is_seen_however_it_names_the_issue() {
    let github = GitHub::green("");
    let issue = github.approved("Add the feature");
    let pull = persons_pull(&github, "");
    let item = github.state().items[&issue].clone();
    let url = github.state().page_url(&item);
    let taken = format!("would take #{issue} ");
    let rows = [
        (format!("Fixes {url}"), true),
        (format!("Fixes {REPOSITORY}#{issue}"), true),
        (format!("Fixes owner/library#{issue}, and is like #{issue}"), false),
    ];

    for (body, closes_it) in rows {
        github.edit(Who::Owner, pull, &body);
        let plan = github.world.dispatch(&["once", "--dry-run"]).ok().stdout;
        assert_eq!(plan.contains(&taken), !closes_it, "{body}: {plan}");
    }
}
