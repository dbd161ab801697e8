//! Stops agents from running commands that are reserved for people.

use std::io::{IsTerminal, stderr, stdin};

use crate::git::guard::{AGENT_VARIABLES, AMBIGUOUS_VARIABLE};
use crate::model::{Blame, Result};

const NOT_FOR_AGENTS: &[&str] = &[
    "add", "answer", "retry", "release", "label", "cancel", "close", "done", "stop", "resume", "step", "stage",
    "hooks", "schedule",
];
/// An interactive agent may set dispatch up or start a tick, but an agent inside a task may not.
const NOT_FOR_TASKS: &[&str] = &["once", "watch", "init", "eject", "doctor --call"];

/// `DISPATCH_OWNER` does not count: a stage script has it too, and is trusted.
pub fn admit(command: &str) -> Result<()> {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let at_terminal = stdin().is_terminal() || stderr().is_terminal();
    let refuse = |variable: &str, remedy: &str| {
        let fact = format!("an agent may not run `dispatch {command}`: it controls how agents' work is checked");
        Err(Blame::Usage.fault(format!("{fact} ({variable} is set)"), remedy))
    };
    if is_set(&"DISPATCH_ROLE") && [NOT_FOR_AGENTS, NOT_FOR_TASKS].concat().contains(&command) {
        return refuse(
            "DISPATCH_ROLE",
            "keep working in the worktree; if you need a person, put a `question` in your answer",
        );
    }
    match AGENT_VARIABLES.into_iter().filter(is_set).find(|name| *name != AMBIGUOUS_VARIABLE || !at_terminal) {
        Some(variable) if NOT_FOR_AGENTS.contains(&command) => {
            refuse(variable, "ask a person to run it in their own terminal")
        }
        _ => Ok(()),
    }
}
