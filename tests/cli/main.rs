//! The real binary, driven from outside. One file per topic, all in one executable.

#[path = "../support/mod.rs"]
pub mod support;

mod conformance;
mod demo;
mod harness;
