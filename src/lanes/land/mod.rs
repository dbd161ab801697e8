//! The land lane's own steps. It shares VERIFY and CI with the issue lane.

pub mod deploy;
pub mod follow_up;
pub mod merge;
pub mod mirror;
pub mod respond;
pub mod smoke;
pub mod sync;
pub mod threads;
