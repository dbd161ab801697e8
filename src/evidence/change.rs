//! A change, taken apart into tests and code, and the trees that can be made from those parts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::changed_files::{changed_files, texts};
use super::code_hunk::{CodeHunk, Splice};
use super::edited::Edit;
use super::split::{self, ChangedFile, Split};
use super::test_text::{File, TestTexts};
use super::{judge, runners};
use crate::context::Project;
use crate::model::{
    Check, Commit, Context, Difference, Digest, Result, Sha, TestRun, Version, is_data_file, test_name,
};
use crate::rules::diff::file_kind::{FileKind, file_kind, is_tool_setting};
use crate::rules::diff::side_effects::lists_dependencies;

/// Each of these files is looked for among all the tests.
const MOST_SELECTED_FILES: usize = 200;
pub const TWO_DIFFS: &str = "git listed two different diffs";

pub struct Change<'a> {
    pub project: &'a Project,
    pub base: &'a Commit,
    pub head: &'a Commit,
    /// The whole suite on the base, if it gave the names of its tests.
    pub named_run: Option<&'a TestRun>,
    pub split: Split,
    /// The same for the same edits, wherever a newer base has moved their lines.
    pub digest: Digest,
    /// The new path of each file that git takes for renamed, by its old one.
    pub renamed: BTreeMap<String, String>,
    /// By path.
    differences: BTreeMap<String, Difference>,
}

/// The changed files that hold tests, and those tests.
#[derive(Default)]
pub struct WrittenTests {
    pub paths: Vec<String>,
    pub ids: Vec<String>,
}

impl<'a> Change<'a> {
    /// `base_run` is the whole suite on the base.
    pub fn new(project: &'a Project, base: &'a Commit, head: &'a Commit, base_run: &'a TestRun) -> Result<Self> {
        let differences = project.git.differences(&base.tree, &head.tree)?;
        let differences: BTreeMap<_, _> = differences.into_iter().map(|file| (file.path.clone(), file)).collect();
        let named_run = (!judge::runners(base_run, base_run).is_empty()).then_some(base_run);
        let files = changed_files(project, &base.tree, &head.tree, named_run)?;

        let configuration = project.config_files.digest();
        let mut parts = vec![configuration.as_str()];
        for ChangedFile { change, .. } in &files {
            parts.push(&change.path);
            parts.extend(change.hunks.iter().flat_map(|hunk| [hunk.removed.text(), hunk.added.text()]));
            if change.hunks.is_empty() {
                parts.extend(differences.get(&change.path).map(|file| file.new.object.as_str()));
            }
        }
        let digest = Digest::of(parts);
        let deletes_a_file = differences.values().any(|file| file.new.is_absent());
        let renamed = if deletes_a_file { project.git.renamed(&base.sha, &head.tree)? } else { BTreeMap::new() };
        let split = split::split(files);
        let mut change = Self { project, base, head, named_run, split, digest, renamed, differences };
        change.follow_renamed_tests()?;
        Ok(change)
    }

    /// A test file that has moved is not deleted, and what has changed in it is an edit.
    fn follow_renamed_tests(&mut self) -> Result<()> {
        let test_files = BTreeSet::from_iter(&self.split.test_files);
        let mut renamed = self.renamed.clone();
        renamed.retain(|old, new| test_files.contains(old) && test_files.contains(new));
        if renamed.is_empty() {
            return Ok(());
        }

        let edits = self.edits_of_renamed(&renamed)?;
        self.split.changed_tests.retain(|edit| !renamed.contains_key(&edit.path));
        self.split.changed_tests.extend(edits.changed_tests);
        self.split.additions.extend(edits.additions);
        Ok(())
    }

    /// What has changed inside these files, which are given by their old and new paths.
    pub fn edits_of_renamed(&self, renamed: &BTreeMap<String, String>) -> Result<Split> {
        let mut copies = Vec::new();
        for (old, new) in renamed {
            copies.push((new.as_str(), self.difference(old)?.old.clone()));
        }
        let before = self.project.git.edit_tree(&self.head.tree, &copies)?;
        Ok(split::split(changed_files(self.project, &before, &self.head.tree, self.named_run)?))
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.differences.keys()
    }

    /// The files in which tests, or what they use, have changed.
    pub fn test_paths(&self) -> Vec<&str> {
        let spliced = self.split.spliced.iter().map(|(path, _)| path);
        self.split.test_files.iter().chain(spliced).map(String::as_str).collect()
    }

    pub fn is_new(&self, path: &str) -> bool {
        self.differences.get(path).is_some_and(|file| file.old.is_absent())
    }

    pub fn is_deleted(&self, path: &str) -> bool {
        self.differences.get(path).is_some_and(|file| file.new.is_absent())
    }

    /// The tests that `run`, which is of `commit`, has from the changed files.
    pub fn written_tests(&self, run: &TestRun, commit: &Commit) -> Result<WrittenTests> {
        let paths = self.test_paths();
        let mut written = WrittenTests::default();
        if run.reports.is_empty() || paths.is_empty() || paths.len() > MOST_SELECTED_FILES {
            return Ok(written);
        }
        for (path, text) in paths.iter().zip(self.project.git.read_texts(&commit.sha, &paths)?) {
            let ids = text.map(|text| runners::tests_in(run, path, &text)).unwrap_or_default();
            if !ids.is_empty() {
                written.paths.push(path.to_string());
                written.ids.extend(ids.into_iter().cloned());
            }
        }
        written.ids.sort();
        written.ids.dedup();
        Ok(written)
    }

    /// Those of these tests of a `run` on the head that the change adds to a file.
    pub fn added_tests(&self, run: &TestRun, mut ids: Vec<String>) -> Result<Vec<String>> {
        let new = self.written_tests(run, self.head)?;
        let old = TestTexts::of(&ids, &self.files(self.base, &self.test_paths())?);
        ids.retain(|id| new.ids.binary_search(id).is_ok() && !old.spells(test_name(id)));
        Ok(ids)
    }

    /// The changed lines of files that already had tests.
    pub fn edits(&self) -> Result<Vec<Edit>> {
        let mut edits: BTreeMap<&str, Edit> = BTreeMap::new();
        for test in &self.split.changed_tests {
            edits.entry(&test.path).or_default().changed.extend(test.line);
        }
        for (path, line) in &self.split.additions {
            edits.entry(path).or_default().added.push(*line);
        }
        if edits.is_empty() {
            return Ok(Vec::new());
        }

        let paths: Vec<&str> = edits.keys().copied().collect();
        let texts = self.project.git.read_texts(&self.head.sha, &paths)?;
        let complete = |((path, edit), text): ((&str, Edit), Option<String>)| {
            Some(Edit { path: path.into(), text: text?, ..edit })
        };
        Ok(edits.into_iter().zip(texts).filter_map(complete).collect())
    }

    pub fn files<'p>(&self, commit: &Commit, paths: &[&'p str]) -> Result<Vec<File<'p>>> {
        Ok(paths.iter().copied().zip(texts(self.project, &commit.tree, paths)?).collect())
    }

    /// The changed files in which a test could be written.
    pub fn source_paths(&self) -> Vec<&str> {
        let may_hold_tests = |path: &&String| file_kind(path) == FileKind::Other && !is_data_file(path);
        self.paths().filter(may_hold_tests).map(String::as_str).collect()
    }

    /// Whether a file that selects the tests has changed, and counts as code.
    pub fn edits_selection(&self) -> bool {
        let command = &self.project.config.checks[Check::TEST];
        self.paths().any(|path| split::selects_tests(path, command) && !self.split.test_files.contains(path))
    }

    /// Whether the base's `Makefile`, `justfile` or `package.json` runs this file.
    pub fn is_run_by_a_task_runner(&self, path: &str) -> Result<bool> {
        let files = self.files(self.base, &["Makefile", "justfile", "package.json"])?;
        Ok(files.iter().any(|(_, text)| split::selects_tests(path, text)))
    }

    /// Whether this commit differs from the head in another file of the change than the one at `path`.
    pub fn undoes_more_than(&self, path: &str, commit: &Commit) -> Result<bool> {
        let differences = self.project.git.differences(&self.head.tree, &commit.tree)?;
        Ok(differences.iter().any(|file| file.path != path && self.differences.contains_key(&file.path)))
    }

    /// The base's code with the head's tests.
    pub fn without_code(&self) -> Result<Commit> {
        let tree = self.with_tests(self.base, |file| &file.new, &self.split.spliced)?;
        Ok(Commit { sha: self.base.sha.clone(), tree })
    }

    /// That commit with the head's manifests and runner settings too. None if the change has none of those, or no other code.
    pub fn with_new_settings(&self, without_code: &Commit) -> Result<Option<Commit>> {
        let is_setting = |path: &&String| lists_dependencies(path) || is_tool_setting(path);
        let is_code = |path: &&String| !self.split.test_files.contains(path);
        let (settings, code): (Vec<_>, Vec<_>) = self.paths().filter(is_code).partition(is_setting);
        if settings.is_empty() || code.iter().all(|path| file_kind(path) == FileKind::Docs) {
            return Ok(None);
        }
        let edits = Vec::from_iter(settings.iter().map(|path| (path.as_str(), self.differences[*path].new.clone())));
        let tree = self.project.git.edit_tree(&without_code.tree, &edits)?;
        Ok(Some(Commit { sha: without_code.sha.clone(), tree }))
    }

    /// Whether `without_code` would give this tree. Asking costs less than making it.
    pub fn is_without_code(&self, tree: &Sha) -> bool {
        let Split { test_files, spliced, .. } = &self.split;
        let is_of_the_tests = |found: Vec<Difference>| {
            found.len() == test_files.len()
                && found
                    .iter()
                    .all(|file| test_files.contains(&file.path) && self.differences.get(&file.path) == Some(file))
        };
        spliced.is_empty() && self.project.git.differences(&self.base.tree, tree).is_ok_and(is_of_the_tests)
    }

    /// The head's code with the base's tests.
    pub fn with_old_tests(&self) -> Result<Commit> {
        let tree = self.with_tests(self.head, |file| &file.old, &self.split.restored)?;
        Ok(Commit { sha: self.head.sha.clone(), tree })
    }

    fn with_tests(&self, code: &Commit, side: fn(&Difference) -> &Version, texts: &[(String, String)]) -> Result<Sha> {
        let mut edits = Vec::new();
        for path in &self.split.test_files {
            edits.push((path.as_str(), side(self.difference(path)?).clone()));
        }
        for (path, text) in texts {
            edits.push((path.as_str(), self.store(path, text.as_bytes())?));
        }
        self.project.git.edit_tree(&code.tree, &edits)
    }

    /// Whether undoing this hunk leaves nothing of the change but its tests.
    pub fn is_all_the_code(&self, hunk: &CodeHunk) -> bool {
        hunk.undo.is_none()
            && self.split.spliced.is_empty()
            && self.differences.len() == self.split.test_files.len() + 1
    }

    /// Git cannot be given a name that is not UTF-8, and only setup checks out another commit of a submodule.
    pub fn can_revert(&self, hunk: &CodeHunk) -> bool {
        let moves_submodule = |file: &Difference| file.old.is_submodule() && file.new.is_submodule();
        !hunk.path.contains(char::REPLACEMENT_CHARACTER)
            && !self.differences.get(&hunk.path).is_some_and(moves_submodule)
    }

    /// The head with these hunks undone.
    pub fn reverted(&self, hunks: &[&CodeHunk]) -> Result<Commit> {
        self.edited(self.head, hunks, |hunk| (&hunk.path, hunk.undo.as_ref()), |file| &file.old)
    }

    /// The base with these hunks, and nothing else of the change.
    pub fn applied_alone(&self, hunks: &[&CodeHunk]) -> Result<Commit> {
        self.edited(self.base, hunks, |hunk| (&hunk.path_on_base, hunk.redo.as_ref()), |file| &file.new)
    }

    /// A hunk that has no splice takes the whole file from the `other_side` of the change.
    fn edited(
        &self,
        start: &Commit,
        hunks: &[&CodeHunk],
        splice_of: fn(&CodeHunk) -> (&str, Option<&Splice>),
        other_side: fn(&Difference) -> &Version,
    ) -> Result<Commit> {
        let git = &self.project.git;
        // From the end, so that the lines above keep their numbers.
        let mut hunks = hunks.to_vec();
        hunks.sort_by_key(|hunk| Reverse(splice_of(hunk).1.map(|splice| splice.at)));

        let mut tree = start.tree.clone();
        for hunk in hunks {
            let (path, splice) = splice_of(hunk);
            let mut version = other_side(self.difference(path)?).clone();
            if let Some(splice) = splice
                && let Some(content) = git.read_files(&[format!("{tree}:{path}")])?.remove(0)
            {
                version = self.store(&hunk.path, &splice.apply(&content))?;
            }
            tree = git.edit_tree(&tree, &[(path, version)])?;
        }
        Ok(Commit { sha: start.sha.clone(), tree })
    }

    pub fn difference(&self, path: &str) -> Result<&Difference> {
        self.differences.get(path).context(TWO_DIFFS)
    }

    /// A version of a changed file with this content.
    fn store(&self, path: &str, content: &[u8]) -> Result<Version> {
        Ok(Version { mode: self.difference(path)?.new.mode.clone(), object: self.project.git.store(content)? })
    }
}
