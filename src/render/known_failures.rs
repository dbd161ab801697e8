//! Tells the owner how to go on although some tests fail on the base.

use super::text;
use crate::config::{Config, quoted};
use crate::model::{TestRun, TestRunner};

/// More than these are no exception, but a broken base.
const MOST: usize = 50;

/// The setting that leaves out the tests that `failed` in `run`. None where that would not help.
pub fn line_to_add(config: &Config, run: &TestRun, failed: &[String]) -> Option<String> {
    let evidence = &config.evidence;
    let cannot_leave_out =
        run.reports.contains_key(&TestRunner::Junit) || failed.iter().any(|id| evidence.is_known_failure(id));
    if cannot_leave_out || failed.len() > MOST {
        return None;
    }

    let entries: Vec<String> = evidence.known_failures.iter().chain(failed).map(|entry| quoted(entry)).collect();
    Some(format!("known_failures = [{}]", entries.join(", ")))
}

/// A sentence to end a message about a failing base, with a full stop before it.
pub fn advice(config: &Config, run: &TestRun, failed: &[String]) -> Option<String> {
    failed.first()?;
    Some(match line_to_add(config, run, failed) {
        Some(line) => format!(". To go on without the failing tests, put this under `[evidence]`: {line}"),
        None => format!(". {} failed: {}", text::count(failed.len(), "test"), text::line(&failed.join(", "), 1000)),
    })
}
