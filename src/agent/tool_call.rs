//! The hook that sees an agent's shell command before it runs.

const SCRIPT: &str = include_str!("../../hooks/tool-call");

/// A shell command line that holds the whole hook, so that it needs no file and works in a container. The agent CLIs
/// let the command run on any exit code but 2.
pub fn command() -> String {
    format!("sh -c '{}' || exit 2", SCRIPT.replace('\'', r"'\''"))
}
