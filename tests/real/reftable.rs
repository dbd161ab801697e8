//! A repository whose refs are not files. It needs git 2.45 or later.

use crate::support::World;

#[test]
fn a_task_that_was_killed_in_ci_continues_and_is_merged() {
    let world = World::builder()
        .env("GIT_DEFAULT_REF_FORMAT", "reftable")
        .config(r#"checks.test = 'if [ -e "$WORLD/reviewed" ]; then hold ci; fi; bash test.sh'"#)
        .build();
    assert!(world.exists("repo/.git/reftable"), "this git cannot use reftable");
    world.agent.on("review", r#"touch "$WORLD/reviewed"; usual"#);
    world.add("One");
    world.once_until("ci").kill();
    std::fs::remove_file(world.path("reviewed")).unwrap();

    world.once().is("ready");
    world.git(&["merge", "--quiet", "agent/1-one"]);
    assert_eq!(world.once().is("idle")["state"], "done");
}
