//! Runs setup and the checks in a checkout, and audits what they did.

pub mod audit;
pub mod trial;

/// Without these, only the last command of a line or of a pipe would decide the result.
pub const SHELL: [&str; 3] = ["-eo", "pipefail", "-c"];
