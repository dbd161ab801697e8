//! `dispatch` carries an approved issue to a pull request with evidence, or to one question.
//!
//! The modules are layers. Each imports only from those listed after it here:
//! cli, engine, steps, project, forge, agent, store, host, render, rules, config, model.

mod agent;
mod cli;
mod config;
mod engine;
mod forge;
mod host;
mod model;
mod project;
mod render;
mod rules;
mod steps;
mod store;

fn main() -> std::process::ExitCode {
    cli::main()
}
