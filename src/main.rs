mod config;
mod model;

fn main() {}
