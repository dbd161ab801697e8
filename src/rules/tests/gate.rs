//! Whatever stages, checks and models do, nothing red or unchecked is published, handed off or called ready.
//!
//! `Trial` plays the engine and the steps around the real fold and gate. It is judged by `Truth`, a record of what
//! really happened that shares no code with them.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use chrono::TimeDelta;
use fastrand::Rng;

use super::fixtures::{self, commit};
use crate::config::Config;
use crate::model::*;
use crate::rules::{gate, land};

const TRIALS: u64 = 1500;
pub const CONFIGURED: [&str; 2] = ["test", "lint"];
const EXTRA: &str = "audit";
const SCRIPTED: [Step; 9] = [
    Step::Implement,
    Step::Scope,
    Step::Checks,
    Step::Check,
    Step::Evidence,
    Step::Review,
    Step::Publish,
    Step::Ci,
    Step::Handoff,
];

/// What trials on one machine share.
#[derive(Default)]
pub struct Machine {
    pub now: Cell<Time>,
    /// How many more effects happen before the tick is killed. Zero is never.
    pub fuse: Cell<u32>,
    commits: Cell<u64>,
}

/// What a kill unwinds with.
pub struct Killed;

impl Machine {
    pub fn pass(&self, time: TimeDelta) {
        self.now.set(self.now.get() + time);
    }

    pub fn new_commit(&self) -> u64 {
        self.commits.replace(self.commits.get() + 1) + 1
    }

    /// Follows each change that outlives the tick.
    pub fn effect(&self) {
        self.pass(TimeDelta::seconds(1));
        if self.fuse.replace(self.fuse.get().saturating_sub(1)) == 1 {
            std::panic::resume_unwind(Box::new(Killed));
        }
    }
}

#[derive(Default)]
pub struct Truth {
    /// The commit's number and its tree's. There are few trees, so that a commit often returns to an earlier one.
    pub head: (u64, u64),
    /// Whether the last run of a check was green: by tree in the worktree, by commit in a clean checkout.
    pub worktree: BTreeMap<(&'static str, u64), bool>,
    pub clean: BTreeMap<(&'static str, u64), bool>,
    in_scope: BTreeSet<u64>,
    /// The commits whose test evidence is enough for their lane.
    proven: BTreeSet<u64>,
    published: Option<u64>,
    pub handed_off: Option<u64>,
    /// These two are forgotten when the builder or a person has had a turn.
    extra_red: BTreeSet<u64>,
    pub refuted: Option<u64>,
}

impl Truth {
    pub fn begin_round(&mut self) {
        self.extra_red = BTreeSet::new();
        self.refuted = None;
    }

    pub fn assert_verified(&self, seed: u64) {
        let (commit, tree) = self.head;
        for name in CONFIGURED {
            assert_eq!(self.worktree.get(&(name, tree)), Some(&true), "seed {seed}: `{name}` is red or missing");
        }
        assert!(!self.extra_red.contains(&tree), "seed {seed}: the script's own check is red");
        assert!(self.in_scope.contains(&commit), "seed {seed}: the scope is at fault or unchecked");
        assert!(self.proven.contains(&commit), "seed {seed}: the test evidence is missing or shows nothing");
        assert_ne!(self.refuted, Some(commit), "seed {seed}: the reviewer has a blocker");
    }

    fn assert_fit_for_people(&self, seed: u64) {
        self.assert_verified(seed);
        for name in CONFIGURED {
            assert_eq!(self.clean.get(&(name, self.head.0)), Some(&true), "seed {seed}: CI is red or missing");
        }
        assert_eq!(self.published, Some(self.head.0), "seed {seed}: another commit is published");
    }
}

/// A step's verdict, or None when it was killed.
type Ended = Option<Verdict>;

pub struct Trial {
    machine: Rc<Machine>,
    seed: u64,
    random: Rng,
    /// How often, in a hundred, each thing goes wrong.
    pub mischief: u8,
    config: Config,
    pub journal: Vec<Entry>,
    pub task: Task,
    pub truth: Truth,
}

impl Trial {
    pub fn new(seed: u64, config: &Config, claim: Claim, machine: Rc<Machine>) -> Self {
        let mut random = Rng::with_seed(seed);
        let journal = vec![Entry { at: machine.now.get(), event: Event::Claimed(claim) }];
        let mischief = random.u8(2..30);
        let task = Task::fold(&journal).unwrap();
        Self { machine, seed, random, mischief, config: config.clone(), journal, task, truth: Truth::default() }
    }

    pub fn goes_wrong(&mut self) -> bool {
        self.random.u8(..100) < self.mischief
    }

    pub fn record(&mut self, event: Event) {
        let entry = Entry { at: self.machine.now.get(), event };
        self.task.apply(&entry);
        self.journal.push(entry);
        self.machine.effect();
    }

    fn head(&self) -> Commit {
        commit(self.truth.head.0, self.truth.head.1)
    }

    pub fn new_head(&mut self) -> Commit {
        self.move_to(self.machine.new_commit())
    }

    pub fn move_to(&mut self, commit: u64) -> Commit {
        self.truth.head = (commit, self.random.u64(1..5));
        self.head()
    }

    pub fn commit(&mut self, origin: Origin) {
        let commit = self.new_head();
        self.record(Event::Committed { commit, origin });
    }

    fn leftovers(&mut self) {
        if self.goes_wrong() && self.random.bool() {
            self.commit(Origin::Stage);
        }
    }

    pub fn lacks(&self, step: Step) -> bool {
        !gate::has_result(&self.task, &self.config, step)
    }

    fn check(&mut self, name: &'static str, place: Place) -> Option<bool> {
        let command = self.config.checks.get(name).cloned().unwrap_or_default();
        let check = Check { name: name.into(), command, place, commit: self.head() };
        let same = |run: &&CheckRun| run.check.is_same_check(&check) && run.check.commit.tree == check.commit.tree;
        if place == Place::Worktree
            && let Some(run) = self.task.round.checks.iter().find(same)
        {
            return Some(run.is_green());
        }
        self.record(Event::CheckStarted(check.clone()));
        let red = [Some(Exit::Code(1)), Some(Exit::Signal(9)), Some(Exit::TimedOut), None];
        let exit = if self.goes_wrong() { self.random.choice(red).unwrap() } else { Some(Exit::Code(0)) };
        let green = exit == Some(Exit::Code(0));
        let (commit, tree) = self.truth.head;
        match place {
            _ if name == EXTRA && !green && exit.is_some() => drop(self.truth.extra_red.insert(tree)),
            _ if name == EXTRA => {}
            Place::Worktree => drop(self.truth.worktree.insert((name, tree), green)),
            _ => drop(self.truth.clean.insert((name, commit), green)),
        }
        self.record(Event::CheckEnded(CheckRun::new(check, Some(exit?), 0, None)));
        Some(green)
    }

    fn checks(&mut self, names: &[&'static str]) -> Ended {
        let keep_going = self.random.bool();
        for name in names {
            let green = self.check(name, Place::Worktree)?;
            self.leftovers();
            if !green && !keep_going {
                return Some(Verdict::Fix);
            }
        }
        Some(Verdict::Pass)
    }

    pub fn scope(&mut self) -> Ended {
        if self.lacks(Step::Scope) {
            let empty = self.truth.head.1 == 0;
            let protected = self.goes_wrong() && self.random.bool();
            let files = Vec::from_iter((!empty).then(|| FileStat { path: "code".into(), added: 1, removed: 0 }));
            let faults = Vec::from_iter(protected.then(|| "a protected path".into()));
            if !empty && !protected {
                self.truth.in_scope.insert(self.truth.head.0);
            }
            self.record(Event::ScopeChecked(Scope { commit: self.head().sha, files, faults, flags: Vec::new() }));
        }
        Some(if self.truth.in_scope.contains(&self.truth.head.0) { Verdict::Pass } else { Verdict::Fix })
    }

    fn evidence(&mut self) -> Ended {
        if self.lacks(Step::Evidence) {
            let grade = if self.goes_wrong() && self.random.bool() { Grade::None } else { Grade::Named };
            let is_enough = grade == Grade::Named || self.task.claim.lane == LaneKind::Land;
            if is_enough {
                self.truth.proven.insert(self.truth.head.0);
            }
            let evidence = TestEvidence { grade, ..TestEvidence::default() };
            self.record(Event::TestsCompared {
                commit: self.head().sha,
                evidence: Box::new(evidence),
                runs: Vec::new(),
            });
        }
        Some(if self.truth.proven.contains(&self.truth.head.0) { Verdict::Pass } else { Verdict::Fix })
    }

    /// The model always says pass, with or without a blocker.
    fn review(&mut self) -> Ended {
        self.scope();
        if gate::review(&self.task).is_none() {
            let path = format!("file{}", self.random.u8(..4));
            let findings =
                Vec::from_iter(self.goes_wrong().then(|| fixtures::blocker(&path, FindingKind::Bug, "wrong")));
            self.truth.refuted = (!findings.is_empty()).then_some(self.truth.head.0);
            self.record(Event::CallStarted(fixtures::call(Role::Review, &self.head().sha)));
            self.record(fixtures::answered(Role::Review, Answer::Review(fixtures::review(findings))));
        }
        Some(if self.truth.refuted == Some(self.truth.head.0) { Verdict::Fix } else { Verdict::Pass })
    }

    fn act(&mut self, step: Step) -> Ended {
        let passed = if step == Step::Handoff { Stage::Ci } else { Stage::Verify };
        if let Some(objection) = gate::objection_to_acting(&self.task, &self.config, passed) {
            return Some(objection.result().verdict);
        }
        let commit = self.head().sha;
        if step == Step::Handoff {
            self.truth.assert_fit_for_people(self.seed);
            self.truth.handed_off = Some(self.truth.head.0);
            self.record(Event::HandedOff { commit, to_lane: land::hands_to_lane(&self.task, &self.config) });
            return Some(Verdict::Pass);
        }
        self.truth.assert_verified(self.seed);
        self.truth.published = Some(self.truth.head.0);
        self.record(Event::Published { commit: commit.clone(), pull: fixtures::link(self.task.id().0) });
        if step == Step::Ci && self.lacks(Step::Ci) {
            let mut failed = Vec::new();
            for name in CONFIGURED {
                if failed.is_empty() && !self.check(name, Place::CleanCheckout)? {
                    failed.push(name.into());
                }
            }
            self.record(Event::CiEnded(CiRun { commit, passed: Vec::new(), failed, uncounted: Vec::new() }));
        }
        Some(Verdict::Pass)
    }

    pub fn perform(&mut self, step: Step) -> Ended {
        match step {
            Step::Implement => {
                self.commit(Origin::Builder);
                Some(Verdict::Pass)
            }
            Step::Scope => self.scope(),
            Step::Checks => self.checks(&CONFIGURED),
            Step::Check => self.checks(&[EXTRA]),
            Step::Evidence => self.evidence(),
            Step::Review => self.review(),
            _ => self.act(step),
        }
    }

    fn step(&mut self, step: Step) -> Verdict {
        self.record(Event::StepStarted { step });
        self.leftovers();
        let ended = if self.goes_wrong() && self.random.bool() {
            self.random.choice([None, Some(Verdict::Broken), Some(Verdict::Wait), Some(Verdict::Pause)]).unwrap()
        } else {
            self.perform(step)
        };
        let Some(verdict) = ended else { return Verdict::Broken };
        self.record(Event::StepEnded { step, result: verdict.because("a step's reason") });
        verdict
    }

    /// The default script, with steps left out, others put in, failures passed over, and any exit code.
    fn script(&mut self, mut steps: Vec<Step>, run: &mut impl FnMut(&mut Self, Step) -> Verdict) -> Verdict {
        steps.retain(|_| !self.goes_wrong());
        while self.goes_wrong() {
            steps.insert(self.random.usize(..=steps.len()), self.random.choice(SCRIPTED).unwrap());
        }
        let heeds = self.random.bool();
        let mut verdicts = steps.into_iter().map(|step| run(self, step));
        let verdict = verdicts.find(|verdict| heeds && *verdict != Verdict::Pass).unwrap_or(Verdict::Pass);
        if !self.goes_wrong() {
            return verdict;
        }
        let codes = [0, 0, 0, 1, 10, 20, 69, 70, 75, 255].map(Exit::Code);
        Verdict::of(self.random.choice([&codes[..], &[Exit::Signal(9), Exit::TimedOut]].concat()).unwrap())
    }

    /// Runs the stage's script and then its required steps, each by `run`. Returns what the stage said.
    pub fn play(&mut self, steps: Vec<Step>, mut run: impl FnMut(&mut Self, Step) -> Verdict) -> Verdict {
        let stage = self.task.stage();
        self.record(Event::StageStarted { stage });
        let mut said = self.script(steps, &mut run);
        if said == Verdict::Pass {
            self.leftovers();
            for _ in 0..2 * stage.required().len() {
                let Some(step) = gate::step_to_run(&self.task, &self.config) else { break };
                if run(self, step) == Verdict::Broken {
                    said = Verdict::Broken;
                    break;
                }
            }
        }
        said
    }

    fn stage(&mut self) {
        let stage = self.task.stage();
        let steps = match self.task.stage() {
            Stage::Build => vec![Step::Implement],
            Stage::Verify => vec![Step::Scope, Step::Checks, Step::Check, Step::Evidence, Step::Review],
            other => other.required().to_vec(),
        };
        let said = self.play(steps, Self::step);
        // The tick itself is killed, and the next one knows only the journal.
        if self.goes_wrong() && self.random.bool() {
            self.task = Task::fold(&self.journal).unwrap();
            return;
        }
        let now = self.machine.now.get();
        let ruling = gate::rule(&self.task, &self.config, said.because("the stage's reason"), now);
        let goes_on = matches!(ruling.next, Next::Ready) || matches!(ruling.next, Next::Stage(next) if next > stage);
        assert!(said == Verdict::Pass || !goes_on, "seed {}: the gate was kinder than the stage", self.seed);
        if ruling.next == Next::Round {
            self.truth.begin_round();
        }
        self.record(Event::StageEnded { stage, millis: 0, ruling });
        assert!(self.task.progress.round <= self.config.limits.rounds, "seed {}: past the round cap", self.seed);
    }

    /// A person answers, sends the work back, or pushes.
    fn person(&mut self) {
        self.truth.begin_round();
        if self.task.state() == State::Blocked || self.random.bool() {
            return self.record(Event::AttemptStarted {
                requests: Vec::new(),
                threads: Vec::new(),
                stage: Stage::Build,
                drops: Some(Vec::new()),
            });
        }
        self.record(Event::Noticed { incoming: Incoming::Branch });
        let moved = Some((self.new_head(), Origin::Adopted { merge_base: fixtures::sha(0) }));
        self.record(Event::TookIn { moved });
    }

    fn reaches_ready(&mut self) -> bool {
        let mut reached = false;
        for _ in 0..40 {
            self.stage();
            if self.task.state() == State::Ready {
                self.truth.assert_fit_for_people(self.seed);
                assert_eq!(self.truth.handed_off, Some(self.truth.head.0), "seed {}: not handed off", self.seed);
                reached = true;
            }
            if !self.task.state().can_move() {
                self.person();
            }
        }
        reached
    }
}

#[test]
fn no_run_of_stages_reaches_ready_with_a_red_or_missing_check() {
    let config = fixtures::config("lint = \"bash lint.sh\"");
    let mut ready = 0;
    let mut after_a_downgrade = 0;
    for seed in 0..TRIALS {
        let mut trial = Trial::new(seed, &config, fixtures::claim(1), Rc::default());
        if trial.reaches_ready() {
            ready += 1;
            after_a_downgrade += u64::from(!trial.task.evidence.downgrades.is_empty());
        }
    }
    // A gate that let nothing through would keep the promise too.
    assert!((TRIALS / 2..TRIALS).contains(&ready), "{ready} of {TRIALS} trials reached ready");
    assert!(after_a_downgrade > TRIALS / 5, "only {after_a_downgrade} of them also had a downgrade");
}
