//! A repository whose refs are not files. It needs git 2.45 or later.

use crate::support::World;

#[test]
fn a_task_that_was_killed_continues_and_is_merged() {
    let world = World::builder().env("GIT_DEFAULT_REF_FORMAT", "reftable").build();
    assert!(world.exists("repo/.git/reftable"), "this git cannot use reftable");
    world.agent.on_call("review", 1, "hold review; usual");
    world.add("One");
    world.once_until("review").kill();

    world.once().is("ready");
    world.git(&["merge", "--quiet", "agent/1-one"]);
    assert_eq!(world.once().is("idle")["state"], "done");
}
