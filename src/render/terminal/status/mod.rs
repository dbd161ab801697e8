//! What `status` and `once` print.

mod actions;
pub mod agents;
mod dry_run;
mod footer;
mod json;
mod outlook;
mod page;
#[cfg(test)]
mod tests;

pub use actions::{actions, hold, next_steps};
pub use dry_run::dry_run;
pub use footer::{footer, problem, summarize};
pub use json::json;
pub use outlook::{LandOutlook, Outlook};
pub use page::page;

pub const SHOWN_OF_QUEUE: usize = 20;
