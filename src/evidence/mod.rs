//! Runs the tests, separates tests from code, and judges what the runs show.

pub mod abandoned;
mod as_written;
pub mod change;
pub mod changed_files;
mod code_diff;
mod code_hunk;
mod doctests;
pub mod edited;
mod effect;
mod excused;
pub mod extra_test;
mod failing_base;
pub mod gather;
mod hunks;
pub mod judge;
pub mod known_failures;
mod lost;
pub mod merged;
pub mod other_checks;
mod other_suites;
mod packages;
pub mod proof;
pub mod reformatting;
pub mod reports;
pub mod runners;
mod rust;
mod silenced;
mod source;
pub mod split;
pub mod suite;
mod tables;
pub mod test_run;
mod test_text;
#[cfg(test)]
mod tests;
pub mod trials;
pub mod undone;
