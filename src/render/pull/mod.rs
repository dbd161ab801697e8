//! A pull request's description.

pub mod claims;
mod description;
pub mod land_text;
mod lists;
pub mod pull_evidence;
#[cfg(test)]
mod pull_tests;
pub mod pull_text;
mod template;
mod test_plan;
