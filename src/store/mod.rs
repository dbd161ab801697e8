//! The state that dispatch stores outside the checkout, by repository and lane.

mod enrolment;
#[cfg(test)]
mod formats;
mod housekeeping;
mod journal;
mod lease;
mod ledger;
mod lines;
mod lock;
mod shared;
mod state;
mod task_folder;
mod ticks;

pub use enrolment::Enrolment;
pub use journal::Journal;
pub use lease::LeaseGuard;
pub use lock::Lock;
pub use shared::Snapshot;
pub use state::{LaneLock, Store};
pub use task_folder::{TaskFolder, TaskLock};
