//! The real binary, driven from outside. One file per topic, all in one executable.

#[path = "../support/mod.rs"]
pub mod support;

mod commands;
mod configuration;
mod conformance;
mod demo;
mod git;
mod github;
mod harness;
mod imports;
mod people;
mod queue;
