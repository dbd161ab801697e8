use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::Global;
use super::output::say;
use crate::git::guard::guest::{Guest, Standing};
use crate::model::{Blame, Result};

const INSTALL: &str = "run `dispatch hooks install`";

/// Keep interactive agents from merging in your own checkout; tasks are guarded without this
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch hooks install")]
pub struct Hooks {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Add the merge guard beside the hooks that you have, or renew it
    Install,
    /// Take it out again
    Uninstall,
    /// Say whether it is in force, and for which branches
    Status,
}

impl Hooks {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let repository = global.repository()?;
        let guest = Guest::of(&repository.checkout, &repository.git_folder)?;
        match self.action {
            Action::Install => install(&guest, global),
            Action::Uninstall if guest.uninstall()? => say("The merge guard is removed."),
            Action::Uninstall => say("The merge guard is not installed."),
            Action::Status => status(&guest, global),
        }
    }
}

fn install(guest: &Guest, global: &Global) -> Result<ExitCode> {
    guest.install(&global.project()?.guarded_branches())?;
    if let Standing::Guarding(branches) = guest.standing()? {
        return say(guarding(&branches));
    }
    let hooks = guest.active_hooks()?;
    guest.uninstall()?;
    Err(Blame::Configuration.fault(
        format!("the merge guard would not run, since git takes this checkout's hooks from {}", hooks.display()),
        "find the setting with `git config --show-origin core.hooksPath`, and move it to the repository's own config",
    ))
}

fn status(guest: &Guest, global: &Global) -> Result<ExitCode> {
    let branches = match guest.standing()? {
        Standing::Guarding(branches) => branches,
        Standing::Absent => {
            return say(format!(
                "The merge guard is not installed. Tasks have it anyway; for other agents, {INSTALL}."
            ));
        }
        Standing::Displaced => {
            let hooks = guest.active_hooks()?;
            let fact = format!("the merge guard is not in force: in {}, it is missing or changed", hooks.display());
            return Err(Blame::Configuration.fault(fact, INSTALL));
        }
    };
    match global.project()?.guarded_branches().iter().find(|wanted| !branches.iter().any(|branch| branch == *wanted)) {
        Some(new) => Err(Blame::Configuration.fault(format!("the merge guard does not cover `{new}` yet"), INSTALL)),
        None => say(guarding(&branches)),
    }
}

fn guarding(branches: &[String]) -> String {
    format!("The merge guard is installed: no agent may move `{}`.", branches.join("` or `"))
}
