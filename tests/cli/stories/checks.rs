//! Compares the forge with the truth.

use std::collections::{BTreeMap, BTreeSet};

use super::Story;
use super::truth::Files;
use crate::support::hosted::{Hosted, Pull};
use crate::support::{Text, World};

pub fn files_in_clone(world: &World) -> Files {
    let read = |path: &str| {
        let text = world.read(&format!("clone/{path}"));
        let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
        if path == "NEWS" {
            lines.sort();
            // Resolving a conflict by keeping both sides can repeat a line.
            lines.dedup();
        }
        (path.to_owned(), lines.concat())
    };
    world.git(&["-C", "../clone", "ls-files"]).lines().map(read).collect()
}

impl<F: Hosted> Story<F> {
    #[track_caller]
    fn assert_clone_has(&self, expected: &Files, what: &str) {
        let found = files_in_clone(self.world());
        let paths: BTreeSet<&String> = found.keys().chain(expected.keys()).collect();
        let wrong = paths.into_iter().filter(|path| found.get(*path) != expected.get(*path));
        let describe = |path| format!("{path}: expected {:?}, found {:?}", expected.get(path), found.get(path));
        let wrong: Vec<String> = wrong.map(describe).collect();
        assert!(wrong.is_empty(), "{what} has the wrong files:\n{}", wrong.join("\n"));
    }

    pub fn check_base(&self) {
        self.in_clone("main", "");
        self.assert_clone_has(&self.truth.files(None), "the base");

        for (&issue, work) in &self.truth.issues {
            assert_eq!(self.forge.issue(issue).open, !work.is_merged, "#{issue} is closed by its merge, and only so");
            let is_closed = self.pull(issue).is_some() && self.open_pull(issue).is_none();
            assert!(work.is_merged || !is_closed, "the pull request for #{issue} is closed");
        }
        assert_eq!(self.world().git(&["status", "--porcelain"]), "?? unsaved", "the owner's checkout has changed");
        assert!(!self.world().exists("story/reviewed_litter"), "a reviewer saw files that no commit has");
    }

    pub fn check_offer(&self, issue: u64) {
        let mut pull = self.open_pull(issue).unwrap();
        pull.head = self.tip(&pull.branch);
        self.in_clone(&pull.branch, "bash test.sh");

        self.in_clone("main", &format!("git merge -q --squash {}", pull.head));
        self.assert_clone_has(&self.truth.files(Some(issue)), &format!("a merge of #{issue}"));
        self.check_history(issue, &pull, "main");
    }

    /// What a rebase of the pull request would keep, and what a merge commit would bring into the base's history.
    pub fn check_history(&self, issue: u64, pull: &Pull, base: &str) {
        pull.body.has(&format!("Verified by dispatch at {}", &pull.head[..7]));

        let range = format!("{base}..{}", pull.head);
        let log = self.on_forge(&["log", "--no-merges", "--diff-filter=A", "--name-only", "--format=by %an", &range]);
        let mut authors = BTreeMap::new();
        let mut author = "";
        for line in log.lines() {
            if let Some(name) = line.strip_prefix("by ") {
                author = name;
            } else if line.starts_with("notes/") {
                authors.insert(line.to_owned(), author);
            }
        }

        let added: BTreeSet<String> = authors.keys().cloned().collect();
        assert_eq!(added, self.truth.notes_of(issue), "the notes that the commits of #{issue} add, merges aside");
        for (note, author) in authors.iter().filter(|(note, _)| note.starts_with("notes/person")) {
            assert_eq!(*author, "person", "the author of {note}");
        }

        let objects = self.on_forge(&["rev-list", "--objects", &pull.head]);
        for note in &self.truth.removed {
            assert!(
                !objects.lines().any(|line| line.ends_with(note)),
                "the history of #{issue} has the removed {note}"
            );
        }
    }

    pub fn check_nothing_is_left(&self) {
        assert_eq!(self.on_forge(&["branch", "--list", "agent/*"]), "", "the branches of merged work");
    }
}
