use crate::host::process;
use crate::model::{Blame, Fault, Halt, Result};

/// For a request whose outcome is unknown: the forge may have applied it.
pub(super) fn fault(fact: String) -> Halt {
    let remedy = "if this continues, check the network and the forge's status page".into();
    Halt::Fault(Fault { blame: Blame::Machine, fact, remedy, until: None, unsure: true })
}

/// Clears `unsure` after the last retry, so that outer callers do not retry again.
pub(super) fn settled(halt: Halt) -> Halt {
    match halt {
        Halt::Fault(fault) => Halt::Fault(Fault { unsure: false, ..fault }),
        other => other,
    }
}

/// Runs `work` again while a write in it has an unknown outcome. It must read the forge first, and write only what
/// is missing.
pub fn reading_before_retry<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 0..2 {
        match work() {
            // Give a write that succeeded time to become visible.
            Err(error) if error.is_unsure() => process::sleep(std::time::Duration::from_secs(1))?,
            result => return result,
        }
    }
    work().map_err(settled)
}
