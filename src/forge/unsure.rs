use anyhow::Result;

use crate::host::process;
use crate::model::Blame;

/// A request whose outcome is unknown: it may have been carried out.
#[derive(Debug)]
pub struct Unsure(String);

impl std::fmt::Display for Unsure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for Unsure {}

impl Unsure {
    pub(super) fn about(fact: String) -> anyhow::Error {
        Unsure(fact).into()
    }

    /// When the tries are used up, it is the forge's fault.
    pub fn settled(error: anyhow::Error) -> anyhow::Error {
        match error.downcast::<Unsure>() {
            Ok(Unsure(fact)) => {
                Blame::Machine.fault(fact, "if it lasts, check the network and the forge's status page")
            }
            Err(other) => other,
        }
    }
}

/// Runs `work` again while a write in it has an unknown outcome. It must read the forge first, and write only what
/// is missing.
pub fn reading_before_retry<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 0..2 {
        match work() {
            // Time for a write that did succeed to show.
            Err(error) if error.is::<Unsure>() => process::sleep(std::time::Duration::from_secs(1))?,
            result => return result,
        }
    }
    work().map_err(Unsure::settled)
}
