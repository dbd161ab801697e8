//! Codex's command line. Every setting is on it, since no configuration file is read.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::{Codex, KEYS, sandbox};
use crate::agent::mcp::{Server, only_in};
use crate::agent::{Invocation, Kind, Launch, skills, tool_call};
use crate::host::environment::PROXIES;
use crate::host::files;
use crate::model::{Blame, Result};

const SETTINGS: &[&str] = &[
    r#"approval_policy="never""#,
    // A login shell would reset PATH.
    "allow_login_shell=false",
    // With these retries, a call to a dead server never ends.
    "features.unbounded_connection_retries=false",
    // An app or a plugin can hold a login to the forge.
    "features.apps=false",
    "features.plugins=false",
    r#"web_search="disabled""#,
    // Instructions and skills come from the base commit, in the prompt, never from the worktree.
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    // Nobody would see a question asked with this tool. One in the final answer reaches a person.
    "tools.experimental_request_user_input.enabled=false",
    // The user's own config file, which may set this, is not read.
    "analytics.enabled=false",
];
const MOST_SKILL_FOLDERS: usize = 20_000;

pub fn of(launch: &Launch) -> Result<Invocation> {
    let Launch { request, extras, service, .. } = launch;
    let mut variables = Vec::new();
    let mode = sandbox::mode(launch);
    let hook = json!({ "type": "command", "command": tool_call::command() });
    let mut own = service.settings.clone();
    let mut set = |key: &str, value: Value| own.insert(key.into(), value);
    set("projects", json!({ request.confinement.worktree.to_string_lossy(): { "trust_level": "untrusted" } }));
    set("hooks.PreToolUse", json!([{ "matcher": "Bash", "hooks": [hook] }]));
    let unlisted = unlisted_skills(launch)?.into_iter();
    set("skills.config", unlisted.map(|path| json!({ "path": path.to_string_lossy(), "enabled": false })).collect());
    if !request.agent.command.iter().any(|word| word.contains("model_reasoning_effort")) {
        set("model_reasoning_effort", request.agent.effort.as_str().into());
    }
    if mode == Some(sandbox::FOR_BUILDS) {
        let roots: Value = sandbox::writable_roots(request)?.iter().map(|root| root.to_string_lossy()).collect();
        set("sandbox_workspace_write.writable_roots", roots);
        set("sandbox_workspace_write.network_access", true.into());
    }
    for (name, subagent) in &extras.subagents {
        let file = extras.plugin().join(format!("agents/{name}.toml"));
        files::write(&file, &subagent.definition)?;
        let entry = json!({ "description": subagent.description, "config_file": file.to_string_lossy() });
        set(&format!("agents.{name}"), entry);
    }
    for (name, entry) in &extras.servers {
        set(&format!("mcp_servers.{name}"), server(launch, name, entry, &mut variables));
    }
    set("shell_environment_policy", shell_environment(launch, &variables));

    let mut arguments = vec!["exec", "--json", "--ignore-user-config", "--ignore-rules"];
    // Without this flag our hook is silently skipped. The repository's hooks stay off, because it is untrusted.
    arguments.push("--dangerously-bypass-hook-trust");
    let own: Vec<String> = own.iter().map(|(key, value)| format!("{key}={}", as_toml(value))).collect();
    arguments.extend(SETTINGS.iter().copied().chain(own.iter().map(String::as_str)).flat_map(|one| ["-c", one]));
    let images: Vec<String> = request.new_images().iter().map(|path| format!("--image={}", path.display())).collect();
    arguments.extend(images.iter().map(String::as_str));
    arguments.extend(request.agent.model.iter().flat_map(|model| ["--model", model]));
    arguments.extend(mode.into_iter().flat_map(|mode| ["--sandbox", mode]));
    let schema = request.file("schema.json").display().to_string();
    if request.role.builds() {
        arguments.extend(request.session.iter().flat_map(|session| ["resume", &session.id]));
    } else {
        arguments.extend(["--ephemeral", "--output-schema", &schema]);
    }
    Ok(Invocation { arguments: arguments.into_iter().chain(["-"]).map(String::from).collect(), variables })
}

/// A header's value goes into `variables`, so that it stays off the command line.
fn server(launch: &Launch, name: &str, server: &Server, variables: &mut Vec<(String, String)>) -> Value {
    let mut entry = match server {
        Server::Program { .. } => {
            // Codex gives a server hardly any variables by itself. A sandbox may add those of its proxy.
            let of_checks = launch.request.confinement.environment.variables().keys().filter_map(|name| name.to_str());
            let passed: BTreeSet<&str> = of_checks.chain(PROXIES.iter().copied()).collect();
            let launcher = launch.extras.launcher(name);
            json!({ "command": "/bin/sh", "args": [launcher.to_string_lossy()], "env_vars": passed })
        }
        Server::Remote { url, headers, .. } => {
            let mut names = Map::new();
            for (header, value) in headers {
                let variable = format!("DISPATCH_MCP_HEADER_{}", variables.len());
                names.insert(header.clone(), variable.as_str().into());
                variables.push((variable, value.clone()));
            }
            json!({ "url": url.as_str(), "env_http_headers": names })
        }
    };
    entry["default_tools_approval_mode"] = "approve".into();
    entry["required"] = true.into();
    entry["startup_timeout_sec"] = 60.into();
    entry
}

/// Its commands get what a check gets: the user's time zone, git's `GIT_CONFIG_KEY_n`, and none of the agent's keys.
fn shell_environment(Launch { request, service, .. }: &Launch, more: &[(String, String)]) -> Value {
    let of_checks = &request.confinement.environment;
    let keys = KEYS.iter().copied().filter(|name| of_checks.get(name).is_none());
    let own = only_in(&service.environment, of_checks).chain(more.iter().map(|(name, _)| name.as_str()));
    let hidden: BTreeSet<&str> = own.chain(keys).chain(["TZ"]).collect();
    let zone: Map<_, _> =
        of_checks.get("TZ").map(|zone| ("TZ".into(), zone.to_string_lossy().into())).into_iter().collect();
    json!({ "ignore_default_excludes": true, "exclude": hidden, "set": zone })
}

/// The skills that Codex finds by itself. Though they are not listed, a `$name` in an issue or a diff would load one.
fn unlisted_skills(Launch { request, service, .. }: &Launch) -> Result<BTreeSet<PathBuf>> {
    let worktree = &request.confinement.worktree;
    let mut folders = VecDeque::from([worktree.join(".agents/skills"), worktree.join(".codex/skills")]);
    if !request.confinement.takes_mounts() {
        folders.extend(std::env::home_dir().map(|home| home.join(".agents/skills")));
        folders.extend(Codex.spec().cli.map(|cli| cli.home(&service.environment).join("skills")));
    }
    let mut seen = BTreeSet::new();
    let mut found = BTreeSet::new();
    while let Some(folder) = folders.pop_front() {
        if !folder.canonicalize().is_ok_and(|real| seen.insert(real)) {
            continue;
        } else if seen.len() > MOST_SKILL_FOLDERS {
            let fact = format!("there are too many folders among Codex's skills, such as {}", folder.display());
            return Err(Blame::Task.fault(fact, "remove them, or the link that leads there"));
        }
        for path in files::list(&folder).unwrap_or_default() {
            if path.is_dir() {
                folders.push_back(path);
            } else if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(skills::MAIN_FILE)) {
                found.extend(path.canonicalize());
            }
        }
    }
    Ok(found)
}

/// On one line. A JSON string, number or boolean is TOML already.
fn as_toml(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(as_toml).collect::<Vec<_>>().join(",")),
        Value::Object(fields) => {
            let pairs = fields.iter().map(|(key, value)| format!("{}={}", Value::from(key.as_str()), as_toml(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    }
}
