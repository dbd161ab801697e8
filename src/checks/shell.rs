//! How bash runs setup and the checks.

/// The arguments for bash. Without these options, only the last command of a list or of a pipe would decide the result.
pub fn arguments(command: &str) -> Vec<String> {
    ["-eo", "pipefail", "-c", command].map(String::from).into()
}
