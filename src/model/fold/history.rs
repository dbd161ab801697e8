//! The task's commits, and those that come in from the base or from people.

use super::restart::Restart;
use crate::model::{CiRetries, Commit, Incoming, IssueData, LaneData, Origin, Stage, State, Task};

impl Task {
    fn advance(&mut self, commit: &Commit, origin: &Origin) {
        // Conflicts get a call of their own, so resolving them responds to no request.
        let is_response = *origin == Origin::Builder && self.history.conflicts.is_empty();
        if !is_response && let Some(review) = &mut self.delivery.reviewed {
            review.carry_over(&self.history.head, commit);
        }
        self.history.advance(commit, origin);
        self.delivery.ci_retries = CiRetries { runs: Vec::new(), has_run_twice: *origin == Origin::CiRetry };
    }

    pub(super) fn note_commit(&mut self, commit: &Commit, origin: &Origin) {
        if *origin == Origin::CiRetry {
            self.note_no_response(commit);
            if self.evidence.review.as_ref().is_some_and(|(call, _)| self.is_about_head(call)) {
                self.evidence.review_carried_to = Some(commit.sha.clone());
            }
        }

        self.advance(commit, origin);
        for run in self.round.reds.clone() {
            if run.check.commit.tree == commit.tree {
                self.note_check(run);
            }
        }

        self.builder.implemented &= *origin != Origin::SetAside;
        if *origin == Origin::Reviewer {
            self.evidence.counter_examples.iter_mut().for_each(|example| example.is_committed = true);
            // It is not the builder's change, so the round still counts as one that changed nothing.
            if let Some(start) = &mut self.round.start {
                *start = commit.tree.clone();
            }
        }
    }

    pub(super) fn notice(&mut self, incoming: Incoming) {
        self.progress.incoming = Some(incoming);
        self.progress.state = State::Working;
        self.progress.stage = self.stage().min(Stage::Verify);
        self.delivery.handed_off = None;
        self.delivery.draft.end_ci();
    }

    pub(super) fn take_in(&mut self, moved: Option<&(Commit, Origin)>) {
        let incoming = self.progress.incoming.take();
        self.progress.wants_fresh_base &= incoming == Some(Incoming::Branch);
        match moved {
            Some((commit, origin)) => self.move_head(commit, origin),
            None => self.round.stale = incoming.map(|incoming| (self.head().clone(), incoming)),
        }
    }

    fn move_head(&mut self, commit: &Commit, origin: &Origin) {
        if matches!(origin, Origin::Merged { from: Incoming::Base, .. } | Origin::Rebased { .. }) {
            self.note_no_response(commit);
        }
        let keeps_review = self.keeps_review(origin);
        self.evidence.review_carried_to = keeps_review.then(|| commit.sha.clone());
        self.evidence.review_predates_merge = keeps_review;
        // What the builder wrote about another tool's pull request was about other commits.
        if let (Origin::Adopted { .. } | Origin::Replayed { .. }, LaneData::Land(landing)) = (origin, &mut self.lane) {
            landing.title = None;
            landing.description = None;
        }
        self.follow_rewrite(origin);
        self.advance(commit, origin);
        self.progress.waited = None;

        let has_conflicts = !origin.conflicts().is_empty();
        if has_conflicts {
            self.builder.has_seen_conflicts = false;
            self.round.has_resolved = false;
        }
        let builder_is_next = self.stage() == self.claim.lane.builds_in() && self.round.work.is_none();
        if has_conflicts && !builder_is_next {
            self.restart(Restart::Round);
        } else if self.stage() == Stage::Verify {
            self.round.checks.clear();
            self.round.reds.clear();
            self.round.reviewed = keeps_review;
            self.round.returns = 0;
        }
    }

    /// A newer base or an empty commit is not the builder's response to a request.
    fn note_no_response(&mut self, commit: &Commit) {
        let before = &self.history.head;
        if self.conversation.threads.since.as_ref() == Some(&before.sha) {
            self.conversation.threads.since = Some(commit.sha.clone());
        }
        if let LaneData::Issue(IssueData { sent_back: Some(tree), .. }) = &mut self.lane
            && *tree == before.tree
        {
            *tree = commit.tree.clone();
        }
    }

    /// Whether the head's passing review also stands for the commit that comes from `origin`.
    fn keeps_review(&self, origin: &Origin) -> bool {
        let has_passed = self.round.reviewed && self.passing_review().is_some();
        let is_base_merge = matches!(origin, Origin::Merged { from: Incoming::Base, changes_diff: false, .. });
        has_passed && is_base_merge && origin.conflicts().is_empty()
    }

    /// Points the record at the commits that took the place of the old ones.
    fn follow_rewrite(&mut self, origin: &Origin) {
        match origin {
            Origin::Replayed { onto, .. } if self.delivery.published.is_some() => {
                self.delivery.published = Some(onto.clone());
                self.round.ci_seen = None;
            }
            Origin::Rebased { copies: Some(copies), .. } => {
                if let LaneData::Land(landing) = &mut self.lane
                    && landing.arrived == self.history.adopted
                {
                    landing.arrived = copies.pushed.clone();
                }
            }
            _ => {}
        }
    }
}
