//! The lease that this process works under. A tick and its steps each check it before they ask anything of the forge.

use std::cell::RefCell;

use chrono::Utc;

use super::TaskFolder;
use crate::host::files;
use crate::model::{Lease, NoLease, Result, Runner, Time};
use crate::rules::clock;

thread_local! {
    static HELD: RefCell<Option<(TaskFolder, Runner)>> = const { RefCell::new(None) };
}

pub fn begin(folder: &TaskFolder, runner: &Runner) {
    HELD.set(Some((folder.clone(), runner.clone())));
}

pub fn end() {
    HELD.take();
}

pub fn is_begun() -> bool {
    HELD.with_borrow(Option::is_some)
}

/// Passes where there is no lease to lose. The note is read each time, since the tick renews it while a step runs.
pub fn require() -> Result<()> {
    let Some((folder, runner)) = HELD.with_borrow(Clone::clone) else { return Ok(()) };
    let held = folder.own_lease()?.is_some_and(|lease| lease.is_held_by(&runner, Utc::now()));
    if held { Ok(()) } else { Err(NoLease::Expired.into()) }
}

impl TaskFolder {
    /// The last one that a tick on this machine took, unless it gave it back.
    pub fn own_lease(&self) -> Result<Option<Lease>> {
        files::read_json(&self.path.join("lease"))
    }

    pub fn note_own_lease(&self, lease: Option<&Lease>) -> Result<()> {
        let note = self.path.join("lease");
        lease.map_or_else(|| files::remove(&note), |lease| files::replace_json(&note, lease))
    }

    /// Says that the remote's record of the task is the one that counts, and until when another runner has it.
    pub fn note_shared(&self, elsewhere_until: Option<Time>) -> Result<()> {
        files::write(&self.path.join("shared"), elsewhere_until.map(|time| time.to_rfc3339()).unwrap_or_default())
    }

    pub fn is_shared(&self) -> bool {
        self.path.join("shared").exists()
    }

    pub fn runs_elsewhere(&self) -> bool {
        let until = files::read_text(&self.path.join("shared")).ok().flatten();
        until.and_then(|text| text.parse::<Time>().ok()).is_some_and(|until| clock::is_pending(until, Utc::now()))
    }
}
