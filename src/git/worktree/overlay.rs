//! A file that is in a worktree for one run, and in no git object.

use std::path::{Path, PathBuf};

use super::Worktree;
use crate::host::files;
use crate::model::{Result, TestFile};

/// Deletes the file on drop. `restore` brings back a tracked one that it covered.
pub struct LaidOver {
    root: PathBuf,
    path: PathBuf,
}

impl Worktree {
    /// None if a link or another file is in the way.
    pub fn lay_over(&self, file: &TestFile) -> Result<Option<LaidOver>> {
        let path = Path::new(&file.path);
        let place = self.path.join(path);
        let is_blocked = path.ancestors().skip(1).any(|folder| self.path.join(folder).is_file());
        if is_blocked || self.is_behind_link(path) || place.is_dir() {
            return Ok(None);
        }

        self.disturb()?;
        files::remove(&place)?;
        if file.content.starts_with("#!") {
            files::write_executable(&place, &file.content)?;
        } else {
            files::write(&place, &file.content)?;
        }
        Ok(Some(LaidOver { root: self.path.clone(), path: path.into() }))
    }
}

impl Drop for LaidOver {
    fn drop(&mut self) {
        // The code that ran may have put a link in a folder's place. The next checkout removes whatever is left.
        if !self.path.ancestors().any(|part| self.root.join(part).is_symlink()) {
            let _ = files::remove(&self.root.join(&self.path));
        }
    }
}
