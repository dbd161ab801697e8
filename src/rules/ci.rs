//! Whether CI is green for one exact commit. "Nothing is red" is not green.

use crate::model::{CiCheck, CiKind, CiSight, CiState, Digest, Mergeable, Sha, same_name};

/// The end of a job's log that goes to a fix round.
const EXCERPT_LINES: usize = 150;

#[derive(Debug, PartialEq)]
pub enum Judgement {
    /// Green, provided that the same set of checks is still there after `ci.settle`.
    Green(Vec<CiCheck>),
    Red(Vec<CiCheck>),
    Pending(String),
    Cancelled(Vec<CiCheck>),
    /// No job got to run a step, which is billing or an outage, not the code.
    Outage(Vec<CiCheck>),
    Question(String),
    Conflict,
}

pub fn judge(sight: &CiSight, commit: &Sha, configured: &[String]) -> Judgement {
    if sight.commit.as_ref() != Some(commit) {
        return Judgement::Pending(format!("the forge does not show {} as the head yet", commit.short()));
    }
    match sight.mergeable {
        // Most workflows never start on a conflict, and the rest can look green.
        Mergeable::Conflicting => return Judgement::Conflict,
        Mergeable::Unknown => {
            return Judgement::Pending("the forge has not worked out whether the branch merges".into());
        }
        Mergeable::Yes => {}
    }
    let checks = current(&sight.checks);
    let having =
        |state| checks.iter().filter(|check| check.state == state).map(|check| (*check).clone()).collect::<Vec<_>>();
    let (failed, held, pending) = (having(CiState::Failed), having(CiState::NeedsPerson), having(CiState::Pending));
    let (never_ran, cancelled, passed) =
        (having(CiState::NeverRan), having(CiState::Cancelled), having(CiState::Passed));
    let is_there =
        |name: &&String| checks.iter().any(|check| check.kind != CiKind::Workflow && same_name(&check.name, name));
    let absent: Vec<&str> =
        configured.iter().chain(&sight.required).filter(|name| !is_there(name)).map(String::as_str).collect();
    if !failed.is_empty() {
        Judgement::Red(told_apart(failed))
    } else if !held.is_empty() {
        Judgement::Question(format!(
            "CI is held for a person's approval, or cannot start: {}. Can you let it run?",
            names(&held)
        ))
    } else if !pending.is_empty() {
        Judgement::Pending(format!("CI is still running: {}", names(&pending)))
    } else if !never_ran.is_empty() {
        Judgement::Outage(never_ran)
    } else if !cancelled.is_empty() {
        Judgement::Cancelled(cancelled)
    } else if !absent.is_empty() {
        Judgement::Pending(format!("required checks have not appeared: {}", absent.join(", ")))
    } else if passed.is_empty() {
        let fact = if checks.is_empty() { "CI has reported no checks" } else { "every CI check was skipped" };
        Judgement::Pending(format!("{fact}; a repository without CI needs `ci.mode = \"local\"`"))
    } else {
        Judgement::Green(passed)
    }
}

/// Less what was superseded, and less a workflow whose own jobs say the same.
fn current(checks: &[CiCheck]) -> Vec<&CiCheck> {
    let superseded = |check: &CiCheck| {
        checks.iter().filter(|other| other.source == check.source).any(|other| {
            other.run > check.run
                || (other.run, other.kind) == (check.run, check.kind)
                    && same_name(&other.name, &check.name)
                    && other.id > check.id
        })
    };
    let live: Vec<&CiCheck> = checks.iter().filter(|check| !superseded(check)).collect();
    let says_nothing_new = |workflow: &CiCheck| {
        let mut jobs = live.iter().filter(|job| job.kind == CiKind::Job && job.run == workflow.run);
        match workflow.state {
            CiState::Passed | CiState::Neutral => true,
            CiState::Failed => {
                jobs.any(|job| matches!(job.state, CiState::Failed | CiState::NeverRan | CiState::Cancelled))
            }
            state => jobs.any(|job| job.state == state),
        }
    };
    live.iter().filter(|check| check.kind != CiKind::Workflow || !says_nothing_new(check)).copied().collect()
}

/// Results are kept by name, and two workflows may give a job the same one.
fn told_apart(mut checks: Vec<CiCheck>) -> Vec<CiCheck> {
    for position in (0..checks.len()).rev() {
        let before = checks[..position].iter().filter(|other| other.name == checks[position].name).count();
        if before > 0 {
            checks[position].name += &format!(" ({})", before + 1);
        }
    }
    checks
}

pub fn names(checks: &[CiCheck]) -> String {
    checks.iter().map(|check| check.name.as_str()).collect::<Vec<_>>().join(", ")
}

/// Of the set of checks and their states, to tell whether it has stayed the same.
pub fn fingerprint(sight: &CiSight) -> Digest {
    let mut checks: Vec<String> =
        sight.checks.iter().map(|check| format!("{:?}", (&check.source, &check.name, check.state))).collect();
    checks.sort();
    Digest::of(checks)
}

/// The lines that lead up to a job's first error, without their timestamps. The clean-up after it is left out.
pub fn excerpt(log: &str) -> String {
    fn unstamped(line: &str) -> &str {
        let is_stamp = |word: &str| chrono::DateTime::parse_from_rfc3339(word.trim_start_matches('\u{feff}')).is_ok();
        line.split_once(' ').filter(|(word, _)| is_stamp(word)).map_or(line, |(_, rest)| rest)
    }
    let lines: Vec<&str> = log.lines().map(unstamped).collect();
    let failed = lines.iter().position(|line| line.starts_with("##[error]Process completed"));
    let end =
        failed.or(lines.iter().rposition(|line| line.starts_with("##[error]"))).map_or(lines.len(), |index| index + 1);
    lines[end.saturating_sub(EXCERPT_LINES)..end].join("\n")
}
