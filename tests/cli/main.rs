//! The real binary, driven from outside. One file per topic, all in one executable.

#[path = "../support/mod.rs"]
pub mod support;

mod agent_edits;
mod answers;
mod blockers;
mod checks;
mod chores;
mod claude_output;
mod codex_output;
mod commands;
mod configuration;
mod conformance;
mod conventions;
mod counter_example;
mod demo;
mod evidence;
mod evidence_step;
mod failing_test;
mod formats;
mod git;
mod github;
mod guard;
mod harm;
mod harness;
mod history;
mod hooks;
mod imports;
mod land;
mod looking;
mod merged;
mod moving_base;
mod people;
mod promises;
mod protected_paths;
mod queue;
mod recovery;
mod scale;
mod schedule;
mod second_attempts;
mod set_up;
mod stage_contract;
mod stories;
mod tool_call;
mod trust;
mod unattended;
mod usual_run;
