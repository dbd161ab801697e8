use serde::{Deserialize, Serialize};
use strum::Display;

use super::{
    Commit, Digest, Exit, Premise, Review, Role, Sha, Stage, Step, TestEvidence, TestFile, Time, UncountedCheck,
};

/// All that was established about a task, each piece tied to the commit that it is about.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub premise: Option<(Call, Premise)>,
    pub test: Option<TestProof>,
    pub is_waived_by_answer: bool,
    /// The commits whose token-shaped text a person has allowed.
    pub allowed_samples: Vec<Sha>,
    pub scope: Option<Scope>,
    /// Every check that ended, oldest first.
    pub checks: Vec<CheckRun>,
    pub tests: Option<(Sha, TestEvidence)>,
    /// The tests that failed and then passed on the same files, of whichever commit.
    pub flaky: std::collections::BTreeSet<String>,
    pub left_out: super::LeftOut,
    /// The lost tests that the builder has been told about. Each sends the work back only once.
    pub reported_lost: Vec<String>,
    /// The failing tests that a person has let the builder drop.
    pub may_be_abandoned: Vec<String>,
    /// While the task is blocked: the builder's own tests that were seen to fail, and not to pass since.
    pub still_failing: Vec<String>,
    pub review: Option<(Call, Review)>,
    /// The text as that review was given it.
    pub reviewed_text: Option<Digest>,
    /// A later commit that the review also stands for, since it only merges the base in, and has the same diff.
    pub review_carried_to: Option<Sha>,
    /// It was carried past a merge, and not only past an empty commit.
    pub review_predates_merge: bool,
    /// The tests that the review names for the premise's criteria, and that passed on this commit.
    pub criteria: Option<(Sha, Vec<super::CriterionTest>)>,
    pub counter_examples: Vec<CounterExample>,
    pub examples: super::Examples,
    pub ci: Option<CiRun>,
    /// The latest run of the checks with a newer base merged in.
    pub base_check: Option<BaseCheck>,
    pub downgrades: Vec<Downgrade>,
    pub summaries: Vec<(Role, String)>,
    /// The steps that ever ran, so that one which a script left out can be disclosed.
    pub steps: Vec<Step>,
    /// The task's earlier journal was lost, and the earlier evidence with it.
    pub adopted: bool,
    /// The commits that the audit has reported already.
    pub alarms: Vec<Sha>,
}

/// A reviewer's test that dispatch saw fail. It must pass on every later commit.
#[derive(Debug, Clone)]
pub struct CounterExample {
    pub file: TestFile,
    /// The ids that failed. Empty with exit codes alone.
    pub tests: Vec<String>,
    pub is_committed: bool,
    pub may_be_dropped: bool,
}

impl Evidence {
    /// The failing tests that the builder has to get to pass: a reviewer's by its path, and its own by their ids.
    pub fn binding_tests(&self) -> Vec<&str> {
        let examples = self.counter_examples.iter().filter(|example| !example.may_be_dropped);
        let own = self.own_failing_tests().filter(|id| !self.may_be_abandoned.contains(id));
        examples.map(|example| &example.file.path).chain(own).map(String::as_str).collect()
    }

    fn own_failing_tests(&self) -> impl Iterator<Item = &String> {
        self.abandoned().filter(|id| !self.still_failing.contains(id)).chain(&self.still_failing)
    }

    pub(super) fn abandoned(&self) -> impl Iterator<Item = &String> {
        self.tests.iter().flat_map(|(_, tests)| &tests.abandoned)
    }

    /// `tests` are named as in [`Self::binding_tests`].
    pub(super) fn allow_dropping(&mut self, tests: &[String]) {
        for example in &mut self.counter_examples {
            example.may_be_dropped |= tests.contains(&example.file.path);
        }
        let own: Vec<String> = self.own_failing_tests().filter(|id| tests.contains(id)).cloned().collect();
        self.may_be_abandoned.extend(own);
    }

    pub(super) fn forget_failed_tests(&mut self) {
        self.tests.take_if(|(_, tests)| tests.failure.is_some());
    }
}

/// One call of a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub role: Role,
    /// Older journals do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<super::CalledAgent>,
    pub attempt: u32,
    pub input: Sha,
    /// Of the configuration and the prompts that it used.
    pub configuration: Digest,
    /// What its files in the task's logs start with.
    pub log: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub command: String,
    pub place: Place,
    pub commit: Commit,
}

impl Check {
    /// The name under which `workspace.setup` is recorded.
    pub const SETUP: &str = "setup";
    pub const TEST: &str = "test";

    pub fn is_same_check(&self, other: &Check) -> bool {
        (&self.name, &self.command, self.place) == (&other.name, &other.command, other.place)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// The untouched base.
    Base,
    /// The commit that holds only the new test, where the tests should fail.
    TestCommit,
    Worktree,
    CleanCheckout,
    /// The forge's CI. Such a check has no command, and its exit only says whether it passed.
    Forge,
    /// Against the deployment of the merge commit.
    Deployed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    #[serde(flatten)]
    pub check: Check,
    /// None until it has finished.
    pub exit: Option<Exit>,
    pub millis: u64,
    /// Its file in the task's logs. None when an earlier pass was reused.
    pub log: Option<String>,
    /// Why the test command failed although it exited 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// It asked git only for staged files, and there were none. Such a pass is neither cached nor called one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only_staged: bool,
}

impl CheckRun {
    pub fn new(check: Check, exit: Option<Exit>, millis: u64, log: Option<String>) -> Self {
        Self { check, exit, millis, log, fault: None, read_only_staged: false }
    }

    pub fn is_green(&self) -> bool {
        self.exit == Some(Exit::SUCCESS) && self.fault.is_none()
    }

    pub fn describe(&self) -> String {
        let end = self.exit.map_or("started and never finished".into(), |exit| exit.to_string());
        let place = match self.check.place {
            Place::Base => " on the base",
            Place::CleanCheckout => " in a clean checkout",
            Place::TestCommit | Place::Worktree | Place::Deployed => "",
            Place::Forge => {
                return format!("CI check `{}` {}", self.check.name, if self.is_green() { "passed" } else { "failed" });
            }
        };
        let fault = self.fault.as_ref().map(|fault| format!(", but {fault}")).unwrap_or_default();
        format!("check `{}` {end}{place}{fault}", self.check.name)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "proof", rename_all = "snake_case")]
pub enum TestProof {
    /// dispatch saw it fail. For an issue that fixes a failing base, the run is the base's own and there are no spans.
    Red {
        run: CheckRun,
        spans: Vec<Span>,
    },
    /// dispatch saw it fail at a commit that a person has since taken off the branch.
    Rewritten {
        commit: Sha,
    },
    /// The builder wrote the fix too. dispatch saw the test fail on this tree, which has the base's code.
    WithFix {
        tree: Sha,
    },
    /// The builder's test proved nothing.
    Refused {
        why: String,
    },
    Waived {
        waiver: Waiver,
    },
    /// The premise says that no test can show the change. That waives nothing.
    Untestable,
}

/// Lines that the test's commit added. Tests are found by line, not by file name, since many sit inside source files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub path: String,
    pub first: u32,
    pub last: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Waiver {
    #[strum(to_string = "a person labelled the issue `no-new-test`")]
    Label,
    #[strum(to_string = "the configuration has `workspace.require_test = false`")]
    Configuration,
    #[strum(to_string = "the diff is only documentation")]
    Documentation,
    #[strum(to_string = "a check fails on the base, and this change fixes that")]
    FixesBase,
    #[strum(to_string = "a person answered that no test is needed")]
    Answer,
    #[strum(to_string = "an agent judged that no test can cover the change")]
    Untestable,
}

impl Waiver {
    /// Part of every question that a waiver answers. Journals store it, so it must not change.
    pub const OFFER: &str = "or skip the test: add the label";
}

/// What the checks say about a pull request with a newer base merged in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MergedResult {
    Passed,
    Failed(CheckRun),
    /// There is no verdict on the pull request, for this reason.
    Unknown(String),
}

#[derive(Debug, Clone)]
pub struct BaseCheck {
    pub head: Sha,
    pub base: Sha,
    pub at: Time,
    pub result: MergedResult,
}

/// What dispatch found in the diff from the merge base.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub commit: Sha,
    pub files: Vec<FileStat>,
    /// What must never ship.
    pub faults: Vec<String>,
    /// What may ship, but a person should see first.
    pub flags: Vec<Flag>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileStat {
    pub path: String,
    pub added: usize,
    pub removed: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    pub kind: FlagKind,
    pub path: String,
    pub line: Option<u32>,
    /// The dependencies, for `NewDependency`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
}

impl Flag {
    pub fn new(kind: FlagKind, path: &str) -> Self {
        Self { kind, path: path.into(), line: None, names: Vec::new() }
    }

    pub fn place(&self) -> String {
        self.line.map_or(self.path.clone(), |line| format!("{}:{line}", self.path))
    }
}

/// Ordered by how much a reviewer should worry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlagKind {
    #[strum(to_string = "this path is protected, and the label `may-edit-protected` allowed the change")]
    Protected,
    #[strum(to_string = "this conflicted with a newer commit, and git could not combine the two (a \
                         binary or deleted file); check which version was kept")]
    UnmarkedConflict,
    #[strum(to_string = "git ignores this path today, so a merge overwrites your own copy without asking")]
    OverwritesIgnored,
    #[strum(to_string = "a merge commit on this branch also edits this file, and a rebase would drop that edit; \
                         merge or squash instead")]
    EditedInMerge,
    #[strum(
        to_string = "the failing test was deleted or moved after dispatch saw it fail, so a pass may prove nothing"
    )]
    ProofDeleted,
    #[strum(to_string = "the failing test was changed after dispatch saw it fail")]
    ProofChanged,
    /// Only in old journals, like `AssertionChanged`. `TestEvidence::changed_tests` has both now.
    #[strum(to_string = "an existing test was deleted")]
    TestDeleted,
    #[strum(to_string = "a test is now skipped")]
    TestSkipped,
    #[strum(to_string = "an assertion of an existing test was changed or removed")]
    AssertionChanged,
    #[strum(to_string = "this file configures a check or is named in one, and was changed")]
    ChecksChanged,
    #[strum(to_string = "a new comment or attribute silences a check")]
    Suppression,
    #[strum(to_string = "the configuration of a linter or a type checker was changed")]
    LinterChanged,
    #[strum(to_string = "a migration may be hard to undo once it has run")]
    Migration,
    #[strum(to_string = "this adds a dependency")]
    NewDependency,
}

/// CI's finished result for one commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CiRun {
    pub commit: Sha,
    pub passed: Vec<String>,
    pub failed: Vec<String>,
    /// The checks that count as neither. The pull request names them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncounted: Vec<UncountedCheck>,
}

/// A pass that a failed check turned into a fix.
#[derive(Debug, Clone, PartialEq)]
pub struct Downgrade {
    pub stage: Stage,
    pub attempt: u32,
    pub round: u32,
    pub why: String,
}
