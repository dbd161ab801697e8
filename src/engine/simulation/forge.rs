//! The forge. An issue, its pull request and their tasks in both lanes all have one number.

use std::collections::{BTreeMap, BTreeSet};

use super::world::{Trouble, World};
use crate::model::*;
use crate::rules::land;
use crate::rules::people::snapshot::Snapshot;
use crate::rules::tests::fixtures;

pub const HOLD: &str = "Do Not Merge";

/// A pull request, and what is true of it.
pub struct Proposal {
    pub record: PullRecord,
    pub terms: MergeRules,
    pub ci: BTreeMap<Sha, CiState>,
    /// The comments in threads that the owner has settled, or that the builder has answered in truth.
    pub dealt_with: Vec<CommentId>,
    pub deployment: Deployment,
    /// dispatch merged it, and neither a good deploy nor a person has vouched for that.
    pub unproven: bool,
    pub follow_up: Option<IssueNumber>,
    /// The owner has said `/dispatch release`.
    pub released: bool,
}

impl Proposal {
    /// The forge itself would merge on any approval, so only dispatch keeps an outdated one out.
    pub fn new(number: IssueNumber, required_approvals: usize) -> Self {
        let title = Default::default();
        let body = Default::default();
        let comments = Default::default();
        let reviews = Default::default();
        let threads = Default::default();
        Self {
            record: PullRecord {
                author: String::new(),
                pull: fixtures::pull(number.0),
                base: "main".into(),
                title,
                body,
                comments,
                reviews,
                threads,
            },
            terms: MergeRules {
                required_approvals,
                from_fork: false,
                labelled: Vec::new(),
                merge_commit: None,
                obstacle: None,
            },
            ci: BTreeMap::new(),
            dealt_with: Vec::new(),
            deployment: Deployment::Pending,
            unproven: false,
            follow_up: None,
            released: false,
        }
    }

    pub fn is_open(&self) -> bool {
        self.record.pull.state == PullState::Open
    }

    pub fn has(&self, label: &str) -> bool {
        has(&self.record.pull.labels, label)
    }

    /// Says whether that changed anything.
    pub fn set_label(&mut self, name: &str, on: bool, trusted: bool) -> bool {
        let changed = set(&mut self.record.pull.labels, name, on);
        if changed && on {
            self.terms.labelled.push((name.into(), fixtures::act(trusted, 15)));
        }
        changed
    }

    /// Whether the owner's last word is an approval of the head.
    pub fn is_approved(&self) -> bool {
        let last = self.record.reviews.iter().rfind(|review| review.comment.act.trusted);
        last.is_some_and(|it| it.stance == Stance::Approves && it.commit.as_ref() == Some(&self.record.pull.head))
    }

    pub fn labelled_by_a_trusted_hand(&self) -> bool {
        self.terms.labelled.iter().rfind(|(name, _)| name.ends_with(":needed")).is_some_and(|(_, act)| act.trusted)
    }
}

pub fn has(labels: &Names, name: &str) -> bool {
    labels.0.iter().any(|label| label == name)
}

/// Says whether that changed anything.
pub fn set(labels: &mut Names, name: &str, on: bool) -> bool {
    let had = labels.0.extract_if(.., |label| label == name).count() > 0;
    if on {
        labels.0.push(name.to_owned());
    }
    had != on
}

pub fn number_of(commit: &Sha) -> u64 {
    u64::from_str_radix(commit.as_str(), 16).unwrap()
}

pub fn is_question(comment: &Comment) -> bool {
    comment.marker().is_some_and(|key| key.starts_with("question"))
}

impl World {
    pub fn reach_forge(&self) -> Result<(), StepResult> {
        self.has(Trouble::Forge).map_or(Ok(()), |_| Err(Verdict::Pause.because("the forge does not answer")))
    }

    pub fn issue(&mut self, number: IssueNumber) -> &mut IssueRecord {
        self.issues.get_mut(&number).unwrap()
    }

    pub fn pull(&mut self, number: IssueNumber) -> &mut Proposal {
        self.pulls.get_mut(&number).unwrap()
    }

    pub fn open_pulls(&self) -> BTreeSet<IssueNumber> {
        self.pulls.iter().filter(|(_, proposal)| proposal.is_open()).map(|(number, _)| *number).collect()
    }

    /// Those that count against the review limit.
    pub fn agent_pulls(&self) -> BTreeSet<IssueNumber> {
        let counts = |number: &IssueNumber| !self.pulls[number].released || self.pulls[number].has(label::ORIGIN);
        self.open_pulls().into_iter().filter(counts).collect()
    }

    pub fn marked_issues(&self) -> impl Iterator<Item = &Issue> {
        let issues = self.issues.values().map(|record| &record.issue);
        issues.filter(|issue| issue.open && has(&issue.labels, &self.config.queue.label))
    }

    pub fn overview(&self) -> Result<Overview, StepResult> {
        self.reach_forge()?;
        let pulls = self.agent_pulls().iter().map(|number| self.pulls[number].record.pull.clone()).collect();
        Ok(Overview { issues: self.marked_issues().cloned().collect(), pulls, ..Overview::default() })
    }

    pub fn snapshot(&self, task: &Task) -> Result<Snapshot, StepResult> {
        self.reach_forge()?;
        let number = task.id().as_issue();
        let issue = Some(self.issues[&number].clone());
        if task.is_landing() {
            return Ok(Snapshot { issue, ..self.pull_snapshot(number, task.landing().follow_up)?.into() });
        }
        let pull = self.pulls.get(&number).map(|proposal| proposal.record.clone());
        Ok(Snapshot { issue, pull, ..Snapshot::default() })
    }

    pub fn pull_snapshot(
        &self,
        number: IssueNumber,
        follow_up: Option<IssueNumber>,
    ) -> Result<land::PullSnapshot, StepResult> {
        self.reach_forge()?;
        let Proposal { record, terms, .. } = &self.pulls[&number];
        let follow_up_closed = follow_up.is_some_and(|issue| !self.issues[&issue].issue.open);
        Ok(land::PullSnapshot { follow_up_closed, ..land::PullSnapshot::new(record.clone(), terms.clone()) })
    }

    pub fn new_comment(&mut self, trusted: bool, body: &str) -> Comment {
        self.comments += 1;
        let act = Action { at: self.now(), ..fixtures::act(trusted, 0) };
        Comment { id: CommentId(self.comments.to_string()), act, ..fixtures::comment(trusted, body) }
    }

    pub fn comments_on(&mut self, lane: LaneKind, number: IssueNumber) -> &mut Vec<Comment> {
        if lane == LaneKind::Land { &mut self.pull(number).record.comments } else { &mut self.issue(number).comments }
    }

    /// On the issue and on its pull request, oldest first.
    pub fn all_comments(&self, number: IssueNumber) -> Vec<&Comment> {
        let on_pull = self.pulls.get(&number).into_iter().flat_map(|proposal| &proposal.record.comments);
        let mut comments: Vec<_> = self.issues[&number].comments.iter().chain(on_pull).collect();
        comments.sort_by_key(|comment| comment.id.0.parse::<u64>().unwrap());
        comments
    }

    /// On the issue, or for the land lane on the pull request.
    pub fn comment(&mut self, lane: LaneKind, number: IssueNumber, trusted: bool, body: &str) {
        let comment = self.new_comment(trusted, body);
        self.comments_on(lane, number).push(comment);
    }

    pub fn merge(&mut self, number: IssueNumber) {
        let commit = fixtures::sha(self.machine.new_commit());
        let proposal = self.pull(number);
        proposal.record.pull.state = PullState::Merged;
        proposal.terms.merge_commit = Some(commit);
    }
}
