//! When the branch of a merged pull request stays. The conformance suite shows that it is otherwise deleted.

use super::handed_off;
use crate::support::World;
use crate::support::github::{GitHub, OWNER};
use crate::support::hosted::Hosted;

#[test]
#[ignore = "slow"]
fn a_branch_that_moved_or_is_built_upon_or_cannot_be_deleted_stays_and_the_task_ends() {
    let obstacles: [fn(&GitHub, &str); 3] = [
        |github, branch| drop(github.push(branch, "later.txt", "Later.\n")),
        |github, branch| {
            github.git(&["push", "--quiet", "origin", "origin/main:refs/heads/stacked"]);
            github.state().open_pull(OWNER, "Build on it", "", "stacked", branch);
        },
        |github, _| github.refuse_pushes("Cannot delete this branch"),
    ];
    for obstacle in obstacles {
        let github = handed_off("");
        let branch = github.only_pull().branch;
        github.squash_merge(2);
        obstacle(&github, &branch);

        assert_eq!(github.world.once().is("idle")["state"], "done");

        assert_ne!(github.git(&["ls-remote", "--heads", "origin", &branch]), "");
    }
}

#[test]
fn on_the_local_forge_a_checked_out_branch_stays() {
    let world = World::builder().build();
    let branch = "agent/1-add-the-feature";
    world.add("Add the feature");
    let head = world.once().is("ready").text("head").to_owned();
    world.git(&["merge", "--quiet", "--no-ff", "--no-edit", branch]);
    world.git(&["switch", "--quiet", branch]);

    assert_eq!(world.once().is("idle")["state"], "done");

    assert_eq!(world.git(&["rev-parse", "HEAD"]), head);
}
