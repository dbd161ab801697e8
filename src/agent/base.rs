//! The base commit's files. The agent's set-up is read from there, never from the worktree, which an agent can write.

use std::collections::BTreeMap;

use crate::git::Git;
use crate::model::{Commit, Result, Sha};

const LINK: &str = "120000";
const EXECUTABLE: &str = "100755";
/// Links can form a circle.
const MOST_LINKS: usize = 4;

pub struct Base<'a> {
    git: &'a Git,
    pub(super) commit: Sha,
    modes: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct File {
    pub content: Vec<u8>,
    pub is_executable: bool,
}

/// By path within a folder.
pub type Files = BTreeMap<String, File>;

impl File {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.content).trim_start_matches('\u{feff}').replace("\r\n", "\n")
    }
}

impl<'a> Base<'a> {
    pub fn read(git: &'a Git, commit: &Commit) -> Result<Self> {
        Ok(Self { git, commit: commit.sha.clone(), modes: git.modes(&commit.tree)? })
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.modes.keys().map(String::as_str)
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.modes.contains_key(path)
    }

    pub(super) fn texts(&self, paths: &[&str]) -> Result<Vec<Option<String>>> {
        self.git.read_texts(&self.commit, paths)
    }

    /// Every file below the folder. Links are followed as long as they stay in the repository.
    pub(super) fn folder(&self, folder: &str) -> Result<Files> {
        let found = self.below(folder, MOST_LINKS)?;
        let names: Vec<String> = found.iter().map(|(_, path)| format!("{}:{path}", self.commit)).collect();
        let files = found.into_iter().zip(self.git.read_files(&names)?).filter_map(|((name, path), content)| {
            Some((name, File { content: content?, is_executable: self.modes[&path] == EXECUTABLE }))
        });
        Ok(files.collect())
    }

    /// Each file's path from `start`, and its real path. If `start` is a file, the first is empty.
    fn below(&self, start: &str, links_left: usize) -> Result<Vec<(String, String)>> {
        let mut ends = start.match_indices('/').map(|(end, _)| end).chain([start.len()]);
        if let Some(end) = ends.find(|end| self.modes.get(&start[..*end]).is_some_and(|mode| mode == LINK)) {
            let target = self.git.run(&["cat-file", "blob", &format!("{}:{}", self.commit, &start[..end])])?;
            return match beside(&start[..end], &(target + &start[end..])) {
                Some(real) if links_left > 0 => self.below(&real, links_left - 1),
                _ => Ok(Vec::new()),
            };
        }
        if self.has(start) {
            return Ok(vec![(String::new(), start.into())]);
        }
        let prefix = format!("{start}/");
        let mut found = Vec::new();
        for (path, _) in self.modes.range(prefix.clone()..).take_while(|(path, _)| path.starts_with(&prefix)) {
            for (rest, real) in self.below(path, links_left)? {
                found.push((format!("{}/{rest}", &path[prefix.len()..]).trim_end_matches('/').into(), real));
            }
        }
        // Git can store such a path, which would lead out of any folder that the files are written to.
        found.retain(|(name, _): &(String, String)| name.split('/').all(|part| !matches!(part, "" | "..")));
        Ok(found)
    }
}

/// Where `relative` leads from the folder of `file`. None if that is outside the repository.
pub fn beside(file: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<&str> = file.split('/').collect();
    parts.pop();
    for part in relative.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match part {
            ".." => parts.truncate(parts.len().checked_sub(1)?),
            _ => parts.push(part),
        }
    }
    (!relative.starts_with('/')).then(|| parts.join("/"))
}
