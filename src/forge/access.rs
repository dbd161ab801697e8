use crate::model::{Result, Sha};

/// Whether the forge itself keeps the token's holder from changing a branch at will.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    Absent,
    /// There are rules, but this token may pass them by.
    Overridable,
    /// There are rules, but the token cannot read whether they bind it.
    Unknown,
    Binding,
}

/// What `doctor` asks of a hosted forge. None of it changes anything there.
pub trait Access {
    /// Whose token it is. None for an app's, which has no user.
    fn login(&self) -> Result<Option<String>>;
    /// Fails, with the remedy, unless the token may push and, with `ci`, read the checks on this commit.
    fn try_rights(&self, commit: &Sha, ci: bool) -> Result<()>;
    fn protection(&self, branch: &str) -> Result<Protection>;
}
