//! A file per rule.

mod answers;
mod blockers;
mod ci;
mod findings;
pub mod fixtures;
pub mod gate;
mod pause;
mod plan;
mod queue;
mod risks;
mod scope;
mod trusted_text;
mod weakened_tests;
mod workflow;
