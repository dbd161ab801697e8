use chrono::TimeDelta;
use strum::Display;

use super::{
    Call, CheckRun, CiRetries, Claim, CodeQuote, CommentId, Commit, Digest, Draft, Ending, Evidence, Finding, History,
    Incoming, IssueNumber, Landing, LaneKind, OpenThread, Place, PullLink, Reason, Remark, RepositoryStyle, Role,
    Session, Sha, Stage, Step, StepResult, TaskId, TemplateSection, ThreadAnswer, Time, Topic, Work,
};

/// A longer gap between two polls means that the machine slept or cron was stopped, so it does not count as waiting.
const LONGEST_COUNTED_GAP: TimeDelta = TimeDelta::minutes(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Working,
    Waiting,
    /// Back in the queue, because the checks fail on the base or a pull request is in its way. The journal is kept, so
    /// the premise is not paid for twice.
    #[strum(to_string = "waiting")]
    Queued,
    /// Its parts are issues of their own, and it waits for them.
    Split,
    Ready,
    Blocked,
    Done,
    Cancelled,
}

impl State {
    pub fn can_move(self) -> bool {
        matches!(self, State::Working | State::Waiting)
    }

    /// Whether it is dispatch's work, or a person's, to move it on. Otherwise it counts toward no limit.
    pub fn holds_a_place(self) -> bool {
        !matches!(self, State::Queued | State::Split)
    }

    pub fn is_finished(self) -> bool {
        matches!(self, State::Done | State::Cancelled)
    }
}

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
    pub split: Option<super::Split>,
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

#[derive(Debug, Clone)]
pub struct Progress {
    pub state: State,
    pub stage: Stage,
    /// When the state or the stage last changed.
    pub since: Time,
    /// When the task last made progress. Breaking, pausing and waiting do not count.
    pub moved: Time,
    /// The last reason given: the question, while blocked.
    pub reason: String,
    /// Counted from 1.
    pub attempt: u32,
    /// The earliest attempt whose answers from models still count. Resuming a task keeps them.
    pub answers_since: u32,
    /// This attempt's fix rounds, counted from 0.
    pub round: u32,
    /// Broken stages in a row.
    pub breaks: u32,
    pub incoming: Option<Incoming>,
    /// The work came back, or its question was answered, perhaps with "I have fixed that on the base".
    pub wants_fresh_base: bool,
    /// A person ran `cancel` or `done`.
    pub requested: Option<Ending>,
    /// It ended because a person took its pull request over.
    pub released: bool,
    /// What its latest question is about.
    pub(super) topic: Topic,
    pub(super) waited: Option<(Time, TimeDelta)>,
}

#[derive(Debug, Clone, Default)]
pub struct Conversation {
    /// Every question asked and every request made, oldest first.
    pub messages: Vec<Message>,
    /// The comments that can no longer start an attempt.
    pub handled: Vec<CommentId>,
    /// Those of them that started or resumed one.
    pub acted_on: Vec<CommentId>,
    /// The comments that the latest model call was given.
    pub given_comments: Vec<CommentId>,
    /// The issue's text as that call was given it.
    pub(super) given_text: Option<Digest>,
    /// The split that the task came back from, since a person asked for more.
    pub earlier_split: Option<super::Split>,
    /// The review threads that this attempt has to answer.
    pub threads: Threads,
}

impl Conversation {
    pub(super) fn note_handled(&mut self, requests: &[Remark]) {
        for request in requests {
            self.handled.push(request.id.clone());
            self.acted_on.push(request.id.clone());
        }
    }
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
pub struct Delivery {
    pub verified: Option<Sha>,
    pub published: Option<Sha>,
    pub pull: Option<PullLink>,
    /// What the pull request's commit leaves undone. Its merge then does not close the issue.
    pub remaining: Option<String>,
    /// The commit that is ready for review, and since when.
    pub handed_off: Option<(Sha, Time)>,
    pub ever_handed_off: bool,
    pub draft: Draft,
    /// How many of the builder's commits a person has been given, by a handoff or in a question.
    pub shared_commits: usize,
    /// The key of the view that the forge shows.
    pub shown: Option<Digest>,
    pub reviewed: Option<Reviewed>,
    /// The latest commit whose failed CI was held against the work.
    pub failed_ci: Option<Sha>,
    pub ci_retries: CiRetries,
}

/// The commit that a person last asked to have changed or, until then, the first one that they were given.
#[derive(Debug, Clone)]
pub struct Reviewed {
    pub commit: Commit,
    /// Its merge base.
    pub base: Sha,
    /// Its tree, with what has come in since that is no response: a newer base, a person's push, a check's output.
    pub untouched: Sha,
    pub requests: Vec<Remark>,
    /// The first commit that was handed off after the requests.
    pub answered: Option<Commit>,
}

impl Reviewed {
    pub(super) fn at_head(history: &History) -> Self {
        let commit = history.head.clone();
        let base = history.base.clone();
        Self { untouched: commit.tree.clone(), commit, base, requests: Vec::new(), answered: None }
    }

    /// The head moves, and not because the builder responded.
    pub(super) fn carry_over(&mut self, from: &Commit, to: &Commit) {
        if self.untouched != from.tree {
            return;
        }
        self.untouched = to.tree.clone();
        if let Some(answered) = self.answered.as_mut().filter(|answered| answered.tree == from.tree) {
            *answered = to.clone();
        }
    }
}

#[derive(Debug, Clone)]
pub enum Message {
    Question(Reason),
    Request(Remark),
}

/// One round of work, from the builder onward. The next round starts with a new one.
#[derive(Debug, Clone, Default)]
pub struct Round {
    /// Why the work came back, when it did.
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
    pub failures: Vec<CheckRun>,
    /// The tree that a fix round started from.
    pub start: Option<Sha>,
    /// The builder's answer to the test turn, until dispatch has judged that test.
    pub test_work: Option<Work>,
    pub work: Option<Work>,
    /// The builder has answered a call that was only to resolve the conflicts.
    pub has_resolved: bool,
    pub refused: Vec<String>,
    pub refused_tests: Vec<String>,
    /// The latest run of each check on the work.
    pub checks: Vec<CheckRun>,
    /// Every failed run in the worktree. Each counts again if the head returns to its tree.
    pub(super) reds: Vec<CheckRun>,
    pub reviewed: bool,
    /// How often a moved commit was sent back to VERIFY.
    pub returns: u32,
    /// The head and the kind of incoming commits that turned out to be there already, so they are not fetched again.
    pub stale: Option<(Sha, Incoming)>,
    /// How the forge's checks have looked for the head, and since when.
    pub ci_seen: Option<(Digest, Time)>,
    /// In the land lane: whether the base has been merged in.
    pub synced: bool,
    /// A person or a reviewer has asked the builder for something, although no check fails.
    pub asked: bool,
    /// The builder has answered failed CI with a new title or description.
    pub is_reworded: bool,
}

impl Round {
    pub fn follows_failed_ci(&self) -> bool {
        self.failures.iter().any(|run| run.check.place == Place::Forge)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Threads {
    pub open: Vec<OpenThread>,
    /// The head when the attempt started on them.
    pub since: Option<Sha>,
    /// Oldest first.
    pub answers: Vec<ThreadAnswer>,
    /// The ids that were answered by a call which also changed files.
    pub committed: Vec<String>,
}

/// One run of one stage.
#[derive(Debug, Clone, Default)]
pub struct Run {
    /// Started and not ended: either it runs now, or it was killed.
    pub open: bool,
    pub step: Option<Step>,
    /// The latest result of each step.
    pub results: Vec<(Step, StepResult)>,
    pub base_red: bool,
    pub overlap: Option<super::Overlap>,
    pub quotes: Vec<CodeQuote>,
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
        let progress = Progress {
            state: State::Working,
            stage: claim.lane.stages()[0],
            since: at,
            moved: at,
            reason: String::new(),
            attempt: 1,
            answers_since: 1,
            round: 0,
            breaks: 0,
            incoming: None,
            wants_fresh_base: false,
            requested: None,
            released: false,
            topic: Topic::Other,
            waited: None,
        };
        let handled = claim.brief.comments.iter().map(|remark| remark.id.clone()).collect();
        let lane = match claim.lane {
            LaneKind::Issue => LaneData::Issue(IssueData::default()),
            LaneKind::Land => LaneData::Land(Box::default()),
        };

        Self {
            claim: claim.clone(),
            claimed: at,
            style: None,
            progress,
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
