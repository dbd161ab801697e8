//! Which repository a state folder belongs to, so that `--all` can find it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::host::files;
use crate::model::Result;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Enrolment {
    pub checkout: PathBuf,
    /// The `--config` of its last tick.
    pub config_folder: Option<PathBuf>,
}

impl Enrolment {
    pub fn file(state: &Path) -> PathBuf {
        state.join("repository.json")
    }

    /// Writes only on a change, because every tick calls this.
    pub fn keep(&self, state: &Path) -> Result<()> {
        let file = Self::file(state);
        let text = serde_json::to_string(self)? + "\n";
        if files::read_text(&file)?.as_ref() == Some(&text) { Ok(()) } else { files::replace(&file, text) }
    }
}
