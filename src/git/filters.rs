//! The filters that make a checked-out file differ from what is committed.

use std::collections::BTreeMap;
use std::path::Path;

use super::Git;
use crate::host::files;
use crate::host::survivors::Mark;
use crate::model::{Result, Sha};

/// For each filter. One that decrypts changes every file, so a sample shows it.
const MOST_TRIED: usize = 20;

pub struct Filter {
    pub name: String,
    /// One of the files that it changes.
    pub example: String,
}

impl Git {
    /// Checks out some files of each filter below `scratch`, and compares them with the commit. LFS is left out, since
    /// everyone who can clone can read its contents.
    pub fn revealing_filters(&self, commit: &Sha, scratch: &Path) -> Result<Vec<Filter>> {
        let folder = tempfile::tempdir_in(scratch)?;
        let worktree = folder.path().join("worktree");
        files::private_folder(&worktree)?;
        let git = self.on_worktree(&worktree, &folder.path().join("index"), &Mark::of_folder(folder.path()));
        git.run(&["read-tree", commit.as_str()])?;

        let mut filters = Vec::new();
        for (name, paths) in git.files_by_filter(commit)? {
            git.feed(&["checkout-index", "-z", "--stdin"], (paths.join("\0") + "\0").as_bytes())?;
            let names: Vec<String> = paths.iter().map(|path| format!("{commit}:{path}")).collect();
            for (path, committed) in paths.into_iter().zip(self.read_files(&names)?) {
                if differ(&std::fs::read(worktree.join(&path))?, &committed.unwrap_or_default()) {
                    filters.push(Filter { name, example: path });
                    break;
                }
            }
        }
        Ok(filters)
    }

    /// A sample of the files that the index's attributes give to each filter.
    fn files_by_filter(&self, commit: &Sha) -> Result<BTreeMap<String, Vec<String>>> {
        let files = self.modes(commit)?.into_iter().filter(|(_, mode)| mode.starts_with("100"));
        let paths: String = files.map(|(path, _)| path + "\0").collect();
        let listed = self.feed(&["check-attr", "--cached", "-z", "--stdin", "filter"], paths.as_bytes())?.text();
        let fields: Vec<&str> = listed.split('\0').collect();

        let mut found: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for record in fields.chunks_exact(3) {
            let [path, _, filter] = *record else { continue };
            // A name that is not UTF-8 cannot be passed back to git.
            if ["unspecified", "unset", "set", "lfs"].contains(&filter) || path.contains(char::REPLACEMENT_CHARACTER) {
                continue;
            }
            let sample = found.entry(filter.into()).or_default();
            if sample.len() < MOST_TRIED {
                sample.push(path.into());
            }
        }
        Ok(found)
    }
}

/// In more than line ends, which git converts by itself.
fn differ(one: &[u8], other: &[u8]) -> bool {
    let is_content = |byte: &&u8| **byte != b'\r';
    one.iter().filter(is_content).ne(other.iter().filter(is_content))
}
