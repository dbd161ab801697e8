mod commands;
pub mod scene;
mod transitions;
