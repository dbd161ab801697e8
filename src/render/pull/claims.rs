//! A pull request's evidence in a form that `recheck` can read back.

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::model::{Check, CheckRun, Digest, Exit, Grade, Place, Sha, Task, TestEvidence, TestProof};
use crate::render::text;
use crate::rules::gate::evidence::current;

/// Text from an agent or a commenter cannot start a line like this, because it is always escaped.
const START: &str = "<!-- dispatch:evidence ";
const END: &str = " -->";
const MAX_CHECKS: usize = 20;
pub const MAX_TESTS: usize = 50;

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
    pub fn of(base: &Sha, evidence: &TestEvidence) -> Self {
        let fixed = evidence.fixed.iter().take(MAX_TESTS).map(|id| Digest::of([id])).collect();
        Self { base: base.clone(), grade: evidence.grade, fixed, lost: Digest::of(&evidence.lost) }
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
        let runs = head_checks(task).filter(|run| run.check.place == Place::Worktree);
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

/// The checks that ran on exactly the head's files.
pub fn head_checks(task: &Task) -> impl Iterator<Item = &CheckRun> {
    task.round.checks.iter().filter(|run| run.check.commit.tree == task.history.head.tree)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::tests::fixtures::sha;

    fn claims(head: u64, red: Option<u64>) -> Claims {
        let named = || Named { name: "a --> <b>\n".into(), command: Digest::default() };
        let red = red.map(|commit| Red { check: named(), commit: sha(commit), exit: Exit::Code(1) });
        Claims { head: sha(head), green: vec![named()], red, tests: None }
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
