//! Test evidence with real test runners. In each project, `total` wrongly ignores the sign of a refund.

mod compiled_selection;
mod counter_example;
mod coverage;
mod failing_base;
mod first_run;
mod flaky;
mod javascript;
mod known_failures;
mod layouts;
mod other_suites;
mod project;
mod python;
mod runners;
mod rust;
mod selection;
mod shortcuts;
mod stories;
mod suites;
