//! Reads and creates commits. Nothing here needs a worktree.

use std::time::Duration;

use super::Git;
use crate::model::{Blame, Change, Commit, Context, Exit, Hunk, Result, Sha};

/// Long enough to touch a hardware key, and short enough to notice a prompt that nobody answers.
const SIGNING_TIME: Duration = Duration::from_secs(20);
/// No converter runs.
const PLAIN_DIFF: &[&str] = &["diff-tree", "-r", "-p", "--no-ext-diff", "--no-textconv", "--no-color"];

impl Git {
    pub fn commit_at(&self, sha: &Sha) -> Result<Commit> {
        let tree = self
            .resolve(&format!("{sha}^{{tree}}"))?
            .with_context(|| format!("commit {sha} is not in the repository"))?;
        Ok(Commit { sha: sha.clone(), tree })
    }

    pub fn has_commit(&self, commit: &Sha) -> Result<bool> {
        Ok(self.resolve(&format!("{commit}^{{commit}}"))?.is_some())
    }

    pub fn is_ancestor(&self, older: &Sha, newer: &Sha) -> Result<bool> {
        Ok(older == newer || self.ask(&["merge-base", "--is-ancestor", older.as_str(), newer.as_str()])?.is_some())
    }

    /// Like `is_ancestor`, for an `older` commit that git may have pruned.
    pub fn contains(&self, newer: &Sha, older: &Sha) -> Result<bool> {
        match self.is_ancestor(older, newer) {
            Err(_) if !self.has_commit(older)? => Ok(false),
            answer => answer,
        }
    }

    pub fn merge_base(&self, one: &Sha, other: &Sha) -> Result<Sha> {
        let base = self.ask(&["merge-base", one.as_str(), other.as_str()])?;
        base.with_context(|| format!("{} and {} share no history", one.short(), other.short()))?.parse()
    }

    pub fn signs_commits(&self) -> Result<bool> {
        let question = ["config", "--type=bool", "commit.gpgsign"];
        let answer = self.once_a_tick(&question, || Ok(self.ask(&question)?.unwrap_or_default().into()))?;
        Ok(answer.trim_ascii() == b"true")
    }

    /// The user, as `Name <address>`.
    pub fn author(&self) -> Result<String> {
        let identity = self.attempt(&["var", "GIT_AUTHOR_IDENT"], b"")?.text();
        let remedy = "set `git config user.name` and `git config user.email`";
        let end = identity.rfind('>').ok_or_else(|| Blame::Machine.fault("git does not know who you are", remedy))?;
        Ok(identity[..=end].into())
    }

    /// Uses the user's identity and signing. A failure is a machine fault: signing is never turned off to get past it.
    pub fn commit(&self, tree: &Sha, parents: &[Sha], message: &str) -> Result<Commit> {
        Ok(Commit { sha: self.commit_tree(tree.as_str(), parents, message)?, tree: tree.clone() })
    }

    /// Fails as `commit` would. It commits the files of `sample` again, and no ref holds the result.
    pub fn try_committing(&self, sample: &Sha) -> Result<()> {
        self.commit_tree(&format!("{sample}^{{tree}}"), &[], "A test of identity and signing").map(drop)
    }

    fn commit_tree(&self, tree: &str, parents: &[Sha], message: &str) -> Result<Sha> {
        let sign = self.signs_commits()?;
        let mut arguments = vec!["commit-tree", tree];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        if sign {
            arguments.push("-S");
        }
        let output = self.within(SIGNING_TIME).attempt(&arguments, message.as_bytes())?;
        if output.exit == Exit::SUCCESS {
            return output.text().parse();
        }
        let last_line = output.stderr.lines().next_back().unwrap_or_default();
        let remedy = if sign && !output.stderr.contains("user.email") {
            "make signing work without a prompt where dispatch runs, or run `git config commit.gpgsign false`"
        } else {
            "set `git config user.name` and `git config user.email`"
        };
        Err(Blame::Machine.fault(format!("git cannot make a commit: it {} {last_line}", output.exit).trim(), remedy))
    }

    /// Reads files by `commit:path`, following links inside the tree. None for anything that is not a file.
    pub fn read_files(&self, names: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let input: String = names.iter().map(|name| name.replace(['\n', '\r', '\0'], " ") + "\n").collect();
        let output =
            self.feed(&["cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks"], input.as_bytes())?;
        let mut rest = output.stdout.as_slice();
        let mut next = || {
            let end = rest.iter().position(|byte| *byte == b'\n')?;
            let header = String::from_utf8_lossy(&rest[..end]);
            rest = &rest[end + 1..];
            let (kind, size) = header.rsplit_once(' ')?;
            let (content, after) = rest.split_at_checked(size.parse().ok()?)?;
            rest = after.get(1..)?;
            (kind == "blob").then(|| content.to_vec())
        };
        Ok(names.iter().map(|_| next()).collect())
    }

    pub fn read_texts(&self, commit: &Sha, paths: &[&str]) -> Result<Vec<Option<String>>> {
        let names: Vec<String> = paths.iter().map(|path| format!("{commit}:{path}")).collect();
        self.read_as_text(&names)
    }

    pub(super) fn read_as_text(&self, names: &[String]) -> Result<Vec<Option<String>>> {
        let files = self.read_files(names)?.into_iter();
        Ok(files.map(|file| file.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())).collect())
    }

    /// Git decides by content alone whether a file is binary: with `-diff`, a change would otherwise go unread. It
    /// finds attributes through the index, the user's global file and the system's, so it gets none of those.
    fn without_attributes(&self) -> Self {
        let settings = [("core.attributesFile".into(), "/dev/null".into()), ("attr.tree".into(), String::new())];
        let no_files = self.folder().join("dispatch/no-files");
        self.configured(&settings)
            .with("GIT_ATTR_NOSYSTEM", "1")
            .with("GIT_INDEX_FILE", no_files)
            .with("GIT_WORK_TREE", self.folder())
    }

    /// Treats them as binary, since git needs many times a file's size to compare its lines.
    fn skipping_large_files(&self) -> Self {
        self.configured(&[("core.bigFileThreshold".into(), "2m".into())])
    }

    /// The diff for people to read.
    pub fn diff(&self, from: &Sha, to: &Sha) -> Result<String> {
        self.skipping_large_files()
            .without_attributes()
            .run(&[PLAIN_DIFF, &["-M", from.as_str(), to.as_str()]].concat())
    }

    /// What the second parent of `merge` brought to these paths: its commits' subjects, and its diff.
    pub fn incoming(&self, merge: &Sha, paths: &[String]) -> Result<String> {
        let [ours, theirs] = [1, 2].map(|parent| format!("{merge}^{parent}"));
        let Some(fork) = self.ask(&["merge-base", &ours, &theirs])? else { return Ok(String::new()) };
        let fork = fork.trim();
        let paths = Vec::from_iter(paths.iter().take(500).map(String::as_str));

        let range = format!("{fork}..{theirs}");
        let log = ["log", "--no-show-signature", "--max-count=20", "--format=%h %s", &range, "--"];
        let subjects = self.run(&[&log[..], &paths].concat())?;
        let git = self.skipping_large_files().without_attributes();
        let diff = git.run(&[PLAIN_DIFF, &[fork, &theirs, "--"], &paths].concat())?;
        Ok(format!("{}\n\n{diff}", subjects.trim()))
    }

    /// What `git diff --stat` prints for the same diff.
    pub fn diff_stat(&self, from: &Sha, to: &Sha) -> Result<String> {
        let options = ["diff-tree", "-r", "--stat=100", "--no-textconv", "--no-color", "-M"];
        self.skipping_large_files().without_attributes().run(&[&options[..], &[from.as_str(), to.as_str()]].concat())
    }

    /// The parsed diff. A rename is a deletion and a creation.
    pub fn changes(&self, from: &Sha, to: &Sha) -> Result<Vec<Change>> {
        let mut changes = self.skipping_large_files().diff_changes(from, to, &[])?;
        let is_unread = |change: &&mut Change| change.hunks.is_empty() && !change.deleted;
        let (new, edited): (Vec<_>, Vec<_>) = changes.iter_mut().filter(is_unread).partition(|change| change.created);
        let paths: Vec<&str> = edited.iter().map(|change| &*change.path).collect();
        let read = self.changes_in(from, to, &paths)?;
        edited.into_iter().zip(read).for_each(|(change, read)| *change = read);
        let names: Vec<String> = new.iter().map(|change| format!("{to}:{}", change.path)).collect();
        for (change, content) in new.into_iter().zip(self.read_files(&names)?) {
            let Some(bytes) = content.filter(|bytes| !bytes.is_empty() && !bytes.contains(&0)) else { continue };
            let added = String::from_utf8_lossy(&bytes).lines().collect();
            change.hunks.push(Hunk { new_line: 1, added, ..Hunk::default() });
        }
        Ok(changes)
    }

    /// Only these paths, so that unrelated changes on the base are never read.
    pub fn changes_in(&self, from: &Sha, to: &Sha, paths: &[&str]) -> Result<Vec<Change>> {
        let changes = paths.chunks(500).map(|paths| self.diff_changes(from, to, paths)).collect::<Result<Vec<_>>>()?;
        Ok(changes.into_iter().flatten().collect())
    }

    fn diff_changes(&self, from: &Sha, to: &Sha, paths: &[&str]) -> Result<Vec<Change>> {
        let patch = self.without_attributes().about_objects(&patch_arguments(from, to, paths))?;
        Ok(parse_changes(&String::from_utf8_lossy(&patch)))
    }
}

/// Git then prints a raw record for each file, and the patch after those.
pub(super) fn patch_arguments<'a>(from: &'a Sha, to: &'a Sha, paths: &[&'a str]) -> Vec<&'a str> {
    let options = ["-z", "--raw", "-U0", "--no-renames", "--ignore-submodules=none", from.as_str(), to.as_str(), "--"];
    [PLAIN_DIFF, &options, paths].concat()
}

/// Paths come from the raw records, where they are never quoted. The patch follows in the same order.
fn parse_changes(mut text: &str) -> Vec<Change> {
    let mut changes = Vec::new();
    while let Some((record, rest)) = text.strip_prefix(':').and_then(|text| text.split_once('\0')) {
        let Some((path, rest)) = rest.split_once('\0') else { break };
        changes.push(Change {
            path: path.into(),
            created: record.ends_with('A'),
            deleted: record.ends_with('D'),
            is_link: record.contains(" 120000 "),
            was_link: record.starts_with("120000 "),
            hunks: Vec::new(),
        });
        text = rest;
    }
    let mut files = changes.iter_mut();
    let mut header = "";
    let mut current = None;
    let mut in_hunk = false;
    for line in text.trim_start_matches('\0').split('\n') {
        if line.starts_with("diff --git ") {
            // A file that became a link has two patches under one header.
            if line != header {
                header = line;
                current = files.next();
            }
            in_hunk = false;
        }
        let Some(change) = &mut current else { continue };
        if let Some(ranges) = line.strip_prefix("@@ -") {
            let mut starts = ranges.split(" +").map(|range| range.split([',', ' ']).next()?.parse().ok());
            let mut start = || starts.next().flatten().unwrap_or(0);
            change.hunks.push(Hunk { old_line: start(), new_line: start(), ..Hunk::default() });
            in_hunk = true;
        } else if in_hunk && let Some(hunk) = change.hunks.last_mut() {
            hunk.added.extend(line.strip_prefix('+'));
            hunk.removed.extend(line.strip_prefix('-'));
        }
    }
    changes
}
