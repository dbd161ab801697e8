use std::fmt;

use super::Time;

/// An error whose cause is known, with what mends it.
#[derive(Debug)]
pub struct Fault {
    pub blame: Blame,
    pub fact: String,
    pub remedy: String,
    /// When it is known to pass by itself.
    pub until: Option<Time>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    Usage,
    Configuration,
    /// The machine or an account: the loop pauses, and no task is charged.
    Machine,
}

impl Blame {
    pub fn code(self) -> u8 {
        match self {
            Blame::Usage => 2,
            Blame::Configuration => 78,
            Blame::Machine => 69,
        }
    }

    pub fn fault(self, fact: impl Into<String>, remedy: impl Into<String>) -> anyhow::Error {
        Fault { blame: self, fact: fact.into(), remedy: remedy.into(), until: None }.into()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}; {}", self.fact, self.remedy)
    }
}

impl std::error::Error for Fault {}

/// We were asked to stop by this signal. Nothing is recorded, so the next tick goes on from here.
#[derive(Debug)]
pub struct Interrupted(pub u8);

impl fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "interrupted; the next tick goes on from here")
    }
}

impl std::error::Error for Interrupted {}
