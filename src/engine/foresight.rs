//! What the next tick would do.
