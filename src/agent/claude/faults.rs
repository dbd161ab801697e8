//! Classifies a failed call. It uses only structured fields, since a transcript can quote any error message.

use chrono::DateTime;
use serde_json::Value;

use crate::agent::{AccountFault, ExtraUsage, Printed, Request, Trouble, events, login_remedy};
use crate::config::{AgentKind, System};
use crate::model::Time;

/// The refusals to start that a new session avoids.
const ABOUT_THE_SESSION: [&str; 4] =
    ["resume_target_not_found", "session_held_by_background", "worktree_resume_refused", "worktree_unverified"];
/// The refusal to start that a later try may not meet.
const UNREACHABLE: &str = "org_config_required_unavailable";

/// Null if there is none.
pub fn last_event(stdout: &str, kind: &str) -> Value {
    events(stdout).find(|event| event["type"] == kind).unwrap_or_default()
}

/// Past the plan's limit, such an event has the status "rejected" although requests succeed.
pub fn extra_usage(event: &Value) -> Option<ExtraUsage> {
    let limit = &event["rate_limit_info"];
    let is_in_use = event["type"] == "rate_limit_event" && limit["isUsingOverage"] == true;
    is_in_use.then(|| ExtraUsage { until: reset(limit) })
}

fn reset(limit: &Value) -> Option<Time> {
    DateTime::from_timestamp(limit["resetsAt"].as_i64()?, 0)
}

pub fn trouble(printed: &Printed, request: &Request) -> Trouble {
    classify(printed, request.session.is_some(), request.agent.extra_usage, System::THIS)
}

fn classify(printed: &Printed, resumes: bool, allows_extra_usage: bool, system: System) -> Trouble {
    let result = last_event(printed.stdout, "result");
    let assistant = last_event(printed.stdout, "assistant");
    let limit_event = last_event(printed.stdout, "rate_limit_event");
    let extra = extra_usage(&limit_event);
    // dispatch ended the call.
    if let Some(extra) = extra
        && !allows_extra_usage
        && result.is_null()
    {
        return Trouble::Account {
            reason: ExtraUsage::REFUSAL.into(),
            until: extra.until,
            cause: AccountFault::Outage,
        };
    }

    let last_words = if printed.stderr.trim().is_empty() { "it gave no result" } else { printed.last_line() };
    let detail = result["result"].as_str().or(result["errors"][0].as_str()).unwrap_or(last_words);
    let reason = |what: &str| format!("claude {what}: {detail}");
    let outage = |what: &str, until| Trouble::Account { reason: reason(what), until, cause: AccountFault::Outage };
    let needs_owner = |cause, what: &str| Trouble::Account { reason: reason(what), until: None, cause };
    match result["startup_failure_reason"].as_str() {
        Some(cause) if resumes && ABOUT_THE_SESSION.contains(&cause) => return Trouble::SessionLost,
        Some(UNREACHABLE) => return outage("cannot reach its service", None),
        Some(cause) => return needs_owner(AccountFault::Other, &format!("refuses to start ({cause})")),
        None => {}
    }

    let limit = &limit_event["rate_limit_info"];
    let is_at_limit = limit["status"] == "rejected" && extra.is_none();
    let error = assistant["error"].as_str().unwrap_or_default();
    match (error, result["api_error_status"].as_u64()) {
        ("oauth_org_not_allowed" | "account_on_hold" | "verification_required", _) => needs_owner(
            AccountFault::Other,
            &format!("may not use this account ({error}; run `claude` in a terminal to see why)"),
        ),
        ("cloud_credential_error", _) => {
            needs_owner(AccountFault::Other, "has no valid credentials for its cloud provider")
        }
        ("rate_limit", _) | (_, Some(429)) if is_at_limit => outage("has reached its usage limit", reset(limit)),
        ("authentication_failed", _) | (_, Some(401 | 403)) => {
            needs_owner(AccountFault::Login, &format!("is not logged in ({})", login_remedy(AgentKind::Claude, system)))
        }
        ("billing_error", _) | (_, Some(402)) => outage("is out of credit", None),
        ("rate_limit", _) | (_, Some(429)) => outage("is rate limited", None),
        ("model_not_found", _) => needs_owner(AccountFault::Model, "does not know the model (see `agent.model`)"),
        ("server_error" | "unknown", None) => outage("cannot reach its service", None),
        ("server_error" | "overloaded", _) | (_, Some(500..)) => {
            outage("reports that its service is failing or overloaded", None)
        }
        // A prompt that is too long, or a bad image, has a reason of its own.
        (_, Some(400..500))
            if !["prompt_too_long", "image_error"].iter().any(|it| result["terminal_reason"] == *it) =>
        {
            Trouble::Refused(reason("had its request refused"))
        }
        _ if resumes && result["subtype"] == "error_during_execution" && assistant.is_null() => Trouble::SessionLost,
        _ => Trouble::Failed(reason(&printed.exit.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Exit;

    fn classified(events: &[Value], allows_extra_usage: bool, system: System) -> Trouble {
        let stdout: String = events.iter().map(|event| format!("{event}\n")).collect();
        classify(&Printed { stdout: &stdout, stderr: "", exit: Exit::Code(1) }, true, allows_extra_usage, system)
    }

    fn failure(error: &str, status: Option<u16>, ending: &str) -> Vec<Value> {
        let result = json!({"type": "result", "api_error_status": status, "terminal_reason": ending});
        vec![json!({"type": "assistant", "error": error}), result]
    }

    #[test]
    fn only_the_plans_limit_pauses_until_its_reset() {
        let limit = |is_extra: bool| {
            let info = json!({"status": "rejected", "resetsAt": 99, "isUsingOverage": is_extra});
            vec![json!({"type": "rate_limit_event", "rate_limit_info": info})]
        };
        let start = |cause: &str| {
            vec![json!({"type": "result", "subtype": "error_during_execution", "startup_failure_reason": cause})]
        };
        let budget = vec![json!({"type": "assistant"}), json!({"type": "result", "subtype": "error_max_budget_usd"})];
        let rows = [
            ([limit(false), failure("rate_limit", Some(429), "api_error")], false, "outage until the reset"),
            ([limit(true), vec![]], false, "outage until the reset"),
            ([limit(true), vec![]], true, "failed"),
            ([limit(true), failure("rate_limit", Some(429), "api_error")], true, "outage"),
            ([limit(true), failure("unknown", None, "api_error")], true, "outage"),
            ([limit(false), failure("server_error", None, "api_error")], false, "outage"),
            ([limit(true), budget.clone()], true, "failed"),
            ([limit(true), budget], false, "failed"),
            ([vec![], start("consumer_terms_accept_on_web")], false, "owner"),
            ([vec![], start("a_reason_of_a_later_version")], false, "owner"),
            ([vec![], start("org_config_required_unavailable")], false, "outage"),
            ([vec![], start("resume_target_not_found")], false, "session"),
            ([vec![], failure("oauth_org_not_allowed", Some(400), "api_error")], false, "owner"),
            ([vec![], failure("account_on_hold", Some(400), "api_error")], false, "owner"),
            ([vec![], failure("verification_required", None, "api_error")], false, "owner"),
            ([vec![], failure("cloud_credential_error", None, "api_error")], false, "owner"),
            ([vec![], failure("unknown", Some(400), "api_error")], false, "refused"),
            ([vec![], failure("invalid_request", Some(400), "prompt_too_long")], false, "failed"),
        ];
        for (events, allows_extra_usage, expected) in rows {
            let found = match classified(&events.concat(), allows_extra_usage, System::Linux) {
                Trouble::Account { cause: AccountFault::Outage, until: Some(until), .. } if until.timestamp() == 99 => {
                    "outage until the reset"
                }
                Trouble::Account { cause: AccountFault::Outage, until: None, .. } => "outage",
                Trouble::Account { until: None, .. } => "owner",
                Trouble::SessionLost => "session",
                Trouble::Refused(_) => "refused",
                Trouble::Failed(_) => "failed",
                other => panic!("{other:?}"),
            };
            assert_eq!(found, expected, "{events:?}");
        }
    }

    #[test]
    fn a_missing_login_on_macos_is_fixed_with_a_token() {
        let reason = |system| format!("{:?}", classified(&failure("authentication_failed", None, ""), false, system));

        for words in ["claude setup-token", "CLAUDE_CODE_OAUTH_TOKEN", "dispatch schedule --install --env-file"] {
            assert!(reason(System::MacOs).contains(words), "{words}");
        }
        assert!(!reason(System::MacOs).contains("auth login"));
        assert!(reason(System::Linux).contains("run `claude auth login`"));
    }
}
