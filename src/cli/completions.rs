use std::process::ExitCode;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::output::say;
use super::{Cli, Global};
use crate::model::Result;

/// Print a shell completion script
#[derive(Args)]
#[command(after_help = "Examples:
  dispatch completions bash > ~/.local/share/bash-completion/completions/dispatch
  dispatch completions zsh > \"${fpath[1]}/_dispatch\"
  dispatch completions fish > ~/.config/fish/completions/dispatch.fish")]
pub struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self, _global: &Global) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "dispatch", &mut script);
        say(String::from_utf8(script)?.trim_end())
    }
}
