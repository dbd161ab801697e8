//! A pull request's evidence in a form that `recheck` can read back, and the output of `recheck`.

use serde::{Deserialize, Serialize};

use super::pull::pull_evidence;
use super::terminal::progress;
use super::terminal::screen::{Line, Tone};
use super::{evidence, text};
use crate::config::Config;
use crate::model::{Check, Digest, Exit, Grade, MergedResult, Place, Sha, Task, TestEvidence, TestProof};
use crate::rules::gate::evidence::current;

/// Text from an agent or a commenter cannot start a line like this, because it is always escaped.
const START: &str = "<!-- dispatch:evidence ";
const END: &str = " -->";
const MAX_CHECKS: usize = 20;
const MAX_TESTS: usize = 50;
const LINES_OF_OUTPUT: usize = 12;

/// It contains no command: the text of a pull request never decides what is run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    pub head: Sha,
    pub green: Vec<Named>,
    /// Used when there is no `tests`, and by an older dispatch.
    pub red: Option<Red>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<Tests>,
}

/// What comparing the tests showed. Names are stored as digests, since they are only compared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tests {
    /// The merge base, which git can no longer tell once the pull request is merged.
    pub base: Sha,
    pub grade: Grade,
    pub fixed: Vec<Digest>,
    pub lost: Digest,
}

impl Tests {
    fn of(base: &Sha, evidence: &TestEvidence) -> Self {
        let fixed = evidence.fixed.iter().take(MAX_TESTS).map(|id| Digest::of([id])).collect();
        Self { base: base.clone(), grade: evidence.grade, fixed, lost: Digest::of(&evidence.lost) }
    }

    /// How a new run compares with the claim. The tests must have passed on the head.
    pub fn compare(&self, found: &TestEvidence) -> Vec<Observation> {
        let has = |claimed: &&Digest| found.fixed.iter().any(|id| Digest::of([id]) == **claimed);
        let missing = self.fixed.len() - self.fixed.iter().filter(has).count();
        let as_strong = match self.grade {
            Grade::Named => found.grade == Grade::Named,
            Grade::LoadError => matches!(found.grade, Grade::Named | Grade::LoadError),
            _ => matches!(found.grade, Grade::Named | Grade::LoadError | Grade::ExitCode),
        };
        let proof = match self.grade {
            Grade::Waived | Grade::None => Observation::NoFailingTest,
            _ if !as_strong => Observation::Weaker(evidence::headline(found)),
            _ if missing > 0 && found.grade == self.grade => Observation::OtherTests(missing),
            _ => Observation::Fixed(Box::new(found.clone())),
        };
        let lost = Observation::Lost { tests: found.lost.clone(), is_listed: Digest::of(&found.lost) == self.lost };
        [proof].into_iter().chain((!found.lost.is_empty()).then_some(lost)).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    pub command: Digest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Red {
    #[serde(flatten)]
    pub check: Named,
    pub commit: Sha,
    pub exit: Exit,
}

impl Named {
    fn of(check: &Check) -> Self {
        Self { name: text::start(&check.name, 60), command: Digest::of([&check.command]) }
    }
}

impl Claims {
    pub fn of(task: &Task, config: &Config) -> Self {
        let runs = pull_evidence::head_checks(task).filter(|run| run.check.place == Place::Worktree);
        let red = match &task.evidence.test {
            Some(TestProof::Red { run, .. }) => {
                run.exit.map(|exit| Red { check: Named::of(&run.check), commit: run.check.commit.sha.clone(), exit })
            }
            _ => None,
        };
        let green = runs.take(MAX_CHECKS).map(|run| Named::of(&run.check)).collect();
        let tests = current(task, config).map(|evidence| Tests::of(&task.history.base, evidence));
        Self { head: task.head().clone(), green, red, tests }
    }

    /// Only the issue lane records the commit at which the new test failed.
    pub fn after(self, earlier: Self) -> Self {
        Self { red: self.red.or(earlier.red), ..self }
    }

    pub fn marker(&self) -> String {
        let json = serde_json::to_string(self).unwrap_or_default();
        format!("{START}{}{END}", json.replace('<', "\\u003c").replace('>', "\\u003e"))
    }

    /// The land lane's claims come first, and are about a later head.
    pub fn read(body: &str) -> Option<Self> {
        let markers = body.lines().filter_map(|line| line.trim().strip_prefix(START));
        let all: Option<Vec<Self>> = markers.map(|rest| serde_json::from_str(rest.strip_suffix(END)?).ok()).collect();
        all?.into_iter().reduce(Self::after)
    }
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
                "{} passed on the base but did not run with the change, {}",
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

    fn claims(head: u64, red: Option<u64>) -> Claims {
        let named = || Named { name: "a --> <b>\n".into(), command: Digest::default() };
        let red = red.map(|commit| Red { check: named(), commit: sha(commit), exit: Exit::Code(1) });
        Claims { head: sha(head), green: vec![named()], red, tests: None }
    }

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
            Tests::of(&sha(0), &evidence(*claimed)).compare(&evidence(*found)).iter().any(Observation::differs)
        });
    }

    #[test]
    fn claims_are_read_back_however_the_text_was_saved_and_only_from_our_own_marker() {
        let first = claims(2, Some(1)).marker();
        let second = claims(3, None).marker();
        assert_eq!(first.matches(['<', '>', '\n']).count(), 2, "{first}");
        let rows = [
            (format!("Text\r\n\r\n{first} \r\nMore"), Some(claims(2, Some(1)))),
            (format!("{second}\n\n{first}"), Some(claims(3, Some(1)))),
            (format!("{}\n{first}", text::fenced(&text::inert(&second))), Some(claims(2, Some(1)))),
            (format!("{}\n{first}", second.replace("head", "hat")), None),
            (first.replace(sha(1).as_str(), "--upload-pack=x"), None),
            ("No marker".into(), None),
        ];
        for (body, expected) in rows {
            assert_eq!(Claims::read(&body), expected, "{body}");
        }
    }
}
