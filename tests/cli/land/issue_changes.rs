//! What people do on the issue once its work has been reviewed.

use super::{handed_off, said};
use crate::support::Text;
use crate::support::github::{GitHub, Moment, OWNER};
use crate::support::hosted::landing::assert_unmerged;
use crate::support::hosted::lanes::Staged;
use crate::support::hosted::{Hosted, Who, next_second};

const NOTE: &str = "> **The issue was edited after this work was reviewed.**";

#[test]
#[ignore = "slow"]
fn a_request_before_the_claim_is_acted_on_once() {
    let github = handed_off("");
    github.comment(Who::Owner, 1, "/dispatch Say why it exists.");
    github.world.once().is("idle");

    github.run_land().is("merged");

    github.world.agent.prompts("fix")[0].has("Say why it exists.");
    assert_eq!(said(&github, 2).matches("working on this request").count(), 1);
}

#[test]
#[ignore = "slow"]
fn a_release_before_the_claim_stops_the_merge() {
    let github = handed_off("");
    github.comment(Who::Owner, 1, "/dispatch release");

    github.land();

    assert_unmerged(&github, 2);
    said(&github, 2).has("will not touch this pull request again");
}

#[test]
#[ignore = "slow"]
fn an_edit_after_the_handoff_is_said_first_and_holds_the_merge() {
    let github = handed_off("");
    let before = github.pull(2).body;
    next_second();
    github.state().edit(OWNER, 1, "It should also print the date.");
    github.world.once().is("idle");
    let after = github.pull(2).body;
    assert!(after.starts_with(NOTE) && after.ends_with(&before), "{after}");

    github.run_land().is("blocked").text("question").has("#1 was edited");
    assert_unmerged(&github, 2);

    github.comment_on_pull(Who::Owner, 2, "/dispatch retry");
    github.run_land().is("merged");
}

#[test]
#[ignore = "slow"]
fn an_edit_before_the_handoff_is_reviewed() {
    let github = GitHub::green("");
    github.approved("Add the feature");
    github.around_writes(|moment, request, state| {
        if moment == Moment::Before && request.has("POST /repos/owner/greet/pulls") {
            state.edit(OWNER, 1, "It should also print the date.");
        }
        true
    });

    github.world.once().is("ready");

    assert_eq!(github.world.agent.roles(), ["premise", "test", "implement", "review", "review"]);
    github.world.agent.prompts("review")[1].has("also print the date");
    github.pull(2).body.lacks(NOTE);
}
