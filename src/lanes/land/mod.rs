//! The second lane's own steps. VERIFY and CI are the first lane's.

pub mod deploy;
pub mod follow_up;
pub mod merge;
pub mod mirror;
pub mod respond;
pub mod smoke;
pub mod sync;
pub mod threads;
