use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::Time;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Display, EnumString, VariantArray, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Lane {
    #[default]
    Issue,
    Land,
}

impl Lane {
    pub fn stages(self) -> &'static [Stage] {
        match self {
            Lane::Issue => &[Stage::Ready, Stage::Build, Stage::Verify, Stage::Ci, Stage::Handoff],
            Lane::Land => &[Stage::Sync, Stage::Verify, Stage::Ci, Stage::Threads, Stage::Merge, Stage::Deploy],
        }
    }

    /// Where a fix round starts.
    pub fn builds_in(self) -> Stage {
        match self {
            Lane::Issue => Stage::Build,
            Lane::Land => Stage::Sync,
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
            Stage::Verify => &[Step::Scope, Step::Checks],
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Step {
    Premise,
    Setup,
    Baseline,
    FailingTest,
    Implement,
    Scope,
    Checks,
    Check,
    Review,
    Publish,
    Ci,
    Handoff,
    Sync,
    Respond,
    Threads,
    Merge,
    Deploy,
    Smoke,
    FollowUp,
}

impl Step {
    /// None for a step of both lanes.
    pub fn lane(self) -> Option<Lane> {
        match self {
            Step::Premise | Step::Baseline | Step::FailingTest | Step::Implement | Step::Handoff => Some(Lane::Issue),
            Step::Setup | Step::Scope | Step::Checks | Step::Check | Step::Review | Step::Publish | Step::Ci => None,
            Step::Sync | Step::Respond | Step::Threads | Step::Merge | Step::Deploy | Step::Smoke | Step::FollowUp => {
                Some(Lane::Land)
            }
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

    pub fn because(self, reason: impl Into<String>) -> Word {
        Word { verdict: self, reason: reason.into(), until: None }
    }
}

/// What a step or a stage says when it ends. As an error, it ends a step early.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Word {
    pub verdict: Verdict,
    pub reason: String,
    /// When a pause is known to end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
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
    /// What a shell says of a program that it cannot find.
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
