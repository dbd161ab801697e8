//! A file per rule.

pub mod fixtures;
mod gate;
