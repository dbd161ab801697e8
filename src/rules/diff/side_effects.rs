//! Separates a task's change from what setup and the checks also change on the untouched base.

use super::file_kind::{FileKind, file_kind};
use crate::model::Difference;

/// What to commit for a file that setup or a check also changes on the base.
#[derive(Debug, PartialEq)]
pub enum Keep {
    Everything,
    Nothing,
    /// The edit, less the lines that also change on the base.
    TheRest,
}

/// `edit` is from the task's head to its files, and `on_base` is what the commands do to the same path on the base.
pub fn keep(edit: &Difference, on_base: &Difference, manifest_changed: bool) -> Keep {
    let is_same = edit.new == on_base.new;
    // Half of a lock file's update might not be a valid lock file.
    if manifest_changed && file_kind(&edit.path) == FileKind::Lock && !is_same || edit.old == on_base.new {
        Keep::Everything
    } else if is_same {
        Keep::Nothing
    } else {
        Keep::TheRest
    }
}

/// Which of one tree's untracked folders are safe to use for another. Only those that a tool keeps up to date can be.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reuse {
    pub caches: bool,
    pub installs: bool,
}

impl Reuse {
    pub const BOTH: Self = Self { caches: true, installs: true };
}

pub fn reuse(differences: &[Difference]) -> Reuse {
    Reuse {
        // Even Cargo leaves the program of a deleted file in place.
        caches: !differences.iter().any(|file| file.new.is_absent()),
        // Installers often leave a dependency in place that is no longer listed.
        installs: !differences.iter().any(|file| lists_dependencies(&file.path)),
    }
}

/// Whether a lock file is made from this one.
pub fn asks_for_dependencies(path: &str) -> bool {
    matches!(file_kind(path), FileKind::Manifest | FileKind::Requirements)
}

/// Whether setup may install something else once this file has changed.
pub fn lists_dependencies(path: &str) -> bool {
    matches!(file_kind(path), FileKind::Lock | FileKind::Manifest | FileKind::Requirements)
}

/// Patterns for a new folder that holds files with these names. A few reports leave room for a builder's files of other
/// kinds beside them. A cache or a build does not.
pub fn folder_patterns(folder: &str, names: &[String]) -> Vec<String> {
    let pattern = |name: &String| {
        let extension = name.rsplit_once('.')?.1;
        extension
            .chars()
            .all(|letter| letter.is_ascii_alphabetic())
            .then(|| format!("{}**/*.{extension}", ignore_pattern(folder)))
    };
    let patterns = names.iter().map(pattern).collect::<Option<Vec<_>>>();
    match patterns {
        Some(patterns) if names.len() <= 10 => patterns,
        _ => vec![ignore_pattern(folder)],
    }
}

/// The `.gitignore` pattern that matches this path alone.
pub fn ignore_pattern(path: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' | '*' | '?' | '[' | ' ' => format!("\\{letter}"),
        '\n' | '\r' => "?".into(),
        _ => letter.into(),
    };
    format!("/{}", path.chars().map(escape).collect::<String>())
}
