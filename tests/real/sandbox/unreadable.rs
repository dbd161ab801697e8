//! Files that the user cannot read. bubblewrap drops the capabilities with which root could.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::World;

#[test]
fn what_cannot_be_read_in_a_copied_folder_is_left_out() {
    let config = "workspace.copy = ['local']\nchecks.copied = 'test \"$(ls -A local)\" = file'";
    let world = World::builder().tool("bwrap").config(config).file(".gitignore", "local\n").build();
    for name in ["file", ".env.root", "database/rows"] {
        world.write(&format!("repo/local/{name}"), "text\n");
    }
    for name in [".env.root", "database"] {
        fs::set_permissions(world.path("repo/local").join(name), Permissions::from_mode(0o000)).unwrap();
    }
    world.add("Add the feature");

    let mut command = world.command("bwrap");
    command.args(["--dev-bind", "/", "/", "--cap-drop", "ALL", env!("CARGO_BIN_EXE_dispatch"), "once", "--json"]);

    assert_eq!(world.start(command).finish().tick().is("ready")["round"], 0);
}
