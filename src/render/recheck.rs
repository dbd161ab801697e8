//! A pull request's evidence in a form that `recheck` can read back, and the output of `recheck`.

use serde::{Deserialize, Serialize};

use super::screen::{Line, Tone};
use super::{pull_text, text};
use crate::model::{Check, Digest, Exit, Place, Sha, Task, TestProof};

/// Text from an agent or a commenter cannot start a line like this, because it is always escaped.
const START: &str = "<!-- dispatch:evidence ";
const END: &str = " -->";
const MAX_CHECKS: usize = 20;

/// It contains no command: the text of a pull request never decides what is run.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    pub head: Sha,
    pub green: Vec<Named>,
    pub red: Option<Red>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    pub command: Digest,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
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
    pub fn of(task: &Task) -> Self {
        let runs = pull_text::head_checks(task).filter(|run| run.check.place == Place::Worktree);
        let red = match &task.evidence.test {
            Some(TestProof::Red { run, .. }) => {
                run.exit.map(|exit| Red { check: Named::of(&run.check), commit: run.check.commit.sha.clone(), exit })
            }
            _ => None,
        };
        Self { head: task.head().clone(), green: runs.take(MAX_CHECKS).map(|run| Named::of(&run.check)).collect(), red }
    }

    pub fn marker(&self) -> String {
        let json = serde_json::to_string(self).unwrap_or_default();
        format!("{START}{}{END}", json.replace('<', "\\u003c").replace('>', "\\u003e"))
    }

    /// The land lane's claims come first, and are about a later head. Only the issue lane records a failing test.
    pub fn read(body: &str) -> Option<Self> {
        let markers = body.lines().filter_map(|line| line.trim().strip_prefix(START));
        let all: Option<Vec<Self>> = markers.map(|rest| serde_json::from_str(rest.strip_suffix(END)?).ok()).collect();
        all?.into_iter().reduce(|newer, older| Self { red: newer.red.or(older.red), ..newer })
    }
}

/// For a terminal, which does not hide HTML comments.
pub fn without_markers(body: &str) -> String {
    let paragraphs: Vec<&str> = body.trim_end().split("\n\n").filter(|part| !part.starts_with(START)).collect();
    paragraphs.join("\n\n")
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
    /// `needed` if this is the check that ran the failing test.
    NotConfigured {
        name: String,
        needed: bool,
    },
    CommandChanged(String),
}

impl Observation {
    pub fn differs(&self) -> bool {
        match self {
            Observation::Ran { exit, expected, .. } => exit != expected,
            Observation::HeadMoved { .. } | Observation::NotAnAncestor(_) => true,
            Observation::NotConfigured { needed, .. } => *needed,
            Observation::NoFailingTest | Observation::CommandChanged(_) => false,
        }
    }

    pub fn lines(&self) -> Vec<Line> {
        let (words, why) = match self {
            Observation::Ran { name, commit, exit, millis, expected, why } => {
                let but =
                    if exit == expected { String::new() } else { format!("; it should have {}", result(*expected)) };
                let time = text::duration(*millis);
                (
                    format!("`{name}` {} at {}, in {time}{but}", result(*exit), commit.short()),
                    (*exit != Exit::SUCCESS).then_some(why),
                )
            }
            Observation::HeadMoved { claimed, head } => {
                (format!("the evidence is for {}, but the head is now {}", claimed.short(), head.short()), None)
            }
            Observation::NotAnAncestor(commit) => (
                format!(
                    "the evidence says that the test fails at {}, which is not an earlier commit of this pull request",
                    commit.short()
                ),
                None,
            ),
            Observation::NoFailingTest => ("the pull request claims no failing test".into(), None),
            Observation::NotConfigured { name, .. } => {
                (format!("`{name}` was not run: it is not a configured check"), None)
            }
            Observation::CommandChanged(name) => {
                (format!("the command of `{name}` has changed since; running the configured one"), None)
            }
        };
        let (tone, mark) = match self {
            _ if self.differs() => (Tone::Bad, "✗ "),
            Observation::Ran { .. } => (Tone::Good, "✓ "),
            _ => (Tone::Warning, "- "),
        };
        let why = why.map(|why| Tone::Faint.line(why).indented(4));
        [Tone::Plain.line(text::line(&words, 400)).after(tone, mark)].into_iter().chain(why).collect()
    }
}

fn result(exit: Exit) -> String {
    if exit == Exit::SUCCESS { "passed".into() } else { format!("failed (it {exit})") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::tests::fixtures::sha;

    fn claims(head: u64, red: Option<u64>) -> Claims {
        let named = || Named { name: "a --> <b>\n".into(), command: Digest::default() };
        let red = red.map(|commit| Red { check: named(), commit: sha(commit), exit: Exit::Code(1) });
        Claims { head: sha(head), green: vec![named()], red }
    }

    #[test]
    fn claims_are_read_back_however_the_text_was_saved_and_only_from_our_own_marker() {
        let (first, second) = (claims(2, Some(1)).marker(), claims(3, None).marker());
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
