//! How the lane merges, and which CI results it merges past.

use super::{handed_off, offered, swap};
use crate::support::Text;
use crate::support::github::{Checks, GitHub};
use crate::support::hosted::Hosted;
use crate::support::hosted::landing::assert_unmerged;
use crate::support::hosted::lanes::{STAGING, Staged};

fn methods(github: &GitHub) -> Vec<String> {
    github.requests("PUT ").iter().map(|merge| merge.json()["merge_method"].as_str().unwrap().into()).collect()
}

fn has_branch(github: &GitHub, pull: u64) -> bool {
    !github.git(&["ls-remote", "--heads", "origin", &github.pull(pull).branch]).is_empty()
}

#[test]
#[ignore = "slow"]
fn the_default_method_is_one_that_is_allowed_and_the_agents_branch_is_deleted() {
    let github = handed_off("");
    github.state().rules.forbidden_methods = vec!["squash", "merge"];
    github.push(STAGING, "other.txt", "Other.\n");

    github.land().is("merged");

    assert_eq!(methods(&github), ["rebase"]);
    assert!(!has_branch(&github, 2));
}

#[test]
#[ignore = "slow"]
fn a_forbidden_method_pauses_and_another_tools_branch_stays() {
    let github = offered("[land]\nmethod = 'merge'");
    github.state().rules.forbidden_methods = vec!["merge"];
    github.land().is("paused").reason().has("`land.method` is \"merge\"").has("\"squash\" or \"rebase\"");

    github.state().rules.forbidden_methods.clear();
    github.world.dispatch(&["--lane", "land", "resume"]).ok();
    github.land().is("merged");

    assert_eq!(methods(&github), ["merge"]);
    assert!(has_branch(&github, 1));
}

#[test]
#[ignore = "slow"]
fn a_merge_commit_with_changes_of_its_own_is_not_rebased() {
    let github = offered("[land]\nmethod = 'rebase'");
    let branch = github.pull(1).branch;
    let base = github.push(STAGING, "other.txt", "Other.\n");
    let head = github.pull(1).head;
    let edited = github.push(&branch, "other.txt", "Edited in the merge.\n");
    let merge = github.git(&["commit-tree", "-p", &head, "-p", &base, "-m", "Merge", &format!("{edited}^{{tree}}")]);
    github.git(&["push", "--quiet", "--force", "origin", &format!("{merge}:refs/heads/{branch}")]);

    github.land().is("blocked").text("question").has("a rebase would drop");

    assert!(methods(&github).is_empty());
}

#[test]
#[ignore = "slow"]
fn a_check_that_fails_on_the_base_too_stops_the_merge_and_an_ignored_one_does_not() {
    let github = offered("[ci]\nignore = ['nightly']");
    let checks = |audit| Checks::green().status("nightly", "FAILURE").status("audit", audit);
    github.state().ci.usual = checks("FAILURE");
    github.state().ci.on_base = checks("FAILURE");

    github.land().is("blocked").text("question").has("`audit` fails here, and on the base too").lacks("nightly");

    assert_unmerged(&github, 1);
    assert_eq!(github.world.agent.count("fix"), 0);
    github.state().ci.usual = checks("SUCCESS");
    swap(&github, 1, "agent-merge:blocked", "agent-merge:needed");
    github.land().is("merged");
}
