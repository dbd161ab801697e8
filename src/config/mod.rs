//! The configuration: its keys, their defaults and their validation.

mod duration;
mod keys;
mod sandbox;
mod schema;
mod validate;

pub use duration::Duration;
pub use keys::*;
pub use sandbox::Sandbox;
pub use schema::schema;
pub use validate::{parse, path_patterns, refuse};

#[cfg(test)]
mod tests;
