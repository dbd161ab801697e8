//! The contents that Git LFS keeps outside git's objects.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Git;
use crate::model::Result;

/// The line of a pointer file that names the content.
const POINTER: &str = "oid sha256:";

impl Git {
    /// The files on this machine that hold the contents of the pointers in `text`. A push can send no others.
    pub fn lfs_contents(&self, text: &str) -> Result<Vec<PathBuf>> {
        let ids = text.match_indices(POINTER).filter_map(|(start, _)| text[start + POINTER.len()..].get(..64));
        let ids: BTreeSet<&str> = ids.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }

        let storage = self.ask(&["config", "lfs.storage"])?.unwrap_or_default();
        let storage = if storage.trim().is_empty() { "lfs" } else { storage.trim() };
        let objects = self.folder().join(storage).join("objects");
        let paths = ids.into_iter().map(|id| objects.join(&id[..2]).join(&id[2..4]).join(id));
        Ok(paths.filter(|path| path.is_file()).collect())
    }

    /// The same for every pointer in these commits.
    pub fn lfs_contents_of(&self, commits: &[&str]) -> Result<Vec<PathBuf>> {
        let pattern = format!("^{POINTER}");
        let lines = self.ask(&[&["grep", "-h", "--text", "--no-color", "-G", "-e", &pattern], commits].concat())?;
        self.lfs_contents(&lines.unwrap_or_default())
    }
}
