use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, EnumString, IntoStaticStr, VariantArray};

use super::Time;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Display, EnumString, VariantArray, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum LaneKind {
    #[default]
    Issue,
    Land,
}

impl LaneKind {
    pub fn stages(self) -> &'static [Stage] {
        match self {
            LaneKind::Issue => &[Stage::Ready, Stage::Build, Stage::Verify, Stage::Ci, Stage::Handoff],
            LaneKind::Land => &[Stage::Sync, Stage::Verify, Stage::Ci, Stage::Threads, Stage::Merge, Stage::Deploy],
        }
    }

    /// The issue lane is always on. The other one has to be configured.
    pub fn is_optional(self) -> bool {
        matches!(self, LaneKind::Land)
    }

    /// How a person's command for this lane begins.
    pub fn command(self) -> &'static str {
        match self {
            LaneKind::Issue => "dispatch",
            LaneKind::Land => "dispatch --lane land",
        }
    }

    /// Where a fix round starts.
    pub fn builds_in(self) -> Stage {
        match self {
            LaneKind::Issue => Stage::Build,
            LaneKind::Land => Stage::Sync,
        }
    }

    pub fn after(self, stage: Stage) -> Option<Stage> {
        self.stages().iter().copied().skip_while(|other| *other != stage).nth(1)
    }
}

/// Ordered as they run.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantArray, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    Ready,
    Build,
    Sync,
    Verify,
    Ci,
    Handoff,
    Threads,
    Merge,
    Deploy,
}

impl Stage {
    /// The steps that run even when the stage's script leaves them out.
    pub fn required(self) -> &'static [Step] {
        match self {
            Stage::Ready | Stage::Build => &[],
            Stage::Verify => &[Step::Scope, Step::Checks, Step::Evidence],
            Stage::Ci => &[Step::Publish, Step::Ci],
            Stage::Handoff => &[Step::Handoff],
            Stage::Sync => &[Step::Sync],
            Stage::Threads => &[Step::Threads],
            Stage::Merge => &[Step::Merge],
            Stage::Deploy => &[Step::Deploy],
        }
    }

    pub fn title(self) -> String {
        self.to_string().to_uppercase()
    }
}

/// The doc comments are the help text of `dispatch step`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumMessage,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Step {
    /// Run setup, have an agent check the issue against the code, and verify the lines that it cites
    Premise,
    /// Run workspace.setup, unless the worktree is set up for these dependencies
    Setup,
    /// Verify that the checks pass on the unchanged base
    Baseline,
    /// Have the builder write a test, and verify that it fails
    FailingTest,
    /// Have the builder make the change or, in later rounds, fix it
    Implement,
    /// Verify that the diff is not empty and touches no protected path
    Scope,
    /// Run the configured checks
    Checks,
    /// Run any command as an extra check
    Check,
    /// Verify that a test fails without the change and passes with it, and that no test is lost
    Evidence,
    /// Have a second agent review the change
    Review,
    /// Push the verified commit, and open a draft pull request
    Publish,
    /// Wait for CI on that commit
    Ci,
    /// Add the evidence to the pull request, and mark it ready for review
    Handoff,
    /// Land lane: merge the base in, and collect the open review threads
    Sync,
    /// Land lane: have the builder resolve conflicts, and answer findings and threads
    Respond,
    /// Land lane: post the answers, and verify that no thread is left open
    Threads,
    /// Land lane: squash-merge the checked commit, or leave the merge to a person
    Merge,
    /// Land lane: wait for the deployment, and run land.deploy_check
    Deploy,
    /// Land lane: have an agent try the manual Test Plan items
    Smoke,
    /// Land lane: diagnose a failed deploy and file an issue for it; dispatch runs this itself
    FollowUp,
}

impl Step {
    pub fn runs_in(self, lane: LaneKind) -> bool {
        use Step::*;
        match lane {
            LaneKind::Issue => !matches!(self, Sync | Respond | Threads | Merge | Deploy | Smoke | FollowUp),
            LaneKind::Land => !matches!(self, Premise | Baseline | FailingTest | Implement | Handoff),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fix,
    Block,
    Wait,
    Pause,
    Broken,
}

impl Verdict {
    pub fn code(self) -> u8 {
        match self {
            Verdict::Pass => 0,
            Verdict::Fix => 10,
            Verdict::Block => 20,
            Verdict::Wait => 75,
            Verdict::Pause => 69,
            Verdict::Broken => 70,
        }
    }

    pub fn of(exit: Exit) -> Self {
        [Verdict::Pass, Verdict::Fix, Verdict::Block, Verdict::Wait, Verdict::Pause]
            .into_iter()
            .find(|verdict| exit == Exit::Code(verdict.code().into()))
            .unwrap_or(Verdict::Broken)
    }

    pub fn because(self, reason: impl Into<Reason>) -> StepResult {
        let Reason { text, asker, key } = reason.into();
        StepResult { verdict: self, reason: text, until: None, asker, key }
    }
}

/// How a step or a stage ended. As an error, it ends a step early.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StepResult {
    pub verdict: Verdict,
    pub reason: String,
    /// When a pause is known to end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
    /// For a question that an agent asks: the agent's role.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asker: Option<Role>,
    /// For a question that is asked only once: identifies it, whatever its wording.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

/// The reason for a [`StepResult`], with what is known about it if it is a question.
#[derive(Debug, Clone, PartialEq)]
pub struct Reason {
    pub text: String,
    pub asker: Option<Role>,
    pub key: Option<String>,
}

impl<Text: Into<String>> From<Text> for Reason {
    fn from(text: Text) -> Self {
        Self { text: text.into(), asker: None, key: None }
    }
}

/// How a child process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
}

impl Exit {
    pub const SUCCESS: Exit = Exit::Code(0);
    pub const WAIT: Exit = Exit::Code(75);
    pub const PAUSE: Exit = Exit::Code(69);
    /// A shell's exit code when it cannot find a program.
    pub const NOT_FOUND: Exit = Exit::Code(127);
}

impl std::fmt::Display for Exit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Exit::Code(code) => write!(formatter, "exited {code}"),
            Exit::Signal(signal) => write!(formatter, "was killed by signal {signal}"),
            Exit::TimedOut => write!(formatter, "timed out"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantArray, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Premise,
    Test,
    Implement,
    Fix,
    Review,
    Smoke,
    Diagnose,
}

impl Role {
    /// Builders share one session and may edit files. Every other role is fresh and read-only.
    pub fn builds(self) -> bool {
        matches!(self, Role::Test | Role::Implement | Role::Fix)
    }
}
