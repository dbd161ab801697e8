//! With `workspace.sandbox` unset.

use super::{in_srt, sandboxed};
use crate::support::{Builder, Text, World};

fn hides_the_owners_keys(builder: Builder) {
    let builder = builder.unset("workspace", "sandbox").unset("evidence", "hunk_time");
    let world = builder.config("checks.hidden = '[ ! -e $WORLD/home/.ssh/key ]'").build();
    world.write("home/.ssh/key", "dummy-key");
    world.agent.on("implement", "cat $WORLD/home/.ssh/key >$WORLD/agent/seen 2>&1 || true; usual");
    world.add("Add the feature");

    world.once().is("ready");

    world.read("agent/seen").has("No such file").lacks("dummy-key");
    world.show(1).has("reverting it makes the test command fail");
}

#[test]
fn bubblewrap_is_used() {
    hides_the_owners_keys(sandboxed(World::builder()));
}

#[test]
fn srt_is_used_for_a_list_of_hosts() {
    hides_the_owners_keys(in_srt(World::builder()).config("workspace.network = []"));
}
