use chrono::TimeDelta;

use super::{
    Call, Claim, Conversation, Delivery, Digest, Draft, Evidence, History, IssueNumber, Landing, LaneKind, Message,
    Progress, PullLink, RepositoryStyle, Role, Round, Run, Session, Sha, Split, Stage, State, TaskId, TemplateSection,
    Time,
};

/// A longer gap between two polls means that the machine slept or cron was stopped, so it does not count as waiting.
const LONGEST_COUNTED_GAP: TimeDelta = TimeDelta::minutes(20);

/// A task's state, folded from its journal. It is never stored, so its shape can change freely.
#[derive(Debug, Clone)]
pub struct Task {
    pub claim: Claim,
    pub claimed: Time,
    /// None until the first stage has read it.
    pub style: Option<RepositoryStyle>,
    pub progress: Progress,
    pub conversation: Conversation,
    pub builder: Builder,
    pub delivery: Delivery,
    pub history: History,
    pub evidence: Evidence,
    pub round: Round,
    pub run: Run,
    pub spend: Spend,
    pub lane: LaneData,
    pub split: Option<Split>,
}

/// What only one lane knows about its tasks.
#[derive(Debug, Clone)]
pub enum LaneData {
    Issue(IssueData),
    Land(Box<Landing>),
}

#[derive(Debug, Clone, Default)]
pub struct IssueData {
    /// Handed off to the land lane, so it does not wait for a person.
    pub with_land_lane: bool,
    /// A person took it out of the land lane, so every later handoff goes to a person.
    pub withheld: bool,
    /// The tree that a person sent back, if that began this attempt.
    pub sent_back: Option<Sha>,
}

#[derive(Debug, Clone, Default)]
pub struct Builder {
    /// A model call, of any role, that has started and not ended.
    pub open_call: Option<Call>,
    pub session: Option<Session>,
    pub implemented: bool,
    /// It has work to do once the conflicts are resolved.
    pub has_deferred_work: bool,
    /// Its open call is only to resolve them.
    pub(super) is_resolving: bool,
    /// It has answered a call since they arose.
    pub(super) has_seen_conflicts: bool,
    /// What the issue asks and the work does not do.
    pub remaining: Option<String>,
    /// Its latest suggestions for the pull request.
    pub title: Option<String>,
    pub sections: Vec<TemplateSection>,
    /// CI asked for a title, so the builder's is no longer restyled.
    pub has_exact_title: bool,
    /// The headings of the sections that CI asked for.
    pub headings_for_ci: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Spend {
    pub calls: u32,
    pub rounds: u32,
    pub usd: Option<f64>,
    pub attempt_usd: f64,
    pub agent_millis: u64,
    pub agents: super::AgentHistory,
}

impl Task {
    pub fn new(claim: &Claim, at: Time) -> Self {
        let handled = claim.brief.comments.iter().map(|remark| remark.id.clone()).collect();
        let lane = match claim.lane {
            LaneKind::Issue => LaneData::Issue(IssueData::default()),
            LaneKind::Land => LaneData::Land(Box::default()),
        };

        Self {
            claim: claim.clone(),
            claimed: at,
            style: None,
            progress: Progress::new(claim.lane.stages()[0], at),
            conversation: Conversation { handled, ..Conversation::default() },
            builder: Builder::default(),
            delivery: Delivery::default(),
            history: History::new(claim.commit.clone()),
            evidence: Evidence::default(),
            round: Round::default(),
            run: Run::default(),
            spend: Spend::default(),
            lane,
            split: None,
        }
    }

    /// The issue that the work is for. A pull request from another tool may name none.
    pub fn issue(&self) -> Option<IssueNumber> {
        self.issues().first().copied()
    }

    pub fn issues(&self) -> Vec<IssueNumber> {
        match &self.lane {
            LaneData::Issue(_) => vec![self.id().as_issue()],
            LaneData::Land(landing) => landing.closes.clone(),
        }
    }

    /// Whether it has ended with nothing left to do for its issues.
    pub fn resolves_issues(&self) -> bool {
        self.state() == State::Done && self.delivery.remaining.is_none()
    }

    pub fn state(&self) -> State {
        self.progress.state
    }

    pub fn stage(&self) -> Stage {
        self.progress.stage
    }

    /// Whether its pull request is still a draft. The land lane takes only those that are not.
    pub fn keeps_draft(&self) -> bool {
        !self.is_landing() && !self.is_handed_off() && matches!(self.delivery.draft, Draft::Yes | Draft::Left)
    }

    pub fn is_with_land_lane(&self) -> bool {
        matches!(self.lane, LaneData::Issue(IssueData { with_land_lane: true, .. }))
    }

    pub fn id(&self) -> TaskId {
        self.claim.brief.number
    }

    pub fn head(&self) -> &Sha {
        &self.history.head.sha
    }

    pub fn flags(&self) -> impl Iterator<Item = &super::Flag> {
        self.evidence.scope.iter().flat_map(|scope| &scope.flags)
    }

    /// Whether the builder is wanted for more than its conflicts.
    pub fn has_conflicts_and_other_work(&self) -> bool {
        let round = &self.round;
        let threads = &self.conversation.threads;
        let is_unfinished = self.builder.has_deferred_work || !self.builder.implemented;
        let is_asked = round.asked || threads.open.len() > threads.answers.len();
        // Once it has tried them, the round is about the conflicts themselves.
        let came_back = round.reason.is_some() && !self.builder.has_seen_conflicts;
        let has_faults = !round.findings.is_empty() || !round.failures.is_empty();
        !self.history.conflicts.is_empty() && (is_unfinished || is_asked || came_back || has_faults)
    }

    pub fn question(&self) -> Option<&str> {
        (self.state() == State::Blocked).then_some(&self.progress.reason)
    }

    /// Whether its question goes to the pull request, where a person last spoke to it.
    pub fn asks_on_pull(&self) -> bool {
        let mut requests = self.conversation.messages.iter().rev().filter_map(|message| match message {
            Message::Request(request) => Some(request),
            Message::Question(_) => None,
        });
        self.delivery.pull.is_some() && requests.next().is_some_and(|request| request.on_pull)
    }

    /// Whether a read-only call was about the head. The latest review must also be of today's issue.
    pub fn is_about_head(&self, call: &Call) -> bool {
        let is_of_head = call.input == *self.head();
        if call.role != Role::Review {
            return is_of_head;
        }
        let is_carried = self.evidence.review_carried_to.as_ref() == Some(self.head());
        (is_of_head || is_carried) && !self.was_edited_since_review()
    }

    /// Only until the handoff: from then on the pull request says so, and a person decides.
    pub fn was_edited_since_review(&self) -> bool {
        let is_other_text = |text: &Digest| *text != self.claim.brief.text_digest();
        !self.is_landing()
            && self.delivery.handed_off.is_none()
            && self.evidence.reviewed_text.as_ref().is_some_and(is_other_text)
    }

    pub fn pull_name(&self) -> String {
        let name = |link: &PullLink| {
            link.url.clone().unwrap_or(format!("PR {} (branch `{}`)", link.number, self.claim.branch))
        };
        self.delivery.pull.as_ref().map_or(format!("branch `{}`", self.claim.branch), name)
    }

    /// For the land lane's task: "PR 7 for #3", or "PR 7" if it names no issue.
    pub fn pull_and_issue(&self) -> String {
        format!("PR {}{}", self.id(), self.issue().map(|issue| format!(" for #{issue}")).unwrap_or_default())
    }

    /// True from the `handoff` step on, while the stage around it may still be running.
    pub fn is_handed_off(&self) -> bool {
        self.delivery.handed_off.is_some() && !self.state().is_finished()
    }

    /// Not a draft, and not yet ready for review either.
    pub fn awaits_ci_out_of_draft(&self) -> bool {
        self.delivery.draft == Draft::LeftForCi && self.state().can_move() && self.delivery.handed_off.is_none()
    }

    pub fn came_back_unchanged(&self) -> bool {
        matches!(&self.lane, LaneData::Issue(IssueData { sent_back: Some(tree), .. }) if *tree == self.history.head.tree)
    }

    /// What the key of every question starts with.
    pub const QUESTION: &str = "question";

    /// Names this attempt's question among our comments.
    pub fn question_key(&self) -> String {
        format!("{}-{}-{}", Self::QUESTION, self.claimed.timestamp_millis(), self.progress.attempt)
    }

    /// How long the current stage has been waiting, not counting sleep.
    pub fn waited(&self, now: Time) -> TimeDelta {
        self.progress
            .waited
            .map_or(TimeDelta::zero(), |(last, sum)| sum + (now - last).clamp(TimeDelta::zero(), LONGEST_COUNTED_GAP))
    }

    /// Whether this stage is run again after a wait.
    pub fn has_waited(&self) -> bool {
        self.progress.waited.is_some()
    }
}
