//! What `recheck` expects and says.
