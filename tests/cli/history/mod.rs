//! A merge commit holds only the merge, and what a person removes from a branch or a base stays removed.

mod base;
mod branch;
mod hosted;
mod merges;

use crate::support::hosted::Hosted;
use crate::support::local::Local;
use crate::support::{Builder, World};

const BRANCH: &str = "agent/1-add-the-feature";
const REMOTE: &str = "origin/agent/1-add-the-feature";
/// Resolves the conflicts of `LOG` by keeping both sides.
const KEEP_BOTH: &str = "grep -vE '^(<{7}|={7}|>{7})' LOG >LOG.new; mv LOG.new LOG";

/// The project has a file `LOG`, to which the builder adds a line.
fn with_log() -> Builder {
    World::builder().file("LOG", "one\ntwo\nthree\nfour\n")
}

fn start<F: Hosted>(builder: Builder) -> F {
    let forge = F::start(builder);
    forge.world().agent.on("implement", "echo feature >>LOG; usual");
    forge
}

fn hand_off(forge: &impl Hosted) {
    forge.approved("Add the feature");
    forge.run().is("ready");
}

fn ready() -> Local {
    let forge = start(with_log());
    hand_off(&forge);
    forge
}

fn request(forge: &impl Hosted) {
    forge.comment_on_pull(crate::support::hosted::Who::Owner, forge.only_pull().number, "/dispatch Add a note.");
}

/// A person takes the newest commit off a branch.
fn drop_tip(forge: &impl Hosted, branch: &str) {
    forge.git(&["push", "--quiet", "--force", "origin", &format!("origin/{branch}~1:refs/heads/{branch}")]);
}

/// The paths that any commit in the history has added.
fn ever_added(forge: &impl Hosted, commit: &str) -> String {
    forge.git(&["log", "-m", "--diff-filter=A", "--name-only", "--format=", commit])
}

fn file(forge: &impl Hosted, commit: &str, path: &str) -> String {
    forge.git(&["show", &format!("{commit}:{path}")])
}

/// The subjects of the branch's own commits, oldest first.
fn subjects(forge: &impl Hosted) -> Vec<String> {
    let log = forge.git(&["log", "--reverse", "--topo-order", "--format=%s", &format!("origin/main..{REMOTE}")]);
    log.lines().map(String::from).collect()
}

fn prune(world: &World) {
    world.git(&["reflog", "expire", "--expire=now", "--all"]);
    world.git(&["gc", "--quiet", "--prune=now"]);
}
