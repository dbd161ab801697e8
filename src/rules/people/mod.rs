//! What people did, and what it means for a task.

pub mod requests;
pub mod settle;
pub mod snapshot;
pub mod threads;
pub mod trusted_text;
