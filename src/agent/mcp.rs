//! The MCP servers that the configuration names, ready for an agent CLI to start or call.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;
use url::Url;

use crate::config::{McpServer, Sandbox};
use crate::host::environment::Environment;
use crate::model::{Blame, Halt, Result};
use crate::render::text::word;
use crate::sandbox::Confinement;

pub enum Server {
    /// `launcher` is a shell script. `files` must be readable in a sandbox.
    Program {
        launcher: String,
        files: Vec<PathBuf>,
    },
    Remote {
        url: Url,
        headers: BTreeMap<String, String>,
        is_sse: bool,
    },
}

/// `confinement` is what a check would get, and `of_agent` is the agent's environment.
pub fn resolve(name: &str, server: &McpServer, confinement: &Confinement, of_agent: &Environment) -> Result<Server> {
    let fault =
        |fact: String, remedy: &str| Blame::Configuration.fault(format!("the MCP server `{name}` {fact}"), remedy);
    let expand = |text: &String| {
        expand(text, of_agent)?.map_err(|variable| {
            let remedy = format!("export {variable} where dispatch runs, and add it to `agent.env` or `reviewer.env`");
            fault(format!("needs the variable {variable}, which the agent does not get"), &remedy)
        })
    };
    let expand_values = |pairs: &BTreeMap<String, String>| {
        pairs.iter().map(|(key, value)| Ok((key.clone(), expand(value)?))).collect::<Result<BTreeMap<_, _>>>()
    };
    match server {
        McpServer::Remote { url, headers, is_sse } => {
            let url = Url::parse(&expand(url)?).ok().filter(|url| url.scheme().starts_with("http"));
            let url = url.ok_or_else(|| fault("has an invalid `url`".into(), "start it with https:// or http://"))?;
            Ok(Server::Remote { url, headers: expand_values(headers)?, is_sse: *is_sse })
        }
        McpServer::Program { command, args, env } => {
            let command = expand(command)?;
            let mut program = confinement.find(&command).map_err(|error| match error {
                Halt::Fault(missing) => {
                    fault(format!("cannot start: {}", missing.fact), "install it, or fix .dispatch/mcp.json")
                }
                other => other,
            })?;
            let args = args.iter().map(expand).collect::<Result<Vec<_>>>()?;
            let scripts = args.iter().map(Path::new).filter(|path| path.is_absolute() && path.is_file());
            let mut files: Vec<PathBuf> = scripts.map(PathBuf::from).collect();
            // What is on PATH is visible already.
            if command.contains('/') && !matches!(confinement.sandbox, Sandbox::None | Sandbox::Wrapper(_)) {
                program = program.canonicalize()?;
                let packages = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
                files.push(packages.unwrap_or(&program).into());
            }
            // A server would inherit the model's key.
            let hidden = only_in(of_agent, &confinement.environment).map(|name| format!("unset {}\n", word(name)));
            let own = expand_values(env)?.into_iter().map(|(key, value)| format!("export {key}={}\n", quoted(&value)));
            let words = std::iter::once(quoted(&program.to_string_lossy())).chain(args.iter().map(|arg| quoted(arg)));
            let settings = hidden.chain(own).collect::<String>();
            let words = words.collect::<Vec<_>>().join(" ");
            Ok(Server::Program { launcher: format!("{settings}exec {words}\n"), files })
        }
    }
}

/// The names of the variables that `other` lacks.
pub fn only_in<'a>(one: &'a Environment, other: &'a Environment) -> impl Iterator<Item = &'a str> {
    let is_variable = |name: &&str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    one.variables().keys().filter_map(|name| name.to_str()).filter(is_variable).filter(|name| other.get(name).is_none())
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Replaces `${NAME}` and `${NAME:-default}`. The inner error is a variable that is not set.
fn expand(text: &str, environment: &Environment) -> Result<Result<String, String>> {
    let mut expanded = String::new();
    let mut from = 0;
    for reference in Regex::new(r"\$\{(\w+)(?::-([^}]*))?\}")?.captures_iter(text) {
        let set = environment.get(&reference[1]).map(|value| value.to_string_lossy()).filter(|value| !value.is_empty());
        let Some(value) = set.or(reference.get(2).map(|default| default.as_str().into())) else {
            return Ok(Err(reference[1].into()));
        };
        expanded.extend([&text[from..reference.get_match().start()], &value]);
        from = reference.get_match().end();
    }
    Ok(Ok(expanded + &text[from..]))
}
