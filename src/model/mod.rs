//! The core types. Nothing here does I/O or imports another layer.

mod alert;
mod answer;
mod ci;
mod diff;
mod event;
mod evidence;
mod fault;
mod fold;
mod history;
mod ids;
mod issue;
mod landing;
mod ledger;
mod legacy;
mod outcome;
mod pull;
mod shared;
mod stage;
mod task;

pub use alert::*;
pub use answer::*;
pub use ci::*;
pub use diff::*;
pub use event::*;
pub use evidence::*;
pub use fault::*;
pub use history::*;
pub use ids::*;
pub use issue::*;
pub use landing::*;
pub use ledger::*;
pub use outcome::*;
pub use pull::*;
pub use shared::*;
pub use stage::*;
pub use task::*;
