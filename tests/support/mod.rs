//! Drives the real binary from outside, in a sealed temporary folder with real git.
//!
//! ```ignore
//! let world = World::builder().config("[limits]\nrounds = 1").build();
//! world.agent.on_call("implement", 1, "write_wrong_code");
//! world.add("Add the feature");
//! world.once().is("ready");
//! ```

mod agent;
mod builder;
pub mod conformance;
pub mod docs;
pub mod github;
pub mod hosted;
pub mod local;
mod process;
mod text;
mod world;

pub use agent::{Agent, Call};
pub use builder::Builder;
pub use process::{Output, Running, Tick, wait_until};
pub use text::Text;
pub use world::World;
