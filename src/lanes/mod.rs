//! The two lanes: what each takes, how it shows a task on the forge, and its own steps.

pub mod issue;
pub mod land;
