//! Classifies a failed turn. Codex gives no error code, only the `error.message` of its `turn.failed` event. Only the
//! start is matched, because Codex itself writes that; the rest, like the transcript, can quote anything.

use chrono::{NaiveDateTime, NaiveTime, TimeDelta, Utc};

use crate::agent::{AccountFault, Printed, Trouble, events};
use crate::model::{Exit, Time};

/// Its kind, and the words that follow "codex".
type Cause = (AccountFault, &'static str);

const LIMIT: Cause = (AccountFault::Outage, "has reached its usage limit");
const LOGIN: Cause = (AccountFault::Login, "is not logged in (run `codex login`, or set CODEX_API_KEY)");
const CREDIT: Cause = (AccountFault::Outage, "is out of credit");
const RATE: Cause = (AccountFault::Outage, "is rate limited");
const MODEL: Cause = (AccountFault::Model, "does not know the model (see `agent.model`)");
const SERVICE: Cause = (AccountFault::Outage, "reports that its service is failing or overloaded");
const NETWORK: Cause = (AccountFault::Outage, "cannot reach its service");
const KEY: Cause = (AccountFault::Other, "has no API key for its provider (add the variable to `agent.env`)");

const STARTS: &[(&str, Cause)] = &[
    ("You've hit your usage limit", LIMIT),
    ("Your access token could not be refreshed", LOGIN),
    ("Missing environment variable", KEY),
    ("Quota exceeded", CREDIT),
    ("Your workspace is out of credits", CREDIT),
    ("You hit your spend cap", CREDIT),
    ("To use Codex with your ChatGPT plan", CREDIT),
    ("rate limit exceeded", RATE),
    ("The model `", MODEL),
    ("We're currently experiencing high demand", SERVICE),
    ("Selected model is at capacity", SERVICE),
    ("Connection failed", NETWORK),
    ("request timed out", NETWORK),
    ("stream disconnected before completion", NETWORK),
];
/// The service did answer, and stopped because of the request itself.
const CUT_OFF: &str = "stream disconnected before completion: Incomplete response";

/// `failure` is the failed turn's message. `not_resumed`: a session was named, and no thread started.
pub fn trouble(printed: &Printed, failure: Option<&str>, not_resumed: bool) -> Trouble {
    let account = |(cause, what): Cause, detail: &str, until| Trouble::Account {
        reason: format!("codex {what}: {detail}"),
        until,
        cause,
    };
    if let Some(detail) = failure {
        return match cause(detail) {
            Some(what) if what == LIMIT => account(what, detail, reset(detail, Utc::now())),
            Some(what) => account(what, detail, None),
            None => Trouble::Failed(format!("codex failed: {detail}")),
        };
    }
    let last = events(printed.stdout).next().filter(|event| event["type"] == "error").unwrap_or_default();
    match last["message"].as_str() {
        Some(detail) if printed.exit == Exit::TimedOut && detail.starts_with("Reconnecting") => {
            account(NETWORK, detail, None)
        }
        _ if not_resumed && printed.stderr.contains("thread/resume") => Trouble::SessionLost,
        _ => {
            let error = printed.stderr.lines().rfind(|line| line.to_lowercase().starts_with("error"));
            let last_error = if printed.stdout.is_empty() { printed.stderr.trim().lines().next_back() } else { None };
            let detail = error.or(last_error);
            Trouble::Failed(format!("codex {}: {}", printed.exit, detail.unwrap_or("its turn did not end")))
        }
    }
}

fn cause(message: &str) -> Option<Cause> {
    let message = message.replace('’', "'");
    let status = ["unexpected status ", "exceeded retry limit, last status: "]
        .into_iter()
        .find_map(|start| message.strip_prefix(start)?.get(..3)?.parse::<u16>().ok());
    match status {
        Some(401 | 403) => Some(LOGIN),
        Some(402) => Some(CREDIT),
        Some(404) => Some(MODEL),
        Some(429) => Some(RATE),
        Some(408 | 500..) => Some(SERVICE),
        _ if message.starts_with(CUT_OFF) => None,
        _ => STARTS.iter().find(|(start, _)| message.starts_with(start)).map(|(_, what)| *what),
    }
}

/// From "… try again at 6:11 PM." for today, or "… at Dec 29th, 2026 3:31 AM.". It leaves out the seconds.
fn reset(message: &str, now: Time) -> Option<Time> {
    let time = message.rsplit_once("again at ")?.1.trim_end_matches('.');
    let time = ["st,", "nd,", "rd,", "th,"].iter().fold(time.to_owned(), |time, ending| time.replace(ending, ","));
    let today = || NaiveTime::parse_from_str(&time, "%I:%M %p").map(|time| now.date_naive().and_time(time));
    let minute = NaiveDateTime::parse_from_str(&time, "%b %d, %Y %I:%M %p").or_else(|_| today()).ok()?;
    minute.and_utc().checked_add_signed(TimeDelta::minutes(1))
}

/// Whether the session has outgrown the model, so that resuming it would only fail again.
pub fn is_full(failure: &str) -> bool {
    failure.starts_with("Codex ran out of room")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_of_a_message_names_its_cause() {
        let messages = [
            ("unexpected status 401 Unauthorized: bad, url: http://127.0.0.1/v1/responses", Some(LOGIN)),
            ("Your access token could not be refreshed because your refresh token was revoked.", Some(LOGIN)),
            ("exceeded retry limit, last status: 429 Too Many Requests", Some(RATE)),
            ("rate limit exceeded: Rate limit reached", Some(RATE)),
            ("Quota exceeded. Check your plan and billing details.", Some(CREDIT)),
            ("You’ve hit your usage limit. Try again later.", Some(LIMIT)),
            ("We’re currently experiencing high demand, which may cause temporary errors.", Some(SERVICE)),
            ("unexpected status 529 <unknown status code>: overloaded", Some(SERVICE)),
            ("Connection failed: error sending request", Some(NETWORK)),
            ("stream disconnected before completion: oops", Some(NETWORK)),
            ("stream disconnected before completion: Incomplete response returned, reason: content_filter", None),
            ("unexpected status 413 Payload Too Large: You’ve hit your usage limit.", None),
            (r#"{"error": {"message": "Quota exceeded. unexpected status 401"}}"#, None),
            ("unexpected status é’", None),
            ("", None),
        ];
        for (message, expected) in messages {
            assert_eq!(cause(message), expected, "{message}");
        }
    }

    #[test]
    fn a_limit_ends_after_the_minute_that_it_names() {
        let now = "2026-12-25T17:00:00Z".parse().unwrap();
        let endings = [
            ("or try again at 6:11 PM.", Some("2026-12-25T18:12:00Z")),
            ("Try again at 11:59 PM.", Some("2026-12-26T00:00:00Z")),
            ("or try again at Dec 29th, 2026 3:31 AM.", Some("2026-12-29T03:32:00Z")),
            ("or try again at Jan 1st, 2027 12:05 AM.", Some("2027-01-01T00:06:00Z")),
            ("or try again later.", None),
            ("or try again at 25:61 PM.", None),
        ];
        for (ending, expected) in endings {
            assert_eq!(reset(ending, now), expected.map(|time| time.parse().unwrap()), "{ending}");
        }
    }
}
