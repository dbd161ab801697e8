//! Codex, run with `exec --json` and read from its stream of JSON lines.

mod faults;

use std::time::Duration;

use serde_json::Value;

use super::{Cli, Kind, Printed, Probe, Reply, Request, Spec, events, prose_as_summary, schema, tool_call};
use crate::model::{Exit, Role, Session};

const KEYS: &[&str] = &["CODEX_API_KEY", "CODEX_ACCESS_TOKEN"];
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
    // Instructions come from the base commit, in the prompt, never from the worktree.
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    // The user's own config file, which may set this, is not read.
    "analytics.enabled=false",
];
const BLOCKED: &str = "Command blocked by PreToolUse hook: ";

pub struct Codex;

impl Kind for Codex {
    fn spec(&self) -> Spec {
        Spec {
            // Not all of `CODEX_*`: a Codex session that runs us sets others, which would tie the agent to it.
            variables: &[
                "CODEX_API_KEY",
                "CODEX_ACCESS_TOKEN",
                "CODEX_HOME",
                "CODEX_CA_CERTIFICATE",
                "OPENAI_ORGANIZATION",
                "OPENAI_PROJECT",
            ],
            // Codex prints a limit's reset time in local time, with no time zone.
            fixed_variables: &[("TZ", "UTC")],
            accounts: KEYS,
            cli: Some(Cli {
                npm: "@openai/codex@0.177.3",
                key: "CODEX_API_KEY",
                login_command: "codex login",
                login_status: ["login", "status"],
                home_variable: "CODEX_HOME",
                usual_home: ".codex",
                login_file: "auth.json",
                sessions: "sessions",
            }),
            grace: Duration::from_secs(3),
        }
    }

    fn arguments(&self, request: &Request, succeeds: Probe) -> Vec<String> {
        let mut arguments = vec!["exec", "--json", "--ignore-user-config", "--ignore-rules"];
        // Without this flag our hook is silently skipped. The repository's hooks stay off, because it is untrusted.
        arguments.push("--dangerously-bypass-hook-trust");
        let worktree = quoted(&request.confinement.worktree.to_string_lossy());
        let hook = format!(r#"{{type="command",command={}}}"#, quoted(&tool_call::command()));
        let own = [
            format!(r#"projects={{{worktree}={{trust_level="untrusted"}}}}"#),
            format!(r#"hooks.PreToolUse=[{{matcher="Bash",hooks=[{hook}]}}]"#),
            shell_environment(request),
        ];
        arguments.extend(SETTINGS.iter().copied().chain(own.iter().map(String::as_str)).flat_map(|one| ["-c", one]));
        arguments.extend(request.agent.model.iter().flat_map(|model| ["--model", model]));
        arguments.extend(sandbox_mode(request, succeeds).into_iter().flat_map(|mode| ["--sandbox", mode]));
        let schema = request.file("schema.json").display().to_string();
        if request.role.builds() {
            arguments.extend(request.session.iter().flat_map(|session| ["resume", &session.id]));
        } else {
            arguments.extend(["--ephemeral", "--output-schema", &schema]);
        }
        arguments.into_iter().chain(["-"]).map(String::from).collect()
    }

    fn schema(&self, role: Role) -> String {
        schema::strict(role)
    }

    fn has_finished(&self, stdout: &str, _role: Role) -> bool {
        events(stdout).next().is_some_and(|event| ends_turn(&event))
    }

    fn read(&self, printed: &Printed, request: &Request) -> Reply {
        let end = events(printed.stdout).find(ends_turn).unwrap_or_default();
        let detail = items(printed.stdout, "agent_message").next().unwrap_or_default();
        let thread = events(printed.stdout).find_map(|event| event["thread_id"].as_str().map(String::from));
        let failure = end["error"]["message"].as_str();
        let trouble = (printed.exit != Exit::SUCCESS || end["type"] != "turn.completed")
            .then(|| faults::trouble(printed, failure, request.session.is_some() && thread.is_none()));
        Reply {
            text: prose_as_summary(detail["text"].as_str().unwrap_or_default(), request.role),
            trouble,
            // Codex reports tokens, but no cost.
            cost_usd: None,
            session: thread
                .filter(|id| !id.starts_with('-') && !failure.is_some_and(faults::is_full))
                .map(|id| Session { id, total_usd: 0.0 }),
            refused: printed.stderr.lines().filter_map(refusal).collect(),
        }
    }
}

/// Codex's own sandbox would cut a builder off from its package caches, and protects nothing, since the checks run the
/// builder's code outside it. Where it cannot start, every command fails and the stream may not say so, and a review
/// that read nothing would pass. In that case dispatch relies on undoing the agent's changes instead.
fn sandbox_mode(request: &Request, succeeds: Probe) -> Option<&'static str> {
    let chosen = request.agent.command.iter().any(|word| word == "--sandbox" || word.starts_with("--sandbox="));
    let read_only = || !request.role.builds() && request.tools.is_empty() && succeeds(&["sandbox", "--", "true"]);
    (!chosen).then(|| if read_only() { "read-only" } else { "danger-full-access" })
}

/// Its commands get what a check gets: the user's time zone, git's `GIT_CONFIG_KEY_n`, and none of the agent's keys.
fn shell_environment(request: &Request) -> String {
    let of_checks = &request.confinement.environment;
    let own = request.agent.env.iter().filter_map(|entry| entry.split('=').next()).map(str::trim);
    let hidden = own.chain(KEYS.iter().copied()).filter(|name| of_checks.get(name).is_none());
    let hidden: Vec<String> = hidden.chain(["TZ"]).map(quoted).collect();
    let zone = of_checks.get("TZ").map(|zone| format!("TZ={}", quoted(&zone.to_string_lossy()))).unwrap_or_default();
    format!("shell_environment_policy={{ignore_default_excludes=true,exclude=[{}],set={{{zone}}}}}", hidden.join(","))
}

/// As a TOML string on one line, which a JSON string is.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

fn ends_turn(event: &Value) -> bool {
    event["type"] == "turn.completed" || event["type"] == "turn.failed"
}

/// The finished items of one type, newest first.
fn items(stdout: &str, kind: &str) -> impl Iterator<Item = Value> {
    events(stdout)
        .filter(move |event| event["type"] == "item.completed" && event["item"]["type"] == kind)
        .map(|mut event| event["item"].take())
}

/// A blocked command is not in the stream.
fn refusal(line: &str) -> Option<String> {
    let (_, reason) = line.split_once(BLOCKED)?;
    Some(format!("a command ({})", reason.split(". ").next()?.trim_start_matches("dispatch: ")))
}
