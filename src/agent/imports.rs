//! The files that instruction files import. They instruct an agent as much as the files that name them.

use std::collections::{BTreeMap, BTreeSet};

use super::base::Base;
use super::instructions::imports;
use crate::model::Result;
use crate::rules::diff::{links, scope};

/// Every path that the base's instruction files import, at any depth and whether or not it exists, with the links on the
/// way to it. That is more than a prompt gets, since the owner's own CLI reads them after a merge.
pub fn imported_paths(base: &Base, base_links: &BTreeMap<String, String>) -> Result<BTreeSet<String>> {
    let mut imported = BTreeSet::new();
    let mut visited = BTreeSet::new();
    let mut unread = instruction_files(base, base_links);
    while !unread.is_empty() {
        // A CLI may start an import from the folder of a link, or from that of its target.
        let mut files = Vec::new();
        for path in std::mem::take(&mut unread) {
            let Some(real) = real_path(base_links, &path).filter(|real| base.has(real)) else { continue };
            for start in [folder(&path), folder(&real)] {
                let Some(start) = real_path(base_links, start) else { continue };
                if visited.insert((start.clone(), real.clone())) {
                    files.push((start, real.clone()));
                }
            }
        }

        let paths: Vec<&str> = files.iter().map(|(_, real)| real.as_str()).collect();
        for ((start, _), text) in files.iter().zip(base.texts(&paths)?) {
            for import in imports(&text.unwrap_or_default()) {
                if import.starts_with('/') {
                    continue;
                }
                let path = format!("{start}/{import}");
                imported.extend(links::follow(base_links, &path).into_iter().flatten());
                unread.push(path);
            }
        }
    }
    Ok(imported)
}

/// Also by the names that they have below a link to a folder.
fn instruction_files(base: &Base, base_links: &BTreeMap<String, String>) -> Vec<String> {
    let mut paths: Vec<String> =
        base.paths().filter(|path| scope::is_instruction_file(path)).map(String::from).collect();
    for link in base_links.keys().filter(|link| scope::is_built_in_protected(link)) {
        let Some(target) = real_path(base_links, link) else { continue };
        let prefix = format!("{target}/");
        let below = base.paths().filter_map(|path| path.strip_prefix(&prefix));
        paths.extend(below.map(|rest| format!("{link}/{rest}")).filter(|path| scope::is_instruction_file(path)));
    }
    paths
}

fn real_path(base_links: &BTreeMap<String, String>, path: &str) -> Option<String> {
    links::follow(base_links, path)?.pop()
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
