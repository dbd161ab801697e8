//! What a diff holds, and what it may touch.

pub mod commit_style;
pub mod file_kind;
pub mod links;
pub mod markers;
pub mod scope;
pub mod side_effects;
pub mod volatile;
pub mod weakened_tests;
