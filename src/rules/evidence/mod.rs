//! Reads test results, separates tests from code, and judges what the runs show.

pub mod counter_example;
pub mod judge;
pub mod output;
mod python;
pub mod reports;
mod rust;
pub mod split;
pub mod task;

#[cfg(test)]
mod tests;
