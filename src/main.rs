//! `dispatch` carries an approved issue to a pull request with evidence, or to one question.
//!
//! The modules are layers. Each imports only from those listed after it here:
//! cli, commands, engine, lanes, steps, evidence, checks, context, coordination, forge, tracker, agent, sandbox,
//! store, git, host, render, rules, config, model.

mod agent;
mod checks;
mod cli;
mod commands;
mod config;
mod context;
mod coordination;
mod engine;
mod evidence;
mod forge;
mod git;
mod host;
mod lanes;
mod model;
mod render;
mod rules;
mod sandbox;
mod steps;
mod store;
mod tracker;

fn main() -> std::process::ExitCode {
    cli::main()
}
