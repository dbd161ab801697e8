mod agent;
mod config;
mod forge;
mod host;
mod model;
mod project;
mod render;
mod rules;
mod steps;
mod store;

fn main() {}
