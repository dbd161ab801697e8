//! The issue lane takes an approved issue to a pull request.

pub mod baseline;
pub mod failing_test;
pub mod handoff;
pub mod premise;
