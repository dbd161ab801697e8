//! What a task forgets when the next round or stage starts.

use super::{CheckRun, CodeQuote, Digest, Finding, Incoming, Overlap, Place, Sha, Step, StepResult, Time, Work};

/// One round of work, from the builder onward. The next round starts with a new one.
#[derive(Debug, Clone, Default)]
pub struct Round {
    /// Why the work came back, when it did.
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
    pub failures: Vec<CheckRun>,
    /// The tree that a fix round started from.
    pub start: Option<Sha>,
    /// The builder's answer to the test turn, until dispatch has judged that test.
    pub test_work: Option<Work>,
    pub work: Option<Work>,
    /// The builder has answered a call that was only to resolve the conflicts.
    pub has_resolved: bool,
    pub refused: Vec<String>,
    pub refused_tests: Vec<String>,
    /// The latest run of each check on the work.
    pub checks: Vec<CheckRun>,
    /// Every failed run in the worktree. Each counts again if the head returns to its tree.
    pub(super) reds: Vec<CheckRun>,
    pub reviewed: bool,
    /// How often a moved commit was sent back to VERIFY.
    pub returns: u32,
    /// The head and the kind of incoming commits that turned out to be there already, so they are not fetched again.
    pub stale: Option<(Sha, Incoming)>,
    /// How the forge's checks have looked for the head, and since when.
    pub ci_seen: Option<(Digest, Time)>,
    /// In the land lane: whether the base has been merged in.
    pub synced: bool,
    /// A person or a reviewer has asked the builder for something, although no check fails.
    pub asked: bool,
    /// The builder has answered failed CI with a new title or description.
    pub is_reworded: bool,
}

impl Round {
    pub fn follows_failed_ci(&self) -> bool {
        self.failures.iter().any(|run| run.check.place == Place::Forge)
    }
}

/// One run of one stage.
#[derive(Debug, Clone, Default)]
pub struct Run {
    /// Started and not ended: either it runs now, or it was killed.
    pub open: bool,
    pub step: Option<Step>,
    /// The latest result of each step.
    pub results: Vec<(Step, StepResult)>,
    pub base_red: bool,
    pub overlap: Option<Overlap>,
    pub quotes: Vec<CodeQuote>,
}
