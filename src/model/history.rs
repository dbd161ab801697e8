use serde::{Deserialize, Serialize};

use super::Sha;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub sha: Sha,
    pub tree: Sha,
}

/// How a task's head came to move.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Builder,
    /// A stage or a check changed files.
    Stage,
    /// Adds a reviewer's test that confirmed a finding.
    Reviewer,
    /// An empty commit, which starts the CI that dispatch cannot run again.
    CiRetry,
    /// Stands in for several commits, with the same files as the last of them.
    Squashed,
    /// The same files, with their conflicts resolved.
    Resolved {
        /// The merge commit that took the resolution, if a merge caused the conflicts.
        merge: Option<Sha>,
    },
    /// Back to before the builder's work, so that a test can be seen to fail without it.
    SetAside,
    /// The commit that the merge made on the base.
    Landed,
    /// A person's push, taken as it is.
    Adopted {
        merge_base: Sha,
    },
    Merged {
        other: Sha,
        merge_base: Sha,
        conflicts: Vec<String>,
        /// Those of `conflicts` that have no markers.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        unmarked: Vec<String>,
        from: Incoming,
        /// The merge commit, if drafts were moved on top of it. Otherwise it is the head.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        below_drafts: Option<MergeCommit>,
        /// The task's own diff has other lines than before, although nothing conflicts.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        changes_diff: bool,
    },
    /// The branch, rebuilt on a base whose history was rewritten.
    Rebased {
        onto: Commit,
        conflicts: Vec<String>,
        unmarked: Vec<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        copies: Option<Copies>,
    },
    /// Only the unpublished work, moved onto the head that a person gave the branch.
    Replayed {
        onto: Sha,
        merge_base: Sha,
        /// The newest commit that is not a draft.
        accepted: Sha,
        conflicts: Vec<String>,
        unmarked: Vec<String>,
    },
}

impl Origin {
    /// The files that it leaves for the builder to resolve.
    pub fn conflicts(&self) -> &[String] {
        match self {
            Origin::Merged { conflicts, .. }
            | Origin::Rebased { conflicts, .. }
            | Origin::Replayed { conflicts, .. } => conflicts,
            _ => &[],
        }
    }
}

/// A merge as git made it, with the markers of these conflicts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MergeCommit {
    pub commit: Sha,
    pub conflicts: Vec<String>,
}

/// Which commits of a rebuilt branch stand for which of the old one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Copies {
    pub pushed: Option<Sha>,
    pub accepted: Sha,
}

/// Commits that the task has to integrate before it continues.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Incoming {
    /// A person pushed to the task's branch, or rewrote it.
    Branch,
    /// The pull request conflicts with its base, or the base was rewritten.
    Base,
}

/// The task's branch on the forge, as dispatch last pushed or adopted it.
#[derive(Debug, Clone, PartialEq)]
pub struct Pushed {
    /// Every push requires the branch to be still here.
    pub head: Sha,
    /// The same commit, or its copy if the branch has been rebuilt since. What follows it is unpublished.
    pub local: Sha,
}

/// dispatch's own record of a task's commits, which nothing that the agent does to git can change.
///
/// The commits after `accepted` are drafts. They are squashed before they are judged, and replaced if they are refused,
/// so what must never ship is in no commit that is pushed. No draft is a merge, and none lies below one.
#[derive(Debug, Clone)]
pub struct History {
    /// The merge base: the task's diff starts here.
    pub base: Sha,
    /// Every commit that the task has seen on the base branch. The head may hold none that the base has dropped.
    pub bases: Vec<Sha>,
    pub head: Commit,
    /// Every commit that was ever the head.
    pub known: Vec<Sha>,
    /// Those that hold the builder's work.
    pub made: Vec<Commit>,
    /// The head when the builder was first called.
    pub before_builder: Option<Commit>,
    pub set_aside: Option<Sha>,
    pub pushed: Option<Pushed>,
    /// The newest commit that a person pushed.
    pub adopted: Option<Sha>,
    /// The files whose conflicts are not resolved yet.
    pub conflicts: Vec<String>,
    /// Every file that ever conflicted without markers.
    pub unmarked: Vec<String>,
    /// The merge that is still to take its resolution. Until then it is `accepted`.
    pub open_merge: Option<MergeCommit>,
    /// A published branch was rebuilt on a rewritten base.
    pub was_rebuilt: bool,
    /// The head holds what a check or a stage has changed.
    pub head_is_by_stage: bool,
    /// The commit that the drafts build on.
    pub accepted: Sha,
    drafts: u32,
    /// The drafts hold something that must never ship.
    is_refused: bool,
    /// The position in `known` of the builder's latest commit.
    built: usize,
}

impl History {
    pub fn new(base: Commit) -> Self {
        Self {
            base: base.sha.clone(),
            bases: vec![base.sha.clone()],
            known: vec![base.sha.clone()],
            accepted: base.sha.clone(),
            head: base,
            made: Vec::new(),
            before_builder: None,
            set_aside: None,
            pushed: None,
            adopted: None,
            conflicts: Vec::new(),
            unmarked: Vec::new(),
            open_merge: None,
            was_rebuilt: false,
            head_is_by_stage: false,
            drafts: 0,
            is_refused: false,
            built: 0,
        }
    }

    /// The parent of the next commit.
    pub fn parent(&self) -> &Sha {
        if self.is_refused { &self.accepted } else { &self.head.sha }
    }

    pub fn has_drafts(&self) -> bool {
        self.drafts > 0
    }

    pub fn needs_squash(&self) -> bool {
        self.drafts > 1
    }

    /// Where dispatch expects the branch to be on the forge. None if it should not exist yet.
    pub fn lease(&self) -> Option<&Sha> {
        self.pushed.as_ref().map(|pushed| &pushed.head)
    }

    /// Whether the commit holds all of the builder's work so far.
    pub fn is_after_builder(&self, commit: &Sha) -> bool {
        self.known[self.built..].contains(commit)
    }

    /// The head may be published.
    pub(super) fn accept(&mut self) {
        self.build_on(&self.head.sha.clone());
        self.conflicts.clear();
    }

    pub(super) fn refuse(&mut self) {
        self.is_refused = true;
    }

    pub(super) fn note_pushed(&mut self, commit: &Sha) {
        self.pushed = Some(Pushed { head: commit.clone(), local: commit.clone() });
    }

    pub(super) fn note_base(&mut self, commit: &Sha) {
        if !self.bases.contains(commit) {
            self.bases.push(commit.clone());
        }
    }

    pub(super) fn advance(&mut self, commit: &Commit, origin: &Origin) {
        let previous = std::mem::replace(&mut self.head, commit.clone());
        self.known.push(commit.sha.clone());
        self.head_is_by_stage = *origin == Origin::Stage;
        match origin {
            Origin::Builder => {
                self.add_draft();
                self.made.push(commit.clone());
                self.built = self.known.len() - 1;
            }
            Origin::Stage | Origin::Reviewer | Origin::CiRetry => self.add_draft(),
            Origin::Squashed => {
                self.drafts = 1;
                self.made.push(commit.clone());
            }
            Origin::Resolved { merge } => {
                self.conflicts.clear();
                if let Some(merge) = merge {
                    self.build_on(merge);
                    self.made.push(commit.clone());
                }
            }
            Origin::Landed => self.accept(),
            Origin::SetAside => {
                self.set_aside = Some(previous.sha);
                self.accept();
            }
            Origin::Adopted { merge_base } => {
                self.move_base(merge_base);
                self.adopt(&commit.sha);
                self.accept();
            }
            Origin::Merged { other, merge_base, conflicts, unmarked, from, below_drafts, .. } => {
                let at_head = || MergeCommit { commit: commit.sha.clone(), conflicts: conflicts.clone() };
                self.note_merge(below_drafts.clone().unwrap_or_else(at_head));
                self.note_conflicts(conflicts, unmarked);
                self.move_base(merge_base);
                self.known.push(other.clone());
                if *from == Incoming::Branch {
                    self.adopt(other);
                }
                // There was no work to merge with.
                if commit.sha == *other {
                    self.before_builder = None;
                }
            }
            Origin::Rebased { onto, conflicts, unmarked, copies } => {
                self.build_on(copies.as_ref().map_or(&onto.sha, |copies| &copies.accepted));
                self.note_conflicts(conflicts, unmarked);
                self.note_rebuild(onto, copies.as_ref().and_then(|copies| copies.pushed.as_ref()));
            }
            Origin::Replayed { onto, merge_base, accepted, conflicts, unmarked } => {
                self.build_on(accepted);
                self.note_conflicts(conflicts, unmarked);
                self.move_base(merge_base);
                self.known.push(onto.clone());
                self.adopt(onto);
                self.set_aside = None;
            }
        }
    }

    fn add_draft(&mut self) {
        self.drafts = if self.is_refused { 1 } else { self.drafts + 1 };
    }

    /// At most one draft lies between `accepted` and the head.
    fn build_on(&mut self, accepted: &Sha) {
        self.accepted = accepted.clone();
        self.drafts = u32::from(*accepted != self.head.sha);
        self.is_refused = false;
        self.open_merge = None;
    }

    fn move_base(&mut self, base: &Sha) {
        self.base = base.clone();
        self.note_base(base);
    }

    fn adopt(&mut self, commit: &Sha) {
        self.adopted = Some(commit.clone());
        self.note_pushed(commit);
    }

    fn note_merge(&mut self, merge: MergeCommit) {
        self.build_on(&merge.commit);
        if !merge.conflicts.is_empty() {
            self.open_merge = Some(merge);
        }
    }

    fn note_conflicts(&mut self, conflicts: &[String], unmarked: &[String]) {
        self.conflicts = conflicts.into();
        self.unmarked.extend_from_slice(unmarked);
        self.is_refused = !conflicts.is_empty();
    }

    /// Nothing may go on pointing at the old commits: git will prune them, and they hold what the base dropped.
    fn note_rebuild(&mut self, onto: &Commit, copy_of_pushed: Option<&Sha>) {
        self.move_base(&onto.sha);
        self.set_aside = None;
        let has_work = self.before_builder.is_some() && self.head != *onto;
        self.before_builder = has_work.then(|| onto.clone());
        if let (Some(pushed), Some(copy)) = (&mut self.pushed, copy_of_pushed) {
            pushed.local = copy.clone();
            self.adopted = self.adopted.as_ref().map(|_| copy.clone());
            self.was_rebuilt = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An older dispatch merged a rewritten base, and left the dropped commit in the branch.
    #[test]
    fn a_base_that_an_older_journal_calls_dropped_is_still_looked_for() {
        let [dropped, base, head] = ["a", "b", "c"].map(|letter| letter.repeat(40).parse::<Sha>().unwrap());
        let merged = serde_json::json!({"merged": {
            "other": base, "merge_base": base, "conflicts": [], "from": "base", "dropped": dropped,
        }});
        let mut history = History::new(Commit { sha: dropped.clone(), tree: dropped.clone() });

        history.advance(&Commit { sha: head.clone(), tree: head }, &serde_json::from_value(merged).unwrap());

        assert_eq!(history.bases, [dropped, base]);
    }
}
