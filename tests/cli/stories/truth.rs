//! What the repository should hold, worked out only from what the story's people and its builder did.

use std::collections::{BTreeMap, BTreeSet};

pub const ISSUES: [u64; 3] = [1, 2, 3];

/// The text of each file by its path. The lines of `NEWS` are sorted, since a merge may put them in either order.
pub type Files = BTreeMap<String, String>;

pub struct Truth {
    /// The files that nobody in the story changes.
    fixed: Files,
    pub base_notes: BTreeSet<String>,
    pub news: BTreeSet<String>,
    /// The notes that people took out of the base or of a branch.
    pub removed: BTreeSet<String>,
    pub issues: BTreeMap<u64, Work>,
}

#[derive(Default)]
pub struct Work {
    /// The builder's and people's, including any that were then removed.
    pub notes: BTreeSet<String>,
    pub is_approved: bool,
    pub is_merged: bool,
    pub is_twin_fixed: bool,
}

/// The issue asks for the first function. The second differs only in its name.
pub fn source(issue: u64, is_fixed: bool, is_twin_fixed: bool) -> String {
    let function = |name, is_fixed| {
        let word = if is_fixed { "works" } else { "wrong" };
        format!("{name}_{issue}() {{\n  echo {word}\n}}\n")
    };
    [function("feature", is_fixed), function("twin", is_twin_fixed)].join("\n")
}

pub fn source_path(issue: u64) -> String {
    format!("src/feature_{issue}.sh")
}

impl Truth {
    pub fn new(fixed: Files) -> Self {
        Self {
            fixed,
            base_notes: BTreeSet::new(),
            news: BTreeSet::from(["a start".to_owned()]),
            removed: BTreeSet::new(),
            issues: ISSUES.map(|issue| (issue, Work::default())).into(),
        }
    }

    pub fn work(&mut self, issue: u64) -> &mut Work {
        self.issues.get_mut(&issue).unwrap()
    }

    pub fn notes_of(&self, issue: u64) -> BTreeSet<String> {
        &self.issues[&issue].notes - &self.removed
    }

    /// The base's files, or what they would be after a merge of this issue's pull request.
    pub fn files(&self, with: Option<u64>) -> Files {
        let mut files = self.fixed.clone();
        let mut notes = &self.base_notes - &self.removed;
        let mut news = self.news.clone();

        for (&issue, work) in &self.issues {
            let is_fixed = work.is_merged || with == Some(issue);
            files.insert(source_path(issue), source(issue, is_fixed, work.is_twin_fixed));
            if is_fixed {
                files.insert(format!("tests/feature_{issue}_test.sh"), format!("[ \"$(feature_{issue})\" = works ]\n"));
                news.insert(format!("feature_{issue}"));
                notes.extend(self.notes_of(issue));
            }
        }

        files.insert("NEWS".into(), news.iter().map(|line| format!("{line}\n")).collect());
        files.extend(notes.into_iter().map(|note| (note.clone(), note + "\n")));
        files
    }
}
