//! Reads and edits git trees. Nothing here needs a worktree.

use std::collections::BTreeMap;

use super::Git;
use super::history::patch_arguments;
use crate::host::files;
use crate::model::{Difference, Exit, Result, Sha, Version};

/// What happens to lines that both the file and the edit change.
pub enum Overlap {
    KeepFile,
    Refuse,
}

impl Git {
    pub fn differences(&self, from: &Sha, to: &Sha) -> Result<Vec<Difference>> {
        if from == to {
            return Ok(Vec::new());
        }

        let options = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];
        let listed = match self.kept_answer(&patch_arguments(from, to, &[])) {
            Some(records_and_patch) => records_and_patch,
            None => self.about_objects(&[&options[..], &[from.as_str(), to.as_str()]].concat())?,
        };
        let listed = String::from_utf8_lossy(&listed);
        let mut fields = listed.split('\0');
        let next = || {
            let record: Vec<&str> = fields.next()?.strip_prefix(':')?.split(' ').collect();
            let version =
                |side: usize| Some(Version { mode: record[side].into(), object: record.get(side + 2)?.parse().ok()? });
            Some(Difference { old: version(0)?, new: version(1)?, path: fields.next()?.into() })
        };
        Ok(std::iter::from_fn(next).collect())
    }

    /// The new path of each file that git takes for renamed, by its old one.
    pub fn renamed(&self, from: &Sha, to: &Sha) -> Result<BTreeMap<String, String>> {
        let options = ["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status"];
        let listed = self.about_objects(&[&options[..], &[from.as_str(), to.as_str()]].concat())?;
        let listed = String::from_utf8_lossy(&listed);
        let fields: Vec<&str> = listed.split('\0').collect();
        Ok(fields.chunks_exact(3).map(|record| (record[1].into(), record[2].into())).collect())
    }

    /// Stores `content` as it is, with no filters.
    pub fn store(&self, content: &[u8]) -> Result<Sha> {
        self.feed(&["hash-object", "-w", "--no-filters", "--stdin"], content)?.text().parse()
    }

    /// The tree with these paths set to these versions.
    pub fn edit_tree(&self, tree: &Sha, edits: &[(&str, Version)]) -> Result<Sha> {
        if edits.is_empty() {
            return Ok(tree.clone());
        }
        let folder = tempfile::tempdir()?;
        let git = self.clone().with("GIT_INDEX_FILE", folder.path().join("index"));
        let input: String = edits.iter().map(|(path, to)| format!("{} {}\t{path}\0", to.mode, to.object)).collect();
        git.run(&["read-tree", tree.as_str()])?;
        git.feed(&["update-index", "-z", "--index-info"], input.as_bytes())?;
        git.run(&["write-tree"])?.parse()
    }

    /// Those of the paths for which the commit's `.gitattributes` turn this attribute on.
    pub fn with_attribute(&self, commit: &Sha, attribute: &str, paths: &[&str]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let folder = tempfile::tempdir()?;
        let git = self.clone().with("GIT_INDEX_FILE", folder.path().join("index"));
        git.run(&["read-tree", commit.as_str()])?;
        let input = paths.join("\0") + "\0";
        let listed = git.feed(&["check-attr", "--cached", "-z", "--stdin", attribute], input.as_bytes())?.text();

        let fields: Vec<&str> = listed.split('\0').collect();
        let records = fields.chunks_exact(3).filter(|record| matches!(record[2], "set" | "true"));
        Ok(records.map(|record| record[0].into()).collect())
    }

    /// `file` with the edit from `from` to `to` applied. None if they are not text files, or an overlap is refused.
    pub fn apply_edit(
        &self,
        file: &Version,
        from: &Version,
        to: &Version,
        overlap: Overlap,
    ) -> Result<Option<Version>> {
        if ![file, from, to].iter().all(|version| version.is_file()) {
            return Ok(None);
        }
        let folder = tempfile::tempdir()?;
        let paths = ["file", "from", "to"].map(|name| folder.path().join(name).display().to_string());
        for (path, version) in paths.iter().zip([file, from, to]) {
            files::write(path.as_ref(), self.feed(&["cat-file", "blob", version.object.as_str()], b"")?.stdout)?;
        }
        let option = match overlap {
            Overlap::KeepFile => "--ours",
            Overlap::Refuse => "--quiet",
        };
        if self.attempt(&["merge-file", option, &paths[0], &paths[1], &paths[2]], b"")?.exit != Exit::SUCCESS {
            return Ok(None);
        }
        let object = self.run(&["hash-object", "-w", "--no-filters", &paths[0]])?.parse()?;
        Ok(Some(Version { mode: file.mode.clone(), object }))
    }

    /// What `ls-tree` prints for every file of a commit or a tree.
    pub(super) fn listing(&self, commit: &Sha) -> Result<Vec<u8>> {
        self.about_objects(&["ls-tree", "-r", "-z", "--full-tree", commit.as_str()])
    }

    /// The mode of each file and symbolic link of a commit, by path.
    pub fn modes(&self, commit: &Sha) -> Result<BTreeMap<String, String>> {
        let listed = self.listing(commit)?;
        let listed = String::from_utf8_lossy(&listed);
        let entries = listed.split('\0').filter_map(|entry| entry.split_once('\t'));
        Ok(entries.filter_map(|(about, path)| Some((path.into(), about.split_once(" blob ")?.0.into()))).collect())
    }

    /// Each symbolic link of a commit, with its target.
    pub fn links(&self, commit: &Sha) -> Result<BTreeMap<String, String>> {
        let listed = self.listing(commit)?;
        let listed = String::from_utf8_lossy(&listed);
        let links = listed.split('\0').filter_map(|entry| entry.strip_prefix("120000 blob ")?.split_once('\t'));
        let (objects, paths): (Vec<String>, Vec<String>) =
            links.map(|(object, path)| (object.into(), path.into())).unzip();
        let targets = self.read_as_text(&objects)?.into_iter().map(Option::unwrap_or_default);
        Ok(paths.into_iter().zip(targets).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_patch_gives_the_same_differences_as_git() {
        let folder = tempfile::tempdir().unwrap();
        let git = Git::in_folder(folder.path()).unwrap();
        git.run(&["init", "--quiet", "--bare"]).unwrap();
        let version =
            |mode: &str, text: &str| Version { mode: mode.into(), object: git.store(text.as_bytes()).unwrap() };
        let empty: Sha = git.run(&["mktree"]).unwrap().parse().unwrap();
        let old =
            [("gone", version("100644", "a\n")), ("link", version("100644", "b")), ("run", version("100644", ""))];
        let new = [
            (":odd\nname", version("100644", ":100644 100644 a b M\n")),
            ("binary", version("100644", "\0:")),
            ("link", version("120000", "b")),
            ("run", version("100755", "")),
        ];
        let old = git.edit_tree(&empty, &old).unwrap();
        let new = git.edit_tree(&empty, &new).unwrap();
        let asked = git.differences(&old, &new).unwrap();
        assert_eq!(asked.len(), 5);

        let git = git.keeping_answers_in(folder.path().into());
        git.changes(&old, &new).unwrap();
        files::remove(&folder.path().join("objects")).unwrap();
        assert_eq!(git.differences(&old, &new).unwrap(), asked);
    }
}
