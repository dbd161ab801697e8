use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::location::{Location, site_of};
use crate::config::Config;
use crate::host::environment::Environment;
use crate::host::{process, secrets};
use crate::model::{Blame, Exit, Result};

thread_local! {
    /// The output of each token command, or why it failed, so that a process runs it only once.
    static PRINTED: RefCell<HashMap<String, std::result::Result<String, String>>> = RefCell::default();
}

/// Tokens expire, so a process that runs many ticks or steps calls this between them.
pub fn forget_tokens() {
    PRINTED.take();
}

/// Where the forge's token comes from. It has no `Debug`, because the command may hold the token.
#[derive(Clone)]
pub struct Token {
    variables: &'static [&'static str],
    /// On Enterprise Server these may hold a token for github.com, so they count only if nothing else gives one.
    last_resort: &'static [&'static str],
    command: Option<String>,
    /// The command is the forge's usual one, not `forge.token_command`.
    is_usual: bool,
    folder: PathBuf,
}

fn first_set(variables: &[&str]) -> Option<String> {
    variables.iter().filter_map(|name| std::env::var(name).ok()).find(|value| !value.trim().is_empty())
}

impl Token {
    pub fn new(location: &Location, config: &Config, checkout: &Path) -> Self {
        let site = site_of(&location.api);
        let host = shlex::try_quote(site.rsplit("://").next().unwrap_or_default()).unwrap_or_default();
        let dialect = location.dialect();
        let (variables, last_resort) = match (dialect.self_hosted_variables)(&host) {
            Some(own) => (own, dialect.token_variables),
            None => (dialect.token_variables, &[][..]),
        };
        let usual = dialect.token_command.map(|command| format!("{command} {host}"));
        let is_usual = config.forge.token_command.is_none() && usual.is_some();
        let command = config.forge.token_command.clone().or(usual);
        Self { variables, last_resort, command, is_usual, folder: checkout.into() }
    }

    pub fn remedy(&self) -> String {
        let variables = [self.variables, if self.is_usual { self.last_resort } else { &[] }].concat();
        let login = if self.is_usual { "run `gh auth login`, " } else { "" };
        format!("{login}set {}, or set `forge.token_command`", variables.join(" or "))
    }

    pub fn is_from_gh(&self) -> bool {
        self.is_usual && first_set(self.variables).is_none() && self.ask_command().is_ok()
    }

    /// Also registers it for masking.
    pub fn get(&self) -> Result<String> {
        let last_resort = || if self.is_usual { first_set(self.last_resort) } else { None };
        let from_command = || self.ask_command().or_else(|error| last_resort().ok_or(error));
        let value = first_set(self.variables).map_or_else(from_command, Ok)?.trim().to_owned();
        if value.is_empty() || !value.chars().all(|letter| letter.is_ascii_graphic()) {
            return Err(Blame::Machine.fault("the forge's token is empty, or is not a single word", self.remedy()));
        }
        secrets::learn(&value);
        Ok(value)
    }

    fn ask_command(&self) -> Result<String> {
        let fault =
            |cause: String| Blame::Machine.fault(format!("there is no token for the forge{cause}"), self.remedy());
        let command = self.command.as_ref().ok_or_else(|| fault(String::new()))?;
        if let Some(printed) = PRINTED.with_borrow(|printed| printed.get(command).cloned()) {
            return printed.map_err(fault);
        }
        // Some versions of `gh` print these for any host.
        let environment = Environment::trusted().without(if self.is_usual { self.last_resort } else { &[] });
        let output = process::capture(&["bash", "-c", command], &environment, &self.folder, Duration::from_secs(30))?;
        let printed = match output.exit {
            Exit::SUCCESS => Ok(output.text()),
            // The command itself is not shown, since it may hold the token.
            exit => {
                Err(format!(": the token command {exit} ({})", output.stderr.lines().next().unwrap_or("no message")))
            }
        };
        if printed.is_ok() || self.is_usual && first_set(self.last_resort).is_some() {
            PRINTED.with_borrow_mut(|all| all.insert(command.clone(), printed.clone()));
        }
        printed.map_err(fault)
    }
}
