mod agent;
mod config;
mod host;
mod model;
mod render;
mod rules;
mod store;

fn main() {}
