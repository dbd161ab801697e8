//! The land lane, against the stand-in for GitHub.

mod deploy;
mod issue_changes;
mod labels;
mod merge;
mod method;
mod review;
mod two_lanes;
mod undone;

mod on_github {
    crate::landing_conformance!(
        #[ignore = "slow"]
        crate::support::github::GitHub
    );
}

use crate::support::Text;
use crate::support::github::GitHub;
use crate::support::hosted::Hosted;
use crate::support::hosted::lanes::{NEEDED, Staged};

/// Another tool's pull request 1 waits for the lane.
fn offered(config: &str) -> GitHub {
    let github = GitHub::with_lanes(config);
    github.offered();
    github
}

/// Issue 1 is handed to the lane in pull request 2.
fn handed_off(config: &str) -> GitHub {
    let github = GitHub::with_lanes(config);
    github.approved("Add the feature");
    github.world.once().is("ready");
    github
}

fn swap(github: &GitHub, pull: u64, off: &str, on: &str) {
    github.unlabel(pull, off);
    github.label(pull, on);
}

/// All the comments on an issue or a pull request.
fn said(github: &GitHub, number: u64) -> String {
    github.issue(number).comments.join("\n")
}

#[test]
#[ignore = "slow"]
fn an_issue_goes_through_both_lanes() {
    let github = GitHub::with_lanes("");
    // A risk is no suggestion, so the builder gets no call for it.
    let risk = r#""findings": [{"kind": "bug", "severity": "risk", "summary": "It is slower."}]"#;
    let manual = |items: &str| format!(r#"echo '{{"verdict": "pass", {risk}, "manual_checks": [{items}]}}'"#);
    github.world.agent.on_call("review", 1, &manual(r#""Open the page""#));
    github.world.agent.on_call("review", 2, &manual(r#""Open the page", "Print it""#));
    let issue = github.approved("Add the feature");
    github.world.once().is("ready");
    let pull = github.only_pull();
    github.state().items.get_mut(&pull.number).unwrap().body += "\nA person's note.";
    assert_eq!(github.lane_labels(pull.number), [NEEDED]);

    github.land().is("merged");

    assert_eq!(github.world.agent.roles(), ["premise", "test", "implement", "review", "review", "smoke"]);
    github.world.agent.prompts("smoke")[0].has("1. Open the page\n2. Print it\n").lacks("Not confirmed");
    let body = github.pull(pull.number).body;
    for once in ["Agent's summary", "Verified by dispatch", "Test Plan", "A person's note."] {
        assert_eq!(body.matches(once).count(), 1, "{once} in:\n{body}");
    }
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
