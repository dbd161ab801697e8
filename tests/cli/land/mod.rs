//! The second lane, against the stand-in for GitHub.

mod on_github {
    crate::landing_conformance!(crate::support::github::GitHub);
}

use crate::support::Text;
use crate::support::github::GitHub;
use crate::support::hosted::Hosted;
use crate::support::hosted::lanes::{NEEDED, Staged};

#[test]
fn an_issue_goes_through_both_lanes() {
    let github = GitHub::with_lanes("");
    let issue = github.approved("Add the feature");
    github.world.once().is("ready");
    let pull = github.only_pull();
    assert_eq!(github.lane_labels(pull.number), [NEEDED]);

    github.land().is("merged");

    assert_eq!(github.world.agent.roles(), ["premise", "test", "implement", "review", "review", "smoke"]);
    github.world.agent.prompts("review")[1].has("should print `works`").lacks("Wrote the feature.");
    assert_eq!(
        github.requests("PUT ").iter().map(|merge| merge.json()["sha"].clone()).collect::<Vec<_>>(),
        [pull.head]
    );
    assert_eq!(github.deploy_checked(), github.landed());
    assert!(!github.issue(issue).open);
    assert_eq!(github.world.once().is("idle")["state"], "done");
    github.land().is("idle");
}
