//! The lease that this process holds. A tick and its steps check it before every request to the forge.

use std::cell::RefCell;
use std::rc::Rc;

use chrono::Utc;

use super::TaskFolder;
use crate::host::files;
use crate::model::{Lease, NoLease, Result, Runner, Time};
use crate::rules::health::clock;

/// Clones share one lease. The coordinator sets it, and the HTTP client checks it before every request.
#[derive(Clone, Default)]
pub struct LeaseGuard(Rc<RefCell<Option<(TaskFolder, Runner)>>>);

impl LeaseGuard {
    pub fn begin(&self, folder: &TaskFolder, runner: &Runner) {
        self.0.replace(Some((folder.clone(), runner.clone())));
    }

    pub fn end(&self) {
        self.0.take();
    }

    pub fn is_begun(&self) -> bool {
        self.0.borrow().is_some()
    }

    /// Passes if no lease was taken. Reads the file each time, because the tick renews the lease while a step runs.
    pub fn require(&self) -> Result<()> {
        let Some((folder, runner)) = &*self.0.borrow() else { return Ok(()) };
        let held = folder.own_lease()?.is_some_and(|lease| lease.is_held_by(runner, Utc::now()));
        if held { Ok(()) } else { Err(NoLease::Expired.into()) }
    }
}

impl TaskFolder {
    /// The journal's text, without a last line that is still being written.
    pub fn complete_journal(&self) -> Result<String> {
        let text = files::read_text(&self.journal())?.unwrap_or_default();
        Ok(text[..text.rfind('\n').map_or(0, |end| end + 1)].into())
    }

    /// The last lease that a tick on this machine took, unless it was released.
    pub fn own_lease(&self) -> Result<Option<Lease>> {
        files::read_json(&self.path.join("lease"))
    }

    pub fn note_own_lease(&self, lease: Option<&Lease>) -> Result<()> {
        let note = self.path.join("lease");
        lease.map_or_else(|| files::remove(&note), |lease| files::replace_json(&note, lease))
    }

    /// Marks the remote's record of the task as authoritative, and notes when another runner's lease ends.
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
