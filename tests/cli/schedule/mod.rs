//! `dispatch schedule`. Each scheduler's program is a script in the world: the machine's own is not on `PATH`.

mod cron;
mod runners;
mod services;

use std::path::PathBuf;

use crate::support::{Output, World};

/// What a shell, cron, systemd or XML would each take for syntax.
const AWKWARD: &str = r#"50% o'k "$HOME" \% \\ <&>"#;

/// Moves the checkout to an awkward place, and leaves a link to it.
fn move_checkout(world: &World) -> PathBuf {
    let place = world.path(AWKWARD);
    std::fs::rename(world.path("repo"), &place).unwrap();
    std::os::unix::fs::symlink(&place, world.path("repo")).unwrap();
    place
}

#[track_caller]
fn schedule(world: &World, target: &str, options: &[&str]) -> Output {
    world.dispatch(&[&["schedule", "--for", target], options].concat())
}
