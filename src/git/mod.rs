//! Git commands, worktrees and the merge guard.

mod command;
pub mod guard;
mod history;
mod trees;
pub mod worktree;

pub use command::Git;
pub use trees::Overlap;
