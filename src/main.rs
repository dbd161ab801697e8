mod config;
mod host;
mod model;
mod render;
mod rules;

fn main() {}
