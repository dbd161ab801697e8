//! The machine: processes, git and files.

pub mod binary;
mod bubblewrap;
pub mod environment;
pub mod files;
pub mod git;
pub mod guard;
pub mod history;
pub mod log;
pub mod process;
pub mod sandbox;
pub mod scheduler;
pub mod secrets;
pub mod survivors;
mod trees;
pub mod worktree;
