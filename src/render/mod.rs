//! All that people and models read.

pub mod comments;
pub mod commits;
pub mod evidence;
pub mod examples;
pub mod excerpt;
pub mod known_failures;
pub mod notices;
mod old_tests;
pub mod prompt;
pub mod pull;
pub mod refusal;
pub mod split;
pub mod terminal;
pub mod text;
pub mod view;
pub mod writes;

/// Reads one of a task's logs by name. None when it is gone.
pub type Logs<'a> = &'a dyn Fn(Option<&String>) -> Option<String>;

#[cfg(test)]
mod tests;
