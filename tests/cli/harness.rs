//! The other tests mean something only if the world is as they take it to be.

use crate::support::{Text, World};

#[test]
fn the_project_is_red_with_the_agents_test_and_green_with_its_code() {
    let world = World::usual();
    let bash = |line: &str| {
        let mut command = world.command(world.path("bin/bash"));
        command.args(["-c", line]).env("DISPATCH_ISSUE", "1");
        world.start(command).finish()
    };
    bash("./test.sh").ok();
    bash("DISPATCH_ROLE=test bash ../agent/run").ok();
    bash("./test.sh").exits(1).stdout.has("FAILED tests/feature_1_test.sh");
    bash("DISPATCH_ROLE=implement bash ../agent/run").ok();
    bash("./test.sh").ok();
    world.agent.on("fix", "usual").on_call("fix", 1, "write_wrong_code");
    bash("DISPATCH_ROLE=fix bash ../agent/run && ./test.sh").exits(1);
    bash("DISPATCH_ROLE=fix bash ../agent/run && ./test.sh").ok();
    assert_eq!(world.agent.roles(), ["test", "implement", "fix", "fix"]);
    assert!(!world.agent.calls()[0].environment.contains_key("CARGO_MANIFEST_DIR"));
}
