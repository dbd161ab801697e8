//! What `init` finds out about a repository and this machine.
