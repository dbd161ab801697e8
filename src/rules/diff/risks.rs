//! Flags what in a change is hard to undo, or weakens a check. These are for a reader, and never verdicts.

use std::collections::{BTreeMap, BTreeSet};

use super::file_kind::{configures_linter, configures_runner, is_migration};
use super::manifest::Manifest;
use super::suppressions;
use crate::config::Config;
use crate::model::{Change, Flag, FlagKind};

/// A reader stops long before, and the journal keeps each one.
const MOST_SUPPRESSIONS: usize = 100;

/// The files for which `needs_text` holds, by path. One that is absent has an empty text.
#[derive(Default)]
pub struct Texts<'a> {
    pub before: BTreeMap<&'a str, String>,
    pub after: BTreeMap<&'a str, String>,
}

pub fn needs_text(change: &Change) -> bool {
    Manifest::parse(&change.path, "").is_some() || suppressions::may_add(change)
}

pub fn flags(changes: &[Change], texts: &Texts, config: &Config) -> Vec<Flag> {
    let before = manifests(&texts.before);
    let after = manifests(&texts.after);
    let known = BTreeSet::from_iter(before.values().flat_map(|manifest| &manifest.dependencies));
    let named = named_by_checks(config);

    let mut flags = suppressions::added(changes, &texts.after);
    flags.truncate(MOST_SUPPRESSIONS);
    for path in changes.iter().map(|change| change.path.as_str()) {
        let versions = before.get(path).zip(after.get(path));
        let has_other_settings = versions.is_none_or(|(old, new)| old.settings != new.settings);
        if configures_linter(path) || versions.is_some_and(|(old, new)| old.linters != new.linters) {
            flags.push(Flag::new(FlagKind::LinterChanged, path));
        }
        if has_other_settings && !configures_linter(path) && (named.contains(&path) || configures_runner(path)) {
            flags.push(Flag::new(FlagKind::ChecksChanged, path));
        }
        if is_migration(path) {
            flags.push(Flag::new(FlagKind::Migration, path));
        }

        let new = versions.iter().flat_map(|(_, new)| &new.dependencies).filter(|it| !known.contains(it));
        let names: Vec<String> = new.map(|dependency| dependency.name.clone()).collect();
        if !names.is_empty() {
            flags.push(Flag { names, ..Flag::new(FlagKind::NewDependency, path) });
        }
    }
    flags
}

fn manifests<'a>(texts: &BTreeMap<&'a str, String>) -> BTreeMap<&'a str, Manifest> {
    texts.iter().filter_map(|(path, text)| Some((*path, Manifest::parse(path, text)?))).collect()
}

/// The words of the checks' commands, some of which are paths.
fn named_by_checks(config: &Config) -> Vec<&str> {
    let commands = config.checks.values().chain(&config.workspace.setup);
    commands
        .flat_map(|command| command.split(|letter: char| letter.is_whitespace() || "\"';&|()<>=".contains(letter)))
        .map(|word| word.trim_start_matches("./"))
        .collect()
}
