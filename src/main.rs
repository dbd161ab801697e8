mod config;
mod model;
mod render;
mod rules;

fn main() {}
