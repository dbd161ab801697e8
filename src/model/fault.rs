//! The one error type. Its variant says who has to act, so callers match on it and never downcast.

use std::fmt;

use super::{NoLease, StepResult, Time};

pub type Result<T, E = Halt> = std::result::Result<T, E>;

/// Why work stopped early. It must not implement `Error`, or `?` could wrap it in `Other` and hide its variant.
#[derive(Debug)]
pub enum Halt {
    /// A step ends with this result.
    Step(StepResult),
    Fault(Fault),
    /// This signal asked us to stop. Nothing is recorded, so the next tick continues from here.
    Interrupted(u8),
    Lease(NoLease),
    /// An error with no known cause. In a stage, it counts against the task that met it.
    Other(anyhow::Error),
}

/// An error whose cause is known, with what fixes it.
#[derive(Debug)]
pub struct Fault {
    pub blame: Blame,
    pub fact: String,
    pub remedy: String,
    /// When it is known to pass by itself.
    pub until: Option<Time>,
    /// A request failed in a way that leaves open whether the forge carried it out.
    pub unsure: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    Usage,
    Configuration,
    /// The machine or an account, seen in a way that involves no task: the lane pauses, and no task is charged.
    Machine,
    /// A request, a push or a write failed, and only a trial can tell whose fault that is (`rules/health/blame.rs`).
    Unproven,
    /// One task's own data: that task asks a person, and the others continue.
    Task,
}

impl Blame {
    pub fn code(self) -> u8 {
        match self {
            Blame::Usage => 2,
            Blame::Configuration => 78,
            Blame::Machine | Blame::Unproven | Blame::Task => 69,
        }
    }

    pub fn fault(self, fact: impl Into<String>, remedy: impl Into<String>) -> Halt {
        Halt::Fault(Fault { blame: self, fact: fact.into(), remedy: remedy.into(), until: None, unsure: false })
    }
}

impl Halt {
    pub fn other(message: impl Into<String>) -> Self {
        Halt::Other(anyhow::Error::msg(message.into()))
    }

    /// Whether it is about one task's data, so that trying again would not help.
    pub fn concerns_one_task(&self) -> bool {
        match self {
            Halt::Step(_) | Halt::Other(_) => true,
            Halt::Fault(fault) => fault.blame == Blame::Task,
            Halt::Interrupted(_) | Halt::Lease(_) => false,
        }
    }

    /// Whether the lane may be able to carry on with its other tasks.
    pub fn may_be_one_tasks(&self) -> bool {
        self.concerns_one_task() || matches!(self, Halt::Fault(Fault { blame: Blame::Unproven, .. }))
    }

    pub fn is_interrupt(&self) -> bool {
        matches!(self, Halt::Interrupted(_))
    }

    /// What went wrong, without the remedy.
    pub fn fact(&self) -> String {
        match self {
            Halt::Fault(fault) => fault.fact.clone(),
            other => other.to_string(),
        }
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Halt::Step(result) => result.reason.fmt(formatter),
            Halt::Fault(fault) => write!(formatter, "{}; {}", fault.fact, fault.remedy),
            Halt::Interrupted(_) => formatter.write_str("interrupted; the next tick continues from here"),
            Halt::Lease(why) => why.fmt(formatter),
            Halt::Other(error) => write!(formatter, "{error:#}"),
        }
    }
}

impl<E: Into<anyhow::Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Halt::Other(error.into())
    }
}

impl From<StepResult> for Halt {
    fn from(result: StepResult) -> Self {
        Halt::Step(result)
    }
}

impl From<NoLease> for Halt {
    fn from(why: NoLease) -> Self {
        Halt::Lease(why)
    }
}

/// Says what was being done when an unknown error came. A known one explains itself, and stays as it is.
pub trait Context<T>: Sized {
    fn with_context(self, message: impl FnOnce() -> String) -> Result<T>;

    fn context(self, message: &str) -> Result<T> {
        self.with_context(|| message.into())
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context(self, message: impl FnOnce() -> String) -> Result<T> {
        self.ok_or_else(|| Halt::other(message()))
    }
}

impl<T, E: Into<Halt>> Context<T> for Result<T, E> {
    fn with_context(self, message: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| match error.into() {
            Halt::Other(error) => Halt::Other(error.context(message())),
            known => known,
        })
    }
}

/// Returns early, with a formatted message or with anything that converts to a [`Halt`].
macro_rules! bail {
    ($format:literal $($arguments:tt)*) => {
        return Err($crate::model::Halt::other(format!($format $($arguments)*)))
    };
    ($halt:expr) => {
        return Err($halt.into())
    };
}
pub(crate) use bail;
