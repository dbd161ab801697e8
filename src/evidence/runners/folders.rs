//! Lists the folders of a checkout in which a project can have its sources.

use std::fs;
use std::path::{Path, PathBuf};

/// `root` and those below it, less links, hidden folders, installed packages and build caches.
pub fn folders(root: &Path) -> Vec<PathBuf> {
    let is_source = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !name.as_encoded_bytes().starts_with(b".")
            && name != "node_modules"
            && !entry.path().join("CACHEDIR.TAG").exists()
    };
    let mut found = Vec::new();
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        pending
            .extend(fs::read_dir(&folder).into_iter().flatten().flatten().filter(is_source).map(|entry| entry.path()));
        found.push(folder);
    }
    found
}
