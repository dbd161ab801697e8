//! A pull request's description.

mod description;
pub mod land_text;
pub mod pull_evidence;
#[cfg(test)]
mod pull_tests;
pub mod pull_text;
mod template;
mod test_plan;
