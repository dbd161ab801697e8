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
    /// False if a link or another file is in the way.
    pub fn has_room_for(&self, file: &TestFile) -> bool {
        let path = Path::new(&file.path);
        let is_blocked = path.ancestors().skip(1).any(|folder| self.path.join(folder).is_file());
        !is_blocked && !self.is_behind_link(path) && !self.path.join(path).is_dir()
    }

    /// None if there is no room for it.
    pub fn lay_over(&self, file: &TestFile) -> Result<Option<LaidOver>> {
        if !self.has_room_for(file) {
            return Ok(None);
        }

        let path = Path::new(&file.path);
        let place = self.path.join(path);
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
