//! Runs the tests, separates tests from code, and judges what the runs show.

pub mod counter_example;
pub mod gather;
pub mod judge;
mod python;
pub mod reports;
pub mod runners;
mod rust;
pub mod split;
pub mod test_run;
#[cfg(test)]
mod tests;
pub mod undone;
