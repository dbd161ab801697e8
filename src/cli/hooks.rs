use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::Global;
use super::output::say;
use crate::git::guard::guest::{Guest, Standing};
use crate::model::{Blame, Result};

const INSTALL: &str = "run `dispatch hooks install`";

/// Manage git hooks that stop interactive agents from merging in your checkout
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch hooks install")]
pub struct Hooks {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Install or update the merge guard, keeping your existing hooks
    Install,
    /// Remove the merge guard
    Uninstall,
    /// Show whether the merge guard is active, and for which branches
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
        format!("the merge guard would not run, because git reads this checkout's hooks from {}", hooks.display()),
        "find the setting with `git config --show-origin core.hooksPath`, and move it to the repository's own config",
    ))
}

fn status(guest: &Guest, global: &Global) -> Result<ExitCode> {
    let branches = match guest.standing()? {
        Standing::Guarding(branches) => branches,
        Standing::Absent => {
            return say(format!(
                "The merge guard is not installed. dispatch's own tasks are always guarded. To guard other agents, {INSTALL}."
            ));
        }
        Standing::Displaced => {
            let hooks = guest.active_hooks()?;
            let fact =
                format!("the merge guard is not active: its hooks in {} are missing or changed", hooks.display());
            return Err(Blame::Configuration.fault(fact, INSTALL));
        }
    };
    match global.project()?.guarded_branches().iter().find(|wanted| !branches.iter().any(|branch| branch == *wanted)) {
        Some(new) => Err(Blame::Configuration.fault(format!("the merge guard does not cover `{new}` yet"), INSTALL)),
        None => say(guarding(&branches)),
    }
}

fn guarding(branches: &[String]) -> String {
    format!("The merge guard is installed: agents cannot update `{}`.", branches.join("` or `"))
}
