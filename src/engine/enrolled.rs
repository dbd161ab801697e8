//! The repositories that this user runs.
