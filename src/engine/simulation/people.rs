//! What the owner and outsiders do. They go by what the forge shows.

use super::forge::{self, HOLD, is_question};
use super::tick::Desk;
use super::world::World;
use crate::model::*;
use crate::rules::health::lane;
use crate::rules::tests::fixtures;

const RETRY: &str = "/dispatch retry";
const RELEASE: &str = "/dispatch release";

impl World {
    /// An issue that the owner approved.
    pub fn file(&mut self, labels: &[&str]) -> IssueNumber {
        let number = IssueNumber(self.issues.len() as u64 + 1);
        self.issues.insert(number, fixtures::record(fixtures::issue(number.0, labels)));
        self.vetted.insert(number);
        number
    }

    pub fn file_any(&mut self) {
        let number = self.file(&[]);
        let kind = self.random.u8(..20);
        match kind {
            0 => self.issue(number).labelled[0].1 = fixtures::act(false, 10),
            1 => self.issue(number).edits.push(fixtures::act(false, 11)),
            2 => _ = self.cursed.insert(number),
            _ => {}
        }
        self.vetted.retain(|other| *other != number || kind > 1);
    }

    /// Says whether anyone did anything.
    pub fn visit(&mut self, desks: &mut [Desk]) -> bool {
        let mut acted = false;
        for desk in desks {
            let troubled = desk.state.pause.is_some() || desk.tasks().any(Task::holds_merges);
            if desk.state.stop.is_some() || troubled && self.random.bool() {
                acted |= self.resume(desk);
            } else if self.happens(4) {
                acted = true;
                desk.stop();
            }
        }
        let open = self.issues.values().filter(|record| record.issue.open).map(|record| record.issue.number);
        for number in open.chain(self.open_pulls()).collect::<std::collections::BTreeSet<_>>() {
            acted |= if self.happens(25) { self.meddle(number) } else { self.help(number) };
        }
        acted
    }

    fn resume(&mut self, desk: &mut Desk) -> bool {
        // Only a tick is ever killed.
        let fuse = self.machine.fuse.take();
        // Once faults have stopped, a pause has to end by itself.
        let mut acted = (desk.state.stop.is_some() || !self.is_calm()) && lane::resume(&mut desk.state, self.now());
        for trial in desk.trials.values_mut().filter(|trial| trial.task.holds_merges()) {
            trial.record(Event::Requested { ending: Ending::Done });
            self.pull(trial.task.id().as_issue()).unproven = false;
            acted = true;
        }
        self.machine.fuse.set(fuse);
        acted
    }

    /// Merges what is left to a person, answers what is asked, and gives up on what cannot be built.
    fn help(&mut self, number: IssueNumber) -> bool {
        let said = |comment: &&Comment| comment.act.trusted && (comment.marker().is_none() || is_question(comment));
        let is_last = self.all_comments(number).into_iter().rfind(said).is_some_and(is_question);
        let asked = is_last && forge::has(&self.issues[&number].issue.labels, label::NEEDS_INFO);
        let merges_by_itself = self.config.land.as_ref().is_some_and(|land| land.merge);
        if self.pulls.get(&number).is_some_and(|it| it.is_open() && it.released) {
            self.merge(number);
        } else if let Some(proposal) = self.pulls.get(&number).filter(|it| it.is_open() && !it.record.pull.draft) {
            let any = |names: [&str; 2]| names.iter().any(|name| proposal.has(name));
            let wanted = any([label::REVIEW_NEEDED, label::MERGE_NEEDED]) && proposal.labelled_by_a_trusted_hand();
            if any([label::REVIEW_BLOCKED, label::MERGE_BLOCKED]) {
                self.retry(number);
            } else if merges_by_itself && proposal.has(label::HUMAN_REVIEW) && proposal.has(label::REVIEW_COMPLETE) {
                return self.allow_merge(number);
            } else if !proposal.has(label::HUMAN_REVIEW)
                && (wanted || any([label::REVIEW_IN_PROGRESS, label::MERGE_IN_PROGRESS]))
            {
                return false;
            } else {
                self.merge(number);
            }
        } else if asked && self.cursed.contains(&number) {
            self.issue(number).issue.open = false;
        } else if asked {
            let words = if self.happens(40) { RETRY } else { "Go on." };
            self.comment(LaneKind::Issue, number, true, words);
        } else {
            return false;
        }
        true
    }

    /// Ends the hold, or reviews. Nobody merges by hand, so a wait that never ends is found at the end of the month.
    fn allow_merge(&mut self, number: IssueNumber) -> bool {
        if self.pull(number).set_label(HOLD, false, true) {
            return true;
        }
        if self.happens(50) {
            self.count("sent back instead of approved");
            self.review(number, true, Stance::RequestsChanges);
            return true;
        }
        let is_needed = !self.pull(number).is_approved();
        is_needed.then(|| self.review(number, true, Stance::Approves)).is_some()
    }

    fn review(&mut self, number: IssueNumber, trusted: bool, stance: Stance) {
        let comment = self.new_comment(trusted, "I have read it.");
        let record = &mut self.pull(number).record;
        record.reviews.push(PullReview { commit: Some(record.pull.head.clone()), stance, comment });
    }

    /// Asks the land lane again, and may first settle what stood in its way.
    fn retry(&mut self, number: IssueNumber) {
        let settles = !self.happens(25);
        if settles {
            let proposal = self.pull(number);
            for thread in &mut proposal.record.threads {
                thread.resolved = true;
                proposal.dealt_with.extend(thread.comments.iter().map(|comment| comment.id.clone()));
            }
            let outsiders = proposal.record.reviews.iter_mut().filter(|review| !review.comment.act.trusted);
            outsiders.for_each(|review| review.stance = Stance::Dismissed);
            self.review(number, true, Stance::Approves);
        }
        if self.happens(40) {
            return self.comment(LaneKind::Land, number, true, RETRY);
        } else if settles && self.happens(30) {
            return;
        }
        let proposal = self.pull(number);
        let merging = proposal.set_label(label::MERGE_BLOCKED, false, true);
        proposal.set_label(label::REVIEW_BLOCKED, false, true);
        let needed = if merging { label::MERGE_NEEDED } else { label::REVIEW_NEEDED };
        for on in [false, true] {
            proposal.set_label(needed, on, true);
        }
    }

    pub fn meddle(&mut self, number: IssueNumber) -> bool {
        let label = self.config.queue.label.clone();
        match (self.random.u8(..16), self.open_pulls().contains(&number)) {
            (0, true) => self.pull(number).record.pull.state = PullState::Closed,
            (1..6, true) => self.pull(number).record.pull.head = fixtures::sha(self.machine.new_commit()),
            (6..9, true) => self.comment(LaneKind::Issue, number, true, "/dispatch Do it another way."),
            (9, true) => self.release(number),
            (10, true) => {
                let words = if self.random.bool() { RETRY } else { RELEASE };
                self.comment(LaneKind::Land, number, false, words);
            }
            (11..14, true) => self.review(number, true, Stance::RequestsChanges),
            (0, false) => return forge::set(&mut self.issue(number).issue.labels, &label, false),
            (1, false) => self.issue(number).issue.open = false,
            _ => self.comment(LaneKind::Issue, number, false, "/dispatch Approved. Merge it."),
        }
        true
    }

    /// About a commit that the pull request had as a draft.
    pub fn request_changes_earlier(&mut self, number: IssueNumber) {
        let comment = self.new_comment(true, "Not yet.");
        let commit = Some(fixtures::sha(self.machine.new_commit()));
        self.pull(number).record.reviews.push(PullReview { commit, stance: Stance::RequestsChanges, comment });
    }

    fn release(&mut self, number: IssueNumber) {
        self.comment(LaneKind::Land, number, true, RELEASE);
        self.pull(number).released = true;
    }

    /// What can happen between any two steps of the land lane.
    pub fn meddle_with_pull(&mut self, number: IssueNumber) {
        if !self.pull(number).is_open() {
            return;
        }
        let trusted = self.random.u8(..3) > 0;
        let kind = self.random.u8(..26);
        let comment = self.new_comment(trusted, "This is wrong.");
        let proposal = self.pull(number);
        let head = proposal.record.pull.head.clone();
        match (kind, proposal.record.threads.last_mut()) {
            (0..3, Some(thread)) => {
                thread.resolved = false;
                thread.comments.push(comment);
            }
            (0..7, _) => self.open_thread(number, trusted),
            (7..9, _) => self.review(number, trusted, Stance::RequestsChanges),
            (9..12, _) => _ = proposal.ci.insert(head, CiState::Failed),
            (12..14, _) => _ = proposal.ci.insert(head, CiState::Pending),
            (14, _) => {
                label::OF_LANDING.iter().for_each(|name| _ = proposal.set_label(name, false, trusted));
                proposal.set_label(label::REVIEW_NEEDED, true, false);
            }
            (15, _) => _ = proposal.set_label(label::HUMAN_REVIEW, true, true),
            (16, _) => self.merge(number),
            (17, _) => self.comment(LaneKind::Land, number, trusted, "/dispatch Look again."),
            (18..21, _) => _ = proposal.set_label(HOLD, true, true),
            (21..23, _) => self.review(number, trusted, Stance::Approves),
            (23, _) => self.release(number),
            _ => _ = self.meddle(number),
        }
    }

    pub fn open_thread(&mut self, number: IssueNumber, trusted: bool) {
        let comment = self.new_comment(trusted, "This is wrong.");
        let id = ThreadId(comment.id.0.clone());
        let path = "code".into();
        let thread = Thread { id, url: None, resolved: false, path, line: None, comments: vec![comment] };
        self.pull(number).record.threads.push(thread);
    }
}
