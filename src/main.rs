mod config;
mod model;
mod rules;

fn main() {}
