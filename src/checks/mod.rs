//! Runs setup and the checks in a checkout, and audits what they did.

pub mod audit;
pub mod base_copy;
mod checkout;
mod git_trace;
pub mod shell;

pub use checkout::{CheckOutput, CheckSpec, Checkout, Open};
