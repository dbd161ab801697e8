//! The machine: processes, git and files.

pub mod environment;
pub mod files;
pub mod git;
pub mod history;
pub mod log;
pub mod process;
pub mod survivors;
pub mod worktree;
