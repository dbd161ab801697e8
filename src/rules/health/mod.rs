//! Whether a lane is well: pauses, stalls and alerts.

pub mod blame;
pub mod clock;
pub mod lane;
pub mod outbox;
pub mod pause;
pub mod watchdog;
