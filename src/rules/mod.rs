//! Every decision of the product, as pure functions.

pub mod answers;
pub mod approval;
pub mod audit;
pub mod base_check;
pub mod blockers;
pub mod budget;
pub mod ci;
pub mod clock;
pub mod commit_style;
pub mod detect;
pub mod evidence;
pub mod figures;
pub mod findings;
pub mod gate;
pub mod land;
pub mod lane;
pub mod left_out;
pub mod links;
pub mod markers;
pub mod merge;
pub mod outbox;
pub mod package_settings;
pub mod pause;
pub mod plan;
pub mod protected_folders;
pub mod queue;
pub mod requests;
pub mod scope;
pub mod secrets;
pub mod settle;
pub mod shared;
pub mod side_effects;
pub mod snapshot;
pub mod threads;
pub mod trusted_text;
pub mod waiver;
pub mod watchdog;
pub mod weakened_tests;

#[cfg(test)]
pub mod tests;
