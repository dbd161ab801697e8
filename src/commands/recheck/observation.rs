//! What `recheck` finds, and whether that differs from the pull request's claims.

use crate::model::{DISABLED, Digest, Exit, Grade, MergedResult, Sha, TestEvidence};
use crate::render::pull::claims::{MAX_TESTS, Tests};
use crate::render::terminal::progress;
use crate::render::terminal::screen::{Line, Tone};
use crate::render::{evidence, text};

const LINES_OF_OUTPUT: usize = 12;

/// How a new run compares with the claim. The tests must have passed on the head.
pub fn compare(claimed: &Tests, found: &TestEvidence) -> Vec<Observation> {
    let has = |digest: &&Digest| found.fixed.iter().any(|id| Digest::of([id]) == **digest);
    let missing = claimed.fixed.len() - claimed.fixed.iter().filter(has).count();
    let as_strong = match claimed.grade {
        Grade::Named => found.grade == Grade::Named,
        Grade::LoadError => matches!(found.grade, Grade::Named | Grade::LoadError),
        _ => matches!(found.grade, Grade::Named | Grade::LoadError | Grade::ExitCode),
    };
    let proof = match claimed.grade {
        Grade::Waived | Grade::None => Observation::NoFailingTest,
        _ if !as_strong => Observation::Weaker(evidence::headline(found)),
        _ if missing > 0 && found.grade == claimed.grade => Observation::OtherTests(missing),
        _ => Observation::Fixed(Box::new(found.clone())),
    };
    let lost = Observation::Lost { tests: found.lost.clone(), is_listed: Digest::of(&found.lost) == claimed.lost };
    [proof].into_iter().chain((!found.lost.is_empty()).then_some(lost)).collect()
}

/// One finding of `recheck`.
pub enum Observation {
    /// A check ended. `why` is the line of its output that best explains a failure.
    Ran {
        name: String,
        commit: Sha,
        exit: Exit,
        millis: u64,
        expected: Exit,
        why: String,
    },
    HeadMoved {
        claimed: Sha,
        head: Sha,
    },
    /// The commit at which the test is said to fail is not in the pull request's history.
    NotAnAncestor(Sha),
    NoFailingTest,
    /// The claimed tests failed without the change again.
    Fixed(Box<TestEvidence>),
    /// What was found instead of the claimed failure.
    Weaker(String),
    /// How many of the claimed tests did not fail without the change.
    OtherTests(usize),
    Lost {
        tests: Vec<String>,
        is_listed: bool,
    },
    /// Why the tests do not count as passed, although their command exited 0.
    NotPassed(String),
    /// `needed` if this is the check that ran the failing test.
    NotConfigured {
        name: String,
        needed: bool,
    },
    CommandChanged(String),
    /// `result` is None if the pull request conflicts with the branch.
    BaseMoved {
        branch: String,
        result: Option<MergedResult>,
    },
}

impl Observation {
    pub fn differs(&self) -> bool {
        match self {
            Observation::Ran { exit, expected, .. } => exit != expected,
            Observation::HeadMoved { .. } | Observation::NotAnAncestor(_) => true,
            Observation::Weaker(_) | Observation::OtherTests(_) | Observation::NotPassed(_) => true,
            Observation::Lost { is_listed, .. } => !is_listed,
            Observation::BaseMoved { result, .. } => matches!(result, Some(MergedResult::Failed(_))),
            Observation::NotConfigured { needed, .. } => *needed,
            Observation::NoFailingTest | Observation::Fixed(_) | Observation::CommandChanged(_) => false,
        }
    }

    pub fn lines(&self) -> Vec<Line> {
        let (tone, mark) = match self {
            _ if self.differs() => (Tone::Bad, "✗ "),
            Observation::Ran { .. }
            | Observation::Fixed(_)
            | Observation::BaseMoved { result: Some(MergedResult::Passed), .. } => (Tone::Good, "✓ "),
            _ => (Tone::Warning, "- "),
        };
        let details = match self {
            Observation::Ran { exit, why, .. } if *exit != Exit::SUCCESS => vec![Tone::Faint.line(why)],
            Observation::Fixed(found) => {
                let output = found.output.lines().filter(|line| !line.trim().is_empty()).take(LINES_OF_OUTPUT);
                let output = output.map(|line| Tone::Faint.line(text::start(line, 300)));
                found.fixed.iter().take(MAX_TESTS).map(|id| Tone::Literal.line(id)).chain(output).collect()
            }
            Observation::Lost { tests, .. } => tests.iter().take(MAX_TESTS).map(|id| Tone::Literal.line(id)).collect(),
            _ => Vec::new(),
        };
        let first = Tone::Plain.line(text::line(&self.words(), 400)).after(tone, mark);
        [first].into_iter().chain(details.into_iter().map(|line| line.indented(4))).collect()
    }

    fn words(&self) -> String {
        match self {
            Observation::Ran { name, commit, exit, millis, expected, .. } => {
                let but =
                    if exit == expected { String::new() } else { format!("; it should have {}", result(*expected)) };
                format!("`{name}` {} at {}, in {}{but}", result(*exit), commit.short(), text::duration(*millis))
            }
            Observation::HeadMoved { claimed, head } => {
                format!("the evidence is for {}, but the head is now {}", claimed.short(), head.short())
            }
            Observation::NotAnAncestor(commit) => format!(
                "the evidence says that the test fails at {}, which is not an earlier commit of this pull request",
                commit.short()
            ),
            Observation::NoFailingTest => "the pull request claims no failing test".into(),
            Observation::Fixed(found) => evidence::headline(found),
            Observation::Weaker(found) => format!("the pull request claims more than this run shows: {found}"),
            Observation::OtherTests(missing) => {
                format!("{} that the pull request names did not fail without the change", text::count(*missing, "test"))
            }
            Observation::Lost { tests, is_listed } => format!(
                "{} passed on the base but not with the change ({DISABLED}), {}",
                text::count(tests.len(), "test"),
                if *is_listed { "as the pull request says" } else { "which is not what the pull request says" }
            ),
            Observation::NotPassed(why) => why.clone(),
            Observation::BaseMoved { branch, result: None } => format!("`{branch}` has moved, and conflicts with it"),
            Observation::BaseMoved { branch, result: Some(result) } => {
                format!("`{branch}` has moved; with it merged in, {}", progress::merged(result))
            }
            Observation::NotConfigured { name, .. } => format!("`{name}` was not run: it is not a configured check"),
            Observation::CommandChanged(name) => {
                format!("the command of `{name}` has changed since; running the configured one")
            }
        }
    }
}

fn result(exit: Exit) -> String {
    if exit == Exit::SUCCESS { "passed".into() } else { format!("failed (it {exit})") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::tests::fixtures::{sha, table};

    #[test]
    fn a_run_differs_if_it_shows_less_than_was_claimed() {
        let evidence = |(grade, fixed, lost): (Grade, &str, &str)| {
            let ids = |names: &str| names.split_whitespace().map(String::from).collect();
            TestEvidence { grade, fixed: ids(fixed), lost: ids(lost), ..TestEvidence::default() }
        };
        let rows = [
            (((Grade::Named, "a", ""), (Grade::Named, "a b", "")), false),
            (((Grade::Named, "a b", ""), (Grade::Named, "a c", "")), true),
            (((Grade::Named, "a", ""), (Grade::LoadError, "a", "")), true),
            (((Grade::LoadError, "a b", ""), (Grade::Named, "a", "")), false),
            (((Grade::LoadError, "a", ""), (Grade::ExitCode, "", "")), true),
            (((Grade::ExitCode, "", ""), (Grade::None, "", "")), true),
            (((Grade::Waived, "", ""), (Grade::None, "", "")), false),
            (((Grade::None, "", "a"), (Grade::None, "", "a")), false),
            (((Grade::None, "", "a"), (Grade::None, "", "a b")), true),
        ];
        table(&rows, |(claimed, found)| {
            compare(&Tests::of(&sha(0), &evidence(*claimed)), &evidence(*found)).iter().any(Observation::differs)
        });
    }
}
