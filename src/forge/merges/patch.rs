//! Compares patches exactly: the same lines, in the same place. `git patch-id` ignores both white space and the place.

use std::collections::BTreeMap;

use crate::git::Git;
use crate::model::{Difference, Hunk, Result, Sha};

pub struct Patch {
    from: Sha,
    files: Vec<FilePatch>,
}

struct FilePatch {
    versions: Difference,
    /// Empty for a binary file.
    hunks: Vec<Hunk>,
}

/// Something that a patch adds to a file or takes from it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part<'a> {
    Line(&'a str),
    Mode(&'a str),
    Object(&'a Sha),
}

impl Patch {
    pub fn between(git: &Git, from: &Sha, to: &Sha, paths: &[&str]) -> Result<Self> {
        let mut differences = git.differences(from, to)?;
        differences.retain(|file| paths.contains(&file.path.as_str()));

        let changed: Vec<&str> = differences.iter().map(|file| file.path.as_str()).collect();
        let changes = git.changes_in(from, to, &changed)?;
        let mut hunks: BTreeMap<_, _> = changes.into_iter().map(|change| (change.path, change.hunks)).collect();

        let with_hunks = |versions: Difference| {
            let hunks = hunks.remove(&versions.path).unwrap_or_default();
            FilePatch { versions, hunks }
        };
        Ok(Self { from: from.clone(), files: differences.into_iter().map(with_hunks).collect() })
    }

    /// Whether `other` changes each of these files in the same way.
    pub fn is_made_by(&self, git: &Git, other: &Self) -> Result<bool> {
        let paths: Vec<&str> = self.files.iter().map(|file| file.versions.path.as_str()).collect();
        let drift = Self::between(git, &self.from, &other.from, &paths)?;
        let is_made = |own: &FilePatch| {
            let path = &own.versions.path;
            let drift = drift.file(path).map_or(&[][..], |file| &file.hunks);
            other.file(path).is_some_and(|other| own.is_same_as(other, drift))
        };
        Ok(self.files.iter().all(is_made))
    }

    /// Whether these patches together add and remove exactly what this one does.
    pub fn is_sum_of(&self, patches: &[Self]) -> bool {
        let is_touched = |file: &FilePatch| patches.iter().any(|patch| patch.file(&file.versions.path).is_some());
        self.files.iter().all(is_touched) && tally(std::slice::from_ref(self)) == tally(patches)
    }

    fn file(&self, path: &str) -> Option<&FilePatch> {
        self.files.iter().find(|file| file.versions.path == path)
    }
}

impl FilePatch {
    /// `drift` leads from the file that this patch starts from to the one that `other` starts from.
    fn is_same_as(&self, other: &Self, drift: &[Hunk]) -> bool {
        if self.new_mode() != other.new_mode() {
            return false;
        }
        if self.hunks.is_empty() {
            return self.versions.new.object == other.versions.new.object;
        }

        let is_same = |(own, other): (&Hunk, &Hunk)| {
            own.removed == other.removed && own.added == other.added && is_same_place(own, other, drift)
        };
        self.hunks.len() == other.hunks.len() && self.hunks.iter().zip(&other.hunks).all(is_same)
    }

    fn new_mode(&self) -> Option<&str> {
        let Difference { old, new, .. } = &self.versions;
        (old.mode != new.mode).then_some(&new.mode)
    }

    /// Each with +1 if it is added, and -1 if it is removed.
    fn parts(&self) -> Vec<(Part<'_>, i64)> {
        let Difference { old, new, .. } = &self.versions;
        let mut parts = vec![(Part::Mode(&old.mode), -1), (Part::Mode(&new.mode), 1)];
        if self.hunks.is_empty() {
            parts.extend([(Part::Object(&old.object), -1), (Part::Object(&new.object), 1)]);
        }
        for hunk in &self.hunks {
            parts.extend(hunk.removed.iter().map(|line| (Part::Line(line), -1)));
            parts.extend(hunk.added.iter().map(|line| (Part::Line(line), 1)));
        }
        parts
    }
}

fn tally(patches: &[Patch]) -> BTreeMap<(&str, Part<'_>), i64> {
    let mut counts = BTreeMap::new();
    for file in patches.iter().flat_map(|patch| &patch.files) {
        for (part, count) in file.parts() {
            *counts.entry((file.versions.path.as_str(), part)).or_default() += count;
        }
    }
    counts.retain(|_, count| *count != 0);
    counts
}

fn lines_before(hunk: &Hunk) -> i64 {
    i64::from(hunk.old_line) - i64::from(!hunk.removed.is_empty())
}

/// Follows `own` through `drift`. New lines may stand anywhere among those that `drift` puts in the same place.
fn is_same_place(own: &Hunk, other: &Hunk, drift: &[Hunk]) -> bool {
    let place = lines_before(own);
    let found = lines_before(other);

    let mut shift = 0;
    for hunk in drift.iter().take_while(|hunk| lines_before(hunk) <= place) {
        let start = lines_before(hunk);
        let end = start + hunk.removed.len() as i64;
        let added = hunk.added.len() as i64;
        if place <= end && own.removed.is_empty() {
            return (start + shift..=start + shift + added).contains(&found);
        }
        if place < end {
            return false;
        }
        shift += added - (end - start);
    }
    found == place + shift
}
