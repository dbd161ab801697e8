//! What dispatch prints.

pub mod markdown;
pub mod patch;
pub mod progress;
pub mod screen;
pub mod status;
pub mod timeline;
