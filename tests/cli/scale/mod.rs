//! Several tasks on one machine, and several machines on one repository.

mod kept;
mod leases;
mod parallel;
mod runners;
mod switches;

use crate::support::github::GitHub;
use crate::support::hosted::Hosted;

const SHARED: &str = "forge.shared_state = true\n";

/// With shared state, this configuration, green CI, and issue 1 approved.
fn sharing(config: &str) -> GitHub {
    let github = GitHub::green(&format!("{SHARED}{config}"));
    github.approved("Add the feature");
    github
}

/// Every ref on the remote, with its commit.
fn references(github: &GitHub) -> String {
    github.world.git(&["-C", "../origin.git", "for-each-ref"])
}
