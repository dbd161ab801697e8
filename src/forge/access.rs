use crate::model::{Result, Sha};

/// Whether the forge stops this token from pushing directly to a branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    Absent,
    /// The branch has rules, but this token can bypass them.
    Overridable,
    /// The branch has rules, but the token cannot read whether they apply to it.
    Unknown,
    Binding,
}

/// The read-only queries that `doctor` sends to a hosted forge.
pub trait Access {
    /// The token's user. None for an app's token.
    fn login(&self) -> Result<Option<String>>;
    /// Fails unless the token can push and, if `ci` is set, read this commit's checks.
    fn try_rights(&self, commit: &Sha, ci: bool) -> Result<()>;
    fn protection(&self, branch: &str) -> Result<Protection>;
}
