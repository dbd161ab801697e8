use crate::model::{Candidate, Deployment, PullNumber, Result, Sha, Terms, Thread};

#[derive(Debug, PartialEq)]
pub enum Merge {
    Merged,
    Queued,
    /// The branch must hold the base's head, which the forge did not say beforehand.
    Behind,
    /// The head moved, or a rule of the forge is not met; in its own words.
    Refused(String),
}

/// What the second lane needs of a hosted forge.
pub trait Landing {
    /// Everyone's.
    fn open_pulls(&self) -> Result<Vec<Candidate>>;
    fn terms(&self, number: PullNumber) -> Result<Terms>;
    /// False where the forge has no way to.
    fn resolve(&self, thread: &Thread) -> Result<bool>;
    /// Squashes exactly `head`, through the merge queue where there is one, and never with an override.
    fn merge(&self, number: PullNumber, head: &Sha, title: &str, message: &str) -> Result<Merge>;
    /// Only a forge whose `merge` can answer `Queued` has anything to do.
    fn leave_queue(&self, _number: PullNumber) -> Result<()> {
        Ok(())
    }
    fn deployment(&self, commit: &Sha, environment: &str) -> Result<Deployment>;
}
