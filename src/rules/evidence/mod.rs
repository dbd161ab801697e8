//! Reads test results, separates tests from code, and judges what the runs show.

pub mod judge;
pub mod output;
pub mod reports;
mod rust;
pub mod split;

#[cfg(test)]
mod tests;
