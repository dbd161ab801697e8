use chrono::TimeDelta;
use strum::Display;

use super::{
    Brief, Call, CheckRun, Claim, CommentId, Digest, Ending, Evidence, Finding, History, Incoming, IssueNumber,
    Landing, Lane, OpenThread, PullLink, Remark, Session, Sha, Stage, Step, ThreadAnswer, Time, Word, Work,
};

/// A longer gap between two looks is the machine asleep or cron stopped, not time spent waiting.
const LONGEST_COUNTED_GAP: TimeDelta = TimeDelta::minutes(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Working,
    Waiting,
    /// Returned to the queue by a red base. The journal stays, so that its premise is not bought twice.
    #[strum(to_string = "waiting")]
    Queued,
    Ready,
    Blocked,
    Done,
    Cancelled,
}

impl State {
    pub fn can_move(self) -> bool {
        matches!(self, State::Working | State::Waiting)
    }

    pub fn is_finished(self) -> bool {
        matches!(self, State::Done | State::Cancelled)
    }
}

#[derive(Debug, Clone)]
pub struct Task {
    pub lane: Lane,
    pub brief: Brief,
    pub approved: Time,
    pub claimed: Time,
    pub base: String,
    pub branch: String,
    pub repository: Option<String>,
    pub state: State,
    /// When the state or the stage last changed.
    pub since: Time,
    /// When the work last got any further. Breaking, pausing and waiting do not count.
    pub moved: Time,
    /// The last reason given: the question, while blocked.
    pub reason: String,
    pub stage: Stage,
    /// Counted from 1.
    pub attempt: u32,
    /// This attempt's fix rounds, counted from 0.
    pub round: u32,
    pub history: History,
    pub evidence: Evidence,
    pub turn: Turn,
    pub run: Run,
    pub spend: Spend,
    /// Every question asked and every request made, oldest first.
    pub talk: Vec<Talk>,
    /// The comments that can no longer start an attempt.
    pub heard: Vec<CommentId>,
    /// The review threads that this attempt has to answer.
    pub threads: Threads,
    /// Its earlier journal was lost, and the earlier evidence with it.
    pub adopted: bool,
    /// How many of the builder's commits a person has been given, by a handoff or in a question.
    pub shared_commits: usize,
    /// The commits that the audit has reported already.
    pub alarms: Vec<Sha>,
    /// Handed off to the second lane, so it does not wait for a person.
    pub with_second_lane: bool,
    pub landing: Landing,
    pub open_call: Option<Call>,
    pub session: Option<Session>,
    pub implemented: bool,
    pub verified: Option<Sha>,
    pub published: Option<Sha>,
    pub pull: Option<PullLink>,
    /// The commit that now stands before people, and since when.
    pub handed_off: Option<(Sha, Time)>,
    pub ever_handed_off: bool,
    pub incoming: Option<Incoming>,
    /// Its question was answered, and the answer may be "I have mended that on the base".
    pub wants_fresh_base: bool,
    /// The tree that a person sent back, if that began this attempt.
    pub sent_back: Option<Sha>,
    pub requested: Option<Ending>,
    pub shown: Option<Digest>,
    /// Broken stages in a row.
    pub breaks: u32,
    pub(super) waited: Option<(Time, TimeDelta)>,
}

#[derive(Debug, Clone)]
pub enum Talk {
    Question(String),
    Request(Remark),
}

/// One pass from the builder onward: what it was handed, and what is forgotten when the next begins.
#[derive(Debug, Clone, Default)]
pub struct Turn {
    /// Why the work came back, when it did.
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
    pub failures: Vec<CheckRun>,
    /// The tree that a fix round started from.
    pub start: Option<Sha>,
    /// The builder's answer to the test turn, until the host has judged that test.
    pub test_work: Option<Work>,
    pub work: Option<Work>,
    pub refused: Vec<String>,
    pub refused_tests: Vec<String>,
    /// The latest run of each check on the work.
    pub checks: Vec<CheckRun>,
    /// Every red run in the worktree. Each counts again if the head returns to its tree.
    pub(super) reds: Vec<CheckRun>,
    pub reviewed: bool,
    /// How often a moved commit was sent back to VERIFY.
    pub returns: u32,
    /// The head and the kind of a notice that turned out to be stale, so that it is not taken up again.
    pub stale: Option<(Sha, Incoming)>,
    /// How the forge's checks have looked for the head, and since when.
    pub ci_seen: Option<(Digest, Time)>,
    /// The pull request was taken out of draft ahead of the handoff, to start the CI that skips drafts.
    pub left_draft: bool,
    /// In the second lane: whether the base has been merged in.
    pub synced: bool,
    /// A person or a reviewer has asked the builder for something, though nothing is red.
    pub asked: bool,
    pub reruns: Vec<u64>,
}

#[derive(Debug, Clone, Default)]
pub struct Threads {
    pub open: Vec<OpenThread>,
    /// The head when they were taken up.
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
    /// The latest word of each step.
    pub words: Vec<(Step, Word)>,
    pub base_red: bool,
    /// Model calls started.
    pub calls: u32,
}

#[derive(Debug, Clone, Default)]
pub struct Spend {
    pub calls: u32,
    pub rounds: u32,
    pub usd: Option<f64>,
    pub attempt_usd: f64,
    pub agent_millis: u64,
}

impl Task {
    pub fn new(claim: &Claim, at: Time) -> Self {
        Self {
            lane: claim.lane,
            brief: claim.brief.clone(),
            approved: claim.approved,
            claimed: at,
            base: claim.base.clone(),
            branch: claim.branch.clone(),
            repository: claim.repository.clone(),
            state: State::Working,
            since: at,
            moved: at,
            reason: String::new(),
            stage: claim.lane.stages()[0],
            attempt: 1,
            round: 0,
            history: History::new(claim.commit.clone()),
            evidence: Evidence::default(),
            turn: Turn::default(),
            run: Run::default(),
            spend: Spend::default(),
            talk: Vec::new(),
            heard: claim.brief.comments.iter().map(|remark| remark.id.clone()).collect(),
            threads: Threads::default(),
            adopted: false,
            shared_commits: 0,
            alarms: Vec::new(),
            with_second_lane: false,
            landing: Landing::default(),
            open_call: None,
            session: None,
            implemented: false,
            verified: None,
            published: None,
            pull: None,
            handed_off: None,
            ever_handed_off: false,
            incoming: None,
            wants_fresh_base: false,
            sent_back: None,
            requested: None,
            shown: None,
            breaks: 0,
            waited: None,
        }
    }

    pub fn issue(&self) -> IssueNumber {
        self.brief.number
    }

    pub fn head(&self) -> &Sha {
        &self.history.head.sha
    }

    pub fn question(&self) -> Option<&str> {
        (self.state == State::Blocked).then_some(&self.reason)
    }

    pub fn pull_name(&self) -> String {
        let name =
            |link: &PullLink| link.url.clone().unwrap_or(format!("PR {} (branch `{}`)", link.number, self.branch));
        self.pull.as_ref().map_or(format!("branch `{}`", self.branch), name)
    }

    /// True from the `handoff` step on, while the stage around it may still be running.
    pub fn stands_before_people(&self) -> bool {
        self.handed_off.is_some() && !self.state.is_finished()
    }

    /// Not a draft, and not yet ready for review either.
    pub fn awaits_ci_out_of_draft(&self) -> bool {
        self.turn.left_draft && self.state.can_move() && self.handed_off.is_none()
    }

    pub fn came_back_unchanged(&self) -> bool {
        self.sent_back.as_ref() == Some(&self.history.head.tree)
    }

    /// Names this attempt's question among our comments.
    pub fn question_key(&self) -> String {
        format!("question-{}-{}", self.claimed.timestamp_millis(), self.attempt)
    }

    /// How long the current stage has been waiting, not counting sleep.
    pub fn waited(&self, now: Time) -> TimeDelta {
        self.waited
            .map_or(TimeDelta::zero(), |(last, sum)| sum + (now - last).clamp(TimeDelta::zero(), LONGEST_COUNTED_GAP))
    }
}
