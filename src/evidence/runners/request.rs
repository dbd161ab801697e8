//! What a runner is told before a run, and what it reads afterwards.

use std::fs;
use std::path::{Path, PathBuf};

use crate::host::environment::Environment;
use crate::host::{files, secrets};
use crate::model::{Reporters, Result, Selection};

const LARGEST_REPORT: u64 = 64 << 20;

pub struct Request<'a> {
    /// `checks.test`.
    pub command: &'a str,
    pub only: &'a Selection,
    /// The entries of `evidence.known_failures`.
    pub known_failures: &'a [String],
    pub reporters: Reporters,
    /// The checkout, with no link in its path.
    pub root: &'a Path,
    /// Outside the checkout, reset for each run, and writable by the command.
    pub folder: &'a Path,
    /// The variables that the command would have without ours.
    pub own: &'a Environment,
}

pub struct Finished<'a> {
    pub request: &'a Request<'a>,
    /// Without colour codes.
    pub output: &'a str,
    /// The files that `evidence.report` matches, with their text.
    pub junit: &'a [(PathBuf, String)],
}

impl Request<'_> {
    /// `NAME=value`, with the owner's value after ours.
    pub fn before_own(&self, name: &str, ours: &str, separator: &str) -> String {
        match self.own.get(name) {
            Some(theirs) => format!("{name}={ours}{separator}{}", theirs.display()),
            None => format!("{name}={ours}"),
        }
    }

    /// Writes each name and text to the folder.
    pub fn write(&self, texts: &[(&str, &str)]) -> Result<()> {
        texts.iter().try_for_each(|(name, text)| files::write(&self.folder.join(name), text))
    }

    /// The path of a file in the folder, as one word of an options variable.
    pub fn quoted(&self, name: &str) -> String {
        format!("\"{}\"", self.folder.join(name).to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
    }

    /// Without secrets or the checkout's path, since ids must be the same in every checkout.
    pub fn clean(&self, text: &str) -> String {
        secrets::mask(&text.replace(&format!("{}/", self.root.display()), ""))
    }
}

/// The code under test writes these files, so a link, a pipe or a huge file counts as missing.
pub fn read_report(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_REPORT)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into())
}
