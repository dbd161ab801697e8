//! What people did, and what it means for a task.
//!
//! A `snapshot` holds what the forge shows. `owner` says whose turn it is, `intent` what people asked for, and
//! `transition` turns both into each lane's events.

pub mod command;
pub mod edits;
pub mod intent;
pub mod owner;
pub mod requests;
pub mod settle;
pub mod snapshot;
#[cfg(test)]
pub mod tests;
pub mod threads;
mod transition;
pub mod trusted_text;
