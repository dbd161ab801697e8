//! Keeps an agent from the commands that speak for a person.

use std::io::{IsTerminal, stderr, stdin};

use crate::git::guard::{AGENT_VARIABLES, AMBIGUOUS_VARIABLE};
use crate::model::{Blame, Result};

const NOT_FOR_AGENTS: &[&str] =
    &["add", "answer", "label", "cancel", "done", "stop", "resume", "step", "hooks", "schedule"];
/// A person may have an interactive agent set the loop up or start a tick, but a task does neither.
const NOT_FOR_TASKS: &[&str] = &["once", "watch", "init", "eject"];

/// `DISPATCH_OWNER` does not count: a stage script has it too, and is trusted.
pub fn admit(command: &str) -> Result<()> {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let at_terminal = stdin().is_terminal() || stderr().is_terminal();
    let refuse = |variable: &str, remedy: &str| {
        let fact = format!("an agent may not run `dispatch {command}`: it steers the loop that judges agents' work");
        Err(Blame::Usage.fault(format!("{fact} ({variable} is set)"), remedy))
    };
    if is_set(&"DISPATCH_ROLE") && [NOT_FOR_AGENTS, NOT_FOR_TASKS].concat().contains(&command) {
        return refuse(
            "DISPATCH_ROLE",
            "do your part in the worktree; if you need a person, put a `question` in your answer",
        );
    }
    match AGENT_VARIABLES.into_iter().filter(is_set).find(|name| *name != AMBIGUOUS_VARIABLE || !at_terminal) {
        Some(variable) if NOT_FOR_AGENTS.contains(&command) => {
            refuse(variable, "ask a person to run it in a terminal of their own")
        }
        _ => Ok(()),
    }
}
