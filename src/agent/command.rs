//! Any program: the prompt on stdin, the answer as JSON on stdout.

use std::time::Duration;

use super::{AccountFault, Invocation, Kind, Launch, Printed, Reply, Request, Spec, Trouble};
use crate::config::pause_pattern;
use crate::host::secrets;
use crate::model::{Exit, Result, Role};
use crate::render::text;
use crate::rules::answers;

/// How much of the end of each stream `pause_on` sees. Earlier output is the agent's work, which can quote anything.
const LAST_LINES: usize = 20;

pub struct Command;

impl Kind for Command {
    fn spec(&self) -> Spec {
        // The grace is longer than for a known agent, since its output has no end marker.
        Spec { grace: Duration::from_secs(10), ..Spec::default() }
    }

    fn invocation(&self, _launch: &Launch) -> Result<Invocation> {
        Ok(Invocation::default())
    }

    fn has_finished(&self, stdout: &str, role: Role) -> bool {
        let (objects, cut_short) = answers::objects(stdout);
        let ends_there = stdout.trim_end().trim_end_matches('`').trim_end().ends_with('}');
        // A builder's tools print JSON too, and an object with only `title` or `description` may come from them.
        let is_final_answer = |object: &answers::Object| {
            !role.builds() || ["summary", "question", "threads"].iter().any(|key| object.contains_key(*key))
        };
        ends_there
            && !cut_short
            && objects.last().is_some_and(|last| answers::is_answer(last, role) && is_final_answer(last))
    }

    fn read(&self, printed: &Printed, request: &Request) -> Reply {
        let (objects, _) = answers::objects(printed.stdout);
        let cost_usd =
            objects.iter().rev().find_map(|object| object.get("cost_usd")?.as_f64()).filter(|cost| *cost >= 0.0);
        let trouble = trouble(printed, &request.agent.pause_on);
        Reply { text: printed.stdout.into(), trouble, cost_usd, ..Reply::default() }
    }
}

fn trouble(printed: &Printed, pause_on: &[String]) -> Option<Trouble> {
    let account = |reason: String| Trouble::Account { reason, until: None, cause: AccountFault::Outage };
    Some(match printed.exit {
        Exit::SUCCESS => return None,
        Exit::PAUSE => account(format!("the agent asks for a pause: {}", printed.last_line())),
        exit => match matching_line(printed, pause_on) {
            Some(line) => account(format!("the agent has an account problem (see `pause_on`): {line}")),
            None => Trouble::Failed(format!("the agent {exit}: {}", printed.last_line())),
        },
    })
}

fn matching_line(printed: &Printed, pause_on: &[String]) -> Option<String> {
    let patterns: Vec<_> = pause_on.iter().filter_map(|pattern| pause_pattern(pattern).ok()).collect();
    let streams = [printed.stderr, printed.stdout].into_iter();
    let mut lines = streams.flat_map(|stream| stream.trim_end().lines().rev().take(LAST_LINES)).map(text::plain);
    let line = lines.find(|line| patterns.iter().any(|pattern| pattern.is_match(line)))?;
    Some(text::line(&secrets::mask(&line), 600))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pause_on_marks_only_a_failed_call_that_ends_in_a_match() {
        let early = format!("quota exceeded\n{}", "working\n".repeat(LAST_LINES));
        let rows = [
            (Exit::Code(1), "", "Error: \u{1b}[31mQuota\u{1b}[0m exceeded\r\nBye.\n", true),
            (Exit::Code(1), r#"{"statusCode":429}"#, "a warning", true),
            (Exit::TimedOut, "", "quota exhausted, retrying", true),
            (Exit::Code(1), "", "out of memory", false),
            (Exit::Code(1), &early, "", false),
            (Exit::SUCCESS, "quota exceeded", "", false),
        ];
        let patterns = ["quota (exceeded|exhausted)", r#""statusCode":429"#].map(String::from);

        for (exit, stdout, stderr, pauses) in rows {
            let trouble = trouble(&Printed { stdout, stderr, exit }, &patterns);
            assert_eq!(matches!(trouble, Some(Trouble::Account { .. })), pauses, "{stdout}{stderr}");
        }
    }

    #[test]
    fn json_that_a_builders_tool_printed_is_not_its_answer() {
        assert!(Command.has_finished(r#"{"summary": "Done.", "title": "A title"}"#, Role::Fix));
        assert!(!Command.has_finished(r#"{"title": "A package", "description": "It packs."}"#, Role::Fix));
    }
}
