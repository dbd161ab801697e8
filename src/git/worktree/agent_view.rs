//! Makes an agent's git see the files as the checkout has them, without the user's keys or credentials.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::OpenOptions;
use std::io::Write;

use super::Worktree;
use crate::git::Git;
use crate::host::files;
use crate::model::{Commit, Exit, Result, Sha, Version};

const SETTINGS: &str =
    r"^(core\.(autocrlf|eol)|filter\..*\.(clean|smudge|process)|remote\..*\.promisor|extensions\.partialclone)$";
/// How much history an agent gets in a partial clone, and how many earlier versions of filtered files.
const RECENT_COMMITS: &str = "--max-count=100";
/// It needs no key, and finds the user's copies through the borrowed objects.
const LARGE_FILES: &str = "lfs";

impl Worktree {
    /// Call this after `present`, which undoes it. The files must be at `head`.
    pub fn present_to_agent(&self, head: &Commit, base: impl Fn() -> Result<Commit>) -> Result<()> {
        let list = ["config", "-z", "--get-regexp", SETTINGS];
        let listed = self.git.once_a_tick(&list, || Ok(self.git.ask(&list)?.unwrap_or_default().into()))?;
        let listed = String::from_utf8_lossy(&listed);
        let mut filters = BTreeSet::new();
        let mut promisor = None;
        for (key, value) in listed.split('\0').filter_map(|setting| setting.split_once('\n')) {
            let (section, name) = key.rsplit_once('.').unwrap_or_default();
            match section.split_once('.') {
                Some(("filter", filter)) if filter != LARGE_FILES => drop(filters.insert(filter)),
                Some(("remote", remote)) if value == "true" => promisor = Some(remote),
                Some(("remote", _)) => {}
                None if name == "partialclone" => promisor = Some(value),
                _ => self.set_private(key, value)?,
            }
        }
        let attributes = self.repository.join("info/attributes");
        if attributes.is_file() {
            files::copy(&attributes, &self.private_git().join("info/attributes"))?;
        }

        if let Some(remote) = promisor {
            self.show_recent_history(remote, head, &base()?)?;
        }
        if !filters.is_empty() {
            self.show_filtered_files(&filters, head, &base()?)?;
        }
        Ok(())
    }

    fn set_private(&self, key: &str, value: &str) -> Result<()> {
        self.append_private("config", &config_entry(key, value))
    }

    fn append_private(&self, name: &str, text: &str) -> Result<()> {
        let mut file = OpenOptions::new().create(true).append(true).open(self.private_git().join(name))?;
        Ok(file.write_all(text.as_bytes())?)
    }

    /// The agent cannot fetch what a partial clone lacks. So recent history is fetched for it, and ends there.
    fn show_recent_history(&self, remote: &str, head: &Commit, base: &Commit) -> Result<()> {
        let tips = [head.sha.as_str(), base.sha.as_str()];
        let graph = self.git.run(&[&["rev-list", "--parents", "--date-order", RECENT_COMMITS], &tips[..]].concat())?;
        let recent: BTreeSet<&str> = graph.lines().filter_map(|line| line.split(' ').next()).chain(tips).collect();

        let commits: String = recent.iter().map(|commit| format!("{commit}\n")).collect();
        let list = ["rev-list", "--objects", "--missing=print", "--no-walk", "--stdin"];
        let objects = self.git.feed(&list, commits.as_bytes())?.text();
        let missing: String =
            objects.lines().filter_map(|line| Some(format!("{}\n", line.strip_prefix('?')?))).collect();
        let fetch =
            ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--stdin", remote];
        // Without this, the remote takes a commit that is here as proof that its files are too.
        let git = self.git.configured(&[("fetch.negotiationAlgorithm".into(), "noop".into())]);
        if !missing.is_empty() && git.attempt(&fetch, missing.as_bytes())?.exit != Exit::SUCCESS {
            return self.append_private("shallow", &format!("{}\n", base.sha));
        }

        let is_last = |line: &&str| line.split(' ').skip(1).any(|parent| !recent.contains(parent));
        let last = graph.lines().filter(is_last).filter_map(|line| line.split(' ').next());
        let ends: String = last.map(|commit| format!("{commit}\n")).collect();
        if ends.is_empty() { Ok(()) } else { self.append_private("shallow", &ends) }
    }

    /// A filter such as git-crypt needs a key. The agent's git runs none: replacement refs give it the filter's output in
    /// place of each stored file.
    fn show_filtered_files(&self, filters: &BTreeSet<&str>, head: &Commit, base: &Commit) -> Result<()> {
        let paths = self.filtered_paths(filters)?;
        if paths.is_empty() {
            return Ok(());
        }
        for filter in filters {
            for (key, value) in [("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")] {
                self.set_private(&format!("filter.{filter}.{key}"), value)?;
            }
        }

        // Nothing decrypted may reach the user's objects.
        let private = self.git.clone().with("GIT_OBJECT_DIRECTORY", self.private_git().join("objects"));
        let mut replaced: BTreeMap<Sha, Sha> = BTreeMap::new();
        for (object, path) in self.stored_versions(&paths, [&head.sha, &base.sha])? {
            let output =
                self.git.attempt(&["cat-file", "--filters", &format!("--path={path}"), object.as_str()], b"")?;
            if output.exit == Exit::SUCCESS {
                replaced.insert(object, private.store(&output.stdout)?);
            }
        }
        // The trees too, so that the index can agree with both `HEAD` and the files.
        for commit in [base, head] {
            let versions = shown_versions(&self.git, &commit.tree, &paths, &replaced)?;
            let edits: Vec<(&str, Version)> = versions.iter().map(|(path, to)| (path.as_str(), to.clone())).collect();
            replaced.insert(commit.tree.clone(), private.edit_tree(&commit.tree, &edits)?);
        }
        let index = private.with("GIT_INDEX_FILE", self.private_git().join("index"));
        index.run(&["read-tree", "--reset", replaced[&head.tree].as_str()])?;

        replaced.retain(|stored, shown| stored != shown);
        let references: String =
            replaced.iter().map(|(stored, shown)| format!("{shown} refs/replace/{stored}\n")).collect();
        self.append_private("packed-refs", &references)
    }

    fn filtered_paths(&self, filters: &BTreeSet<&str>) -> Result<BTreeSet<String>> {
        let tracked = self.git.feed(&["ls-files", "-z"], b"")?.stdout;
        let answers = self.git.feed(&["check-attr", "-z", "--stdin", "filter"], &tracked)?.text();
        let fields: Vec<&str> = answers.split('\0').collect();
        let filtered = fields.chunks_exact(3).filter(|answer| filters.contains(answer[2]) && !answer[0].contains('\n'));
        Ok(filtered.map(|answer| answer[0].to_owned()).collect())
    }

    /// Each recent version of these files, with its path.
    fn stored_versions(&self, paths: &BTreeSet<String>, tips: [&Sha; 2]) -> Result<BTreeMap<Sha, String>> {
        let mut versions = BTreeMap::new();
        for tip in tips {
            let input = paths.iter().fold(format!("{tip}\n--\n"), |input, path| input + path + "\n");
            let listed = self.git.feed(&["rev-list", "--objects", RECENT_COMMITS, "--stdin"], input.as_bytes())?.text();
            for (object, path) in listed.lines().filter_map(|line| line.split_once(' ')) {
                if paths.contains(path) {
                    versions.insert(object.parse()?, path.to_owned());
                }
            }
        }
        Ok(versions)
    }
}

/// One setting as git's files have it. `key` is one that git has listed.
fn config_entry(key: &str, value: &str) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let (section, name) = key.rsplit_once('.').unwrap_or_default();
    let header =
        section.split_once('.').map_or(section.into(), |(section, part)| format!("{section} {}", quoted(part)));
    format!("[{header}]\n{name} = {}\n", quoted(value))
}

/// The tree's filtered files, each with the object that stands in for it.
fn shown_versions(
    git: &Git,
    tree: &Sha,
    paths: &BTreeSet<String>,
    replaced: &BTreeMap<Sha, Sha>,
) -> Result<Vec<(String, Version)>> {
    let shown = |entry: &str| {
        let (about, path) = entry.split_once('\t').filter(|(_, path)| paths.contains(*path))?;
        let (mode, object) = about.split_once(" blob ")?;
        let object = replaced.get(&object.parse().ok()?)?.clone();
        Some((path.to_owned(), Version { mode: mode.into(), object }))
    };
    let listed = git.run(&["ls-tree", "-r", "-z", "--full-tree", tree.as_str()])?;
    Ok(listed.split('\0').filter_map(shown).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_reads_a_setting_back_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let git = Git::in_folder(folder.path()).unwrap();
        for (key, value) in
            [("core.eol", "lf"), ("filter.a.\"b\\ ].clean", " x \"%f\" \\ #;\n[c]\t"), ("filter.a.smudge", "")]
        {
            let listed = git.feed(&["config", "--file", "-", "--list", "-z"], config_entry(key, value).as_bytes());
            assert_eq!(listed.unwrap().text(), format!("{key}\n{value}\0"));
        }
    }
}
