use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;

use super::Global;
use super::output::{say, tell};
use crate::commands::init::{self, Options};
use crate::config::{AgentKind, ForgeKind};
use crate::context::Repository;
use crate::host::files;
use crate::model::{Blame, Context, Halt, Result};

const NEXT: &str = "Next:
  dispatch doctor                      # checks all that a task needs
  dispatch add \"TITLE\" --body \"TEXT\"   # files an approved issue
  dispatch once                        # takes it to a pull request";

/// Look at this repository and machine, and write .dispatch/config.toml
#[derive(Args)]
#[command(after_help = "Example:\n  dispatch init --test \"make check\"")]
pub struct Init {
    /// The command that runs the tests, where it cannot be found
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// The agent, in place of the first that is installed
    #[arg(long, value_name = "KIND", value_parser = one_of::<AgentKind>(&["claude", "codex"]))]
    agent: Option<AgentKind>,
    /// The forge, where the remote's address does not tell
    #[arg(long, value_name = "KIND", value_parser = one_of::<ForgeKind>(&["github", "gitea", "local"]))]
    forge: Option<ForgeKind>,
    /// Run none of the project's commands, and leave the lint check off
    #[arg(long)]
    no_trial: bool,
}

/// Spelt as in the configuration.
fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &[&'static str],
) -> impl TypedValueParser<Value = T> + use<T> {
    PossibleValuesParser::new(names.iter().copied()).try_map(|name| serde_json::from_value(name.into()))
}

impl Init {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let repository = global.repository()?;
        let (path, name) = rules_file(global, &repository, "config.toml");
        if path.symlink_metadata().is_ok() {
            return Err(exists(&name));
        }
        let options = Options { forge: self.forge, agent: self.agent, test: self.test, trial: !self.no_trial };
        let mut found = |topic: &str, what: &str| tell(format!("{topic:>8}  {what}"));
        let proposal = init::propose(&repository, options, global.config().is_none(), &mut found)?;
        create(&path, &name, &proposal.text, 0o666)?;
        proposal.warnings.iter().for_each(|warning| tell(format!("warning: {warning}")));
        let force = match global.config() {
            Some(_) => "Give each command the same `--config`.".into(),
            None => {
                format!("It is in force as it is.\nOnce you commit it to `{}`, that copy is.", proposal.default_branch)
            }
        };
        say(format!("\nWrote {name}. {force}\n\n{NEXT}"))
    }
}

/// A file among the rules on disk: its path, and its name for people.
pub fn rules_file(global: &Global, repository: &Repository, file: &str) -> (PathBuf, String) {
    let name = global.config().unwrap_or(Path::new(".dispatch")).join(file);
    (if global.config().is_some() { name.clone() } else { repository.checkout.join(&name) }, name.display().to_string())
}

fn exists(name: &str) -> Halt {
    Blame::Usage.fault(format!("{name} exists already"), "edit it, or remove it and run this again")
}

/// Never over another file. Unlike our state, it is the user's, so it gets their usual permissions.
pub fn create(path: &Path, name: &str, text: &str, mode: u32) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).with_context(|| files::cannot("create the folder of", path))?;
    let written = OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)
        .and_then(|mut file| file.write_all(text.as_bytes()));
    match written {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(exists(name)),
        other => other.with_context(|| files::cannot("write", path)),
    }
}
