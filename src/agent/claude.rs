//! Claude Code, run with `-p` and read from its stream of JSON lines.

use std::time::Duration;

use chrono::DateTime;
use serde_json::{Value, json};

use super::{Cli, Kind, Printed, Probe, Reply, Request, Spec, Trouble, events, prose_as_summary, schema, tool_call};
use crate::model::{Exit, Role, Session};

const BUILDER_TOOLS: &str = "Read,Grep,Glob,Bash,Edit,Write";
/// With no allow rule, Bash runs only what Claude Code knows to be read-only, such as `git log`.
const READER_TOOLS: &str = "Read,Grep,Glob,Bash";

pub struct Claude;

impl Kind for Claude {
    fn spec(&self) -> Spec {
        Spec {
            // Not all of `CLAUDE_CODE_*`: a Claude Code session that runs us sets others, which would tie the agent to it.
            variables: &[
                "ANTHROPIC_*",
                "CLAUDE_CONFIG_DIR",
                "CLAUDE_CODE_OAUTH_TOKEN",
                "CLAUDE_CODE_USE_*",
                "CLAUDE_CODE_MAX_*",
                "CLAUDE_CODE_DISABLE_*",
                "API_TIMEOUT_MS",
                "DISABLE_*",
            ],
            fixed_variables: &[],
            accounts: &[
                "CLAUDE_CODE_USE_BEDROCK",
                "CLAUDE_CODE_USE_VERTEX",
                "ANTHROPIC_AUTH_TOKEN",
                "ANTHROPIC_API_KEY",
                "CLAUDE_CODE_OAUTH_TOKEN",
            ],
            cli: Some(Cli {
                npm: "@anthropic-ai/claude-code@2.1.358",
                key: "ANTHROPIC_API_KEY",
                login_command: "claude auth login",
                login_status: ["auth", "status"],
                home_variable: "CLAUDE_CONFIG_DIR",
                usual_home: ".claude",
                login_file: ".credentials.json",
                sessions: "projects",
            }),
            grace: Duration::from_secs(3),
        }
    }

    fn arguments(&self, request: &Request, _succeeds: Probe) -> Vec<String> {
        let schema = schema::of(request.role);
        let mut arguments = vec!["-p", "--output-format", "stream-json", "--verbose", "--permission-mode", "dontAsk"];
        // Without these, the repository's own hooks and MCP servers would run.
        arguments.extend(["--setting-sources", "", "--strict-mcp-config"]);
        let hook = json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": tool_call::command() }] });
        let settings = json!({ "hooks": { "PreToolUse": [hook] } }).to_string();
        arguments.extend(["--settings", &settings]);
        arguments.extend(request.agent.model.iter().flat_map(|model| ["--model", model]));
        // Claude Code checks this after each reply, possibly against the cost of the whole session.
        let cap =
            format!("{:.4}", request.budget_usd + request.session.as_ref().map_or(0.0, |session| session.total_usd));
        arguments.extend(["--max-budget-usd", &cap]);
        let more = request.tools.iter().filter_map(|rule| rule.split('(').next());
        let (reader_tools, allowed) =
            (std::iter::once(READER_TOOLS).chain(more).collect::<Vec<_>>().join(","), request.tools.join(","));
        arguments.extend((!allowed.is_empty()).then_some(["--allowedTools", &allowed]).into_iter().flatten());
        if request.role.builds() {
            arguments.extend(["--tools", BUILDER_TOOLS, "--allowedTools", BUILDER_TOOLS]);
            arguments.extend(request.session.iter().flat_map(|session| ["--resume", &session.id]));
        } else {
            arguments.extend(["--tools", &reader_tools, "--no-session-persistence", "--json-schema", &schema]);
        }
        arguments.into_iter().map(String::from).collect()
    }

    fn has_finished(&self, stdout: &str, _role: Role) -> bool {
        events(stdout).next().is_some_and(|event| event["type"] == "result")
    }

    fn read(&self, printed: &Printed, request: &Request) -> Reply {
        let last = |kind: &str| events(printed.stdout).find(|event| event["type"] == kind).unwrap_or_default();
        let result = last("result");
        let total = result["total_cost_usd"].as_f64();
        let before = request.session.as_ref().map_or(0.0, |session| session.total_usd);
        let id = events(printed.stdout).find_map(|event| event["session_id"].as_str().map(String::from));
        // An API failure has the subtype "success", and an interrupt exits 0.
        let succeeded = printed.exit == Exit::SUCCESS && result["is_error"] == false;
        Reply {
            text: answer(&result, request.role),
            trouble: (!succeeded)
                .then(|| trouble(printed, &result, &last("assistant"), &last("rate_limit_event"), request)),
            cost_usd: total.map(|total| if total >= before { total - before } else { total }),
            session: id
                .filter(|id| !id.starts_with('-'))
                .map(|id| Session { id, total_usd: total.unwrap_or(before).max(0.0) }),
            refused: result["permission_denials"].as_array().into_iter().flatten().filter_map(refusal).collect(),
        }
    }
}

fn answer(result: &Value, role: Role) -> String {
    match &result["structured_output"] {
        structured @ Value::Object(_) => structured.to_string(),
        _ => prose_as_summary(result["result"].as_str().unwrap_or_default(), role),
    }
}

fn refusal(denial: &Value) -> Option<String> {
    let tool = denial["tool_name"].as_str()?;
    let command = denial["tool_input"]["command"].as_str().map(crate::host::secrets::mask);
    Some(command.map_or(tool.into(), |command| format!("{tool} (`{command:.80}`)")))
}

/// Uses only structured fields, since a transcript can quote any error message.
fn trouble(printed: &Printed, result: &Value, assistant: &Value, limit: &Value, request: &Request) -> Trouble {
    let detail = result["result"].as_str().or(result["errors"][0].as_str());
    let detail =
        detail.unwrap_or(if printed.stderr.trim().is_empty() { "it gave no result" } else { printed.last_line() });
    let account = |what: &str, until| Trouble::Account { reason: format!("claude {what}: {detail}"), until };
    let limit = &limit["rate_limit_info"];
    let (error, status) = (assistant["error"].as_str().unwrap_or_default(), result["api_error_status"].as_u64());
    match (error, status) {
        ("rate_limit", _) | (_, Some(429) | None) if limit["status"] == "rejected" => account(
            "has reached its usage limit",
            limit["resetsAt"].as_i64().and_then(|time| DateTime::from_timestamp(time, 0)),
        ),
        ("authentication_failed", _) | (_, Some(401 | 403)) => {
            account("is not logged in (run `claude auth login`)", None)
        }
        ("billing_error", _) | (_, Some(402)) => account("is out of credit", None),
        ("rate_limit", _) | (_, Some(429)) => account("is rate limited", None),
        ("model_not_found", _) => account("does not know the model (see `agent.model`)", None),
        ("server_error" | "unknown", None) => account("cannot reach its service", None),
        ("server_error", _) | (_, Some(500..)) => account("reports that its service is failing or overloaded", None),
        _ if request.session.is_some() && result["subtype"] == "error_during_execution" && assistant.is_null() => {
            Trouble::SessionLost
        }
        _ => Trouble::Failed(format!("claude {}: {detail}", printed.exit)),
    }
}
