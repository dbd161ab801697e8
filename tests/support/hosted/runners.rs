//! Several machines on one repository, with `forge.shared_state`.

use std::process::Command;

use serde_json::Value;

use super::Hosted;
use crate::support::{Output, Running, Tick, World};

pub const SHARED_REF: &str = "refs/dispatch/shared";

/// A machine with a clone and a state folder of its own. Programs in `NAME/bin` come first on its `PATH`.
pub struct Runner<'a> {
    world: &'a World,
    name: String,
}

impl<'a> Runner<'a> {
    /// Its clone has the forge's branches, and none of the commits that only other runners have.
    pub fn new(forge: &'a impl Hosted, name: &str) -> Self {
        let world = forge.world();
        let clone = format!("../{name}/repo");
        world.git(&["clone", "--quiet", "--no-local", "--template=", &forge.clone_url(), &clone]);
        let runner = Self { world, name: name.into() };
        runner.set_origin(&world.git(&["remote", "get-url", "origin"]));
        runner
    }

    pub fn set_origin(&self, url: &str) {
        self.world.git(&["-C", &format!("../{}/repo", self.name), "remote", "set-url", "origin", url]);
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let own = self.world.path(&self.name);
        let path = std::env::join_paths([own.join("bin"), self.world.path("bin")]).unwrap();
        let mut command = self.world.dispatch_command(args);
        command.current_dir(own.join("repo")).env("DISPATCH_STATE", own.join("state")).env("PATH", path);
        command
    }

    #[track_caller]
    pub fn dispatch(&self, args: &[&str]) -> Output {
        self.world.start(self.command(args)).finish()
    }

    #[track_caller]
    pub fn once(&self) -> Tick {
        self.dispatch(&["once", "--json"]).tick()
    }

    /// Starts a tick, and returns when something in it has called `hold NAME`.
    #[track_caller]
    pub fn once_until(&self, name: &str) -> Running {
        let mut running = self.world.start(self.command(&["once", "--json"]));
        running.wait_for(&self.world.path(&format!("holds/{name}.reached")));
        running
    }
}

/// What anyone who can read the repository sees of the shared state.
pub fn shared_state(forge: &impl Hosted) -> Value {
    forge.git(&["fetch", "--quiet", "origin", &format!("+{SHARED_REF}:{SHARED_REF}")]);
    let text = forge.world().git(&["-C", "../clone", "show", &format!("{SHARED_REF}:state.json")]);
    serde_json::from_str::<Value>(&text).unwrap()["state"].take()
}

/// When the lease on this issue's task ends.
pub fn lease_end(forge: &impl Hosted, issue: u64) -> chrono::DateTime<chrono::Utc> {
    let lease = shared_state(forge)["issue"]["tasks"][issue.to_string()]["lease"].take();
    serde_json::from_value(lease["until"].clone()).unwrap()
}
