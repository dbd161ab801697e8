use std::fs::{self, DirBuilder};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Blame, Context, Result};

/// Creates the folder and its parents, accessible only to their owner.
pub fn private_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).with_context(|| cannot("create", path))
}

/// The repository's name, cut down to what is safe in the name of a file or a scheduler's entry.
pub fn repository_name(git_folder: &Path) -> String {
    let home = if git_folder.ends_with(".git") { git_folder.parent().unwrap_or(git_folder) } else { git_folder };
    let name = home.file_name().unwrap_or_default().to_string_lossy();
    name.chars().filter(|letter| letter.is_ascii_alphanumeric() || "-_".contains(*letter)).take(24).collect()
}

pub fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}

/// None if the file does not exist. Any other error is returned.
pub fn if_present<T>(result: std::io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).with_context(|| cannot("use", path)),
    }
}

pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(if_present(fs::read(path), path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(text) = read_text(path)? else { return Ok(None) };
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map(Some)
        .map_err(|error| Blame::Machine.fault(format!("{}: {error}", cannot("read", path)), "fix or remove that file"))
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if fs::write(path, &content).is_ok() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), private_folder)?;
    fs::write(path, content).with_context(|| cannot("write", path))
}

pub fn write_executable(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    write(path, content)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).with_context(|| cannot("write", path))
}

/// Writes atomically and durably.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let folder = path.parent().context("a file needs a folder")?;
    private_folder(folder)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content.as_ref())?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        std::io::Result::Ok(())
    };
    write().with_context(|| cannot("write", path))
}

pub fn replace_json(path: &Path, value: &impl Serialize) -> Result<()> {
    replace(path, serde_json::to_string_pretty(value)? + "\n")
}

/// The entries of a folder, sorted. A folder that does not exist has none.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = if_present(fs::read_dir(folder), folder)?.into_iter().flatten();
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Visits a folder before it is listed, follows no link, and skips what it cannot read.
pub fn walk(path: &Path, visit: &mut dyn FnMut(&Path, &fs::Metadata)) {
    let Ok(metadata) = path.symlink_metadata() else { return };
    visit(path, &metadata);
    if metadata.is_dir() {
        list(path).into_iter().flatten().for_each(|entry| walk(&entry, visit));
    }
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let found = path.symlink_metadata();
    // A parent may be a file: with reftable, `refs/heads` is one.
    if found.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotADirectory) {
        return Ok(());
    }
    let Some(metadata) = if_present(found, path)? else { return Ok(()) };
    if !metadata.is_dir() {
        return fs::remove_file(path).with_context(|| cannot("remove", path));
    }
    if fs::remove_dir_all(path).is_err() {
        // Package caches make their folders read-only.
        fs::set_permissions(path, fs::Permissions::from_mode(0o700)).with_context(|| cannot("remove", path))?;
        list(path)?.iter().try_for_each(|entry| remove(entry))?;
        fs::remove_dir(path).with_context(|| cannot("remove", path))?;
    }
    Ok(())
}

/// Copies a file or a whole folder. Links within a folder stay links, and none is written through. Named pipes,
/// sockets and devices are left out, as is whatever cannot be read within a folder.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    if to.is_symlink() {
        remove(to)?;
    }
    if from.is_dir() {
        private_folder(to)?;
        return list(from)?.iter().filter(|entry| entry.is_symlink() || is_readable(entry)).try_for_each(|entry| {
            let to = to.join(entry.file_name().unwrap_or_default());
            let Ok(target) = fs::read_link(entry) else { return copy(entry, &to) };
            remove(&to)?;
            std::os::unix::fs::symlink(target, &to).with_context(|| cannot("copy", entry))
        });
    }
    if from.exists() && !from.is_file() {
        return Ok(());
    }
    to.parent().map_or(Ok(()), private_folder)?;
    fs::copy(from, to).map(drop).with_context(|| cannot("copy", from))
}

/// Checks without opening it, since opening a named pipe waits for a writer.
pub fn is_readable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::READ_OK).is_ok()
}
