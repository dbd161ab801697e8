//! The layers of docs/trust.md that need no real sandbox.

mod audit;
mod default_sandbox;
mod filters;
mod imports;
mod secrets;
mod wrapper;
