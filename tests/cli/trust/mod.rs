//! The layers of docs/trust.md that need no real sandbox.

mod audit;
mod secrets;
mod wrapper;
