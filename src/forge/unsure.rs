use std::time::Duration;

use crate::host::process;
use crate::model::{Blame, Fault, Halt, Result};

/// For a request whose outcome is unknown: the forge may have applied it.
pub(super) fn fault(fact: String) -> Halt {
    let remedy = "if this continues, check the network and the forge's status page".into();
    Halt::Fault(Fault { blame: Blame::Unproven, fact, remedy, until: None, unsure: true })
}

/// Runs `work` again while a write in it has an unknown outcome. It must read the forge first, and write only what
/// is missing.
pub fn reading_before_retry<T>(work: impl FnMut() -> Result<T>) -> Result<T> {
    // Give a write that succeeded time to become visible.
    retrying([Duration::from_secs(1); 2], work)
}

pub(super) fn retrying<T>(gaps: [Duration; 2], mut work: impl FnMut() -> Result<T>) -> Result<T> {
    for gap in gaps {
        match work() {
            Err(Halt::Fault(Fault { unsure: true, .. })) => process::sleep(gap)?,
            result => return result,
        }
    }
    match work() {
        // Clear `unsure`, so that outer callers do not retry again.
        Err(Halt::Fault(fault)) => Err(Halt::Fault(Fault { unsure: false, ..fault })),
        result => result,
    }
}
