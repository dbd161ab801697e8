//! An oracle for each promise. They call no rule, and go by the forge, `Truth` and their own notes.

mod merges;
mod silence;

use std::collections::{BTreeMap, BTreeSet};

use super::calls::UNKNOWN_FAILURE;
use super::forge;
use super::tick::Desk;
use super::world::{Trouble, World};
use crate::model::*;
use crate::rules::tests::fixtures;
use crate::rules::tests::gate::{CONFIGURED, Trial};

/// A role, the attempt and the builder's turn, and for a reader the commit.
type Question = (Role, u32, u32, Option<Sha>);

#[derive(Default)]
struct Notes {
    attempt: u32,
    rounds: u32,
    turns: u32,
    attempt_usd: f64,
    /// The last review's commit and blocker in this round, and the blocker of the round before.
    finding: Option<(Sha, String)>,
    earlier_finding: Option<String>,
    /// Those that a model has finished answering.
    paid: Vec<Question>,
    progress: Time,
    /// Since when it has waited for a person, and the alerts and reminders about that.
    resting: Option<(Time, usize, i64)>,
    questions: usize,
    /// A person has taken it out of the land lane's hands.
    withheld: bool,
}

#[derive(Default)]
pub struct Judge {
    seed: u64,
    lane: LaneKind,
    notes: BTreeMap<IssueNumber, Notes>,
    /// The task that the unknown failure blocked last, until its stage passes again.
    victim: Option<(IssueNumber, Stage)>,
    /// The start of the first tick since the last one that ended.
    unwatched_since: Option<Time>,
    /// A tick that overlapped this one was killed, and what it left waits for the next.
    pub interrupted: bool,
    /// Since when work has surely stood still, and since when it may have.
    pub stuck_since: Option<Time>,
    maybe_stuck_since: Option<Time>,
    /// Whether an alert has had no recovery after it, and the alerts since the last healthy tick.
    in_trouble: bool,
    told: BTreeSet<String>,
    /// The tasks that an alert has said cannot continue, until a tick no longer sets them aside.
    told_set_aside: BTreeSet<TaskId>,
}

impl Judge {
    pub fn new(lane: LaneKind, seed: u64) -> Self {
        Self { lane, seed, ..Self::default() }
    }

    #[track_caller]
    fn holds(&self, promise: &str, holds: bool, otherwise: &str) {
        assert!(holds, "seed {}, {} lane: {promise} is broken: {otherwise}", self.seed, self.lane);
    }

    fn of(&mut self, task: &Task) -> &mut Notes {
        self.notes.get_mut(&task.id().as_issue()).unwrap()
    }

    /// `others` are the lane's open tasks, of which those in `aside` are set aside.
    pub fn claimed(
        &mut self,
        world: &World,
        number: IssueNumber,
        others: &[(IssueNumber, State)],
        aside: &[IssueNumber],
    ) {
        self.holds("P3", world.has(Trouble::Forge).is_none(), "a task started on a failed read");
        let urgent =
            self.lane == LaneKind::Issue && forge::has(&world.issues[&number].issue.labels, label::FIXES_DEPLOY);
        self.holds("P6", urgent || self.has_room(world, others, aside), "a task started while people were behind");
        let (vetted, has_pull) = match self.lane {
            LaneKind::Issue => (world.vetted.contains(&number), world.pulls.contains_key(&number)),
            LaneKind::Land => (world.pulls[&number].labelled_by_a_trusted_hand(), false),
        };
        self.holds("P7", vetted, "an outsider's word started a task");
        let taken = others.iter().any(|(other, state)| *other == number && *state != State::Queued);
        self.holds("P10", !taken && !has_pull, "an issue got a second task");
        let notes = self.notes.entry(number).or_default();
        if self.lane == LaneKind::Land {
            *notes = Notes { questions: notes.questions, ..Notes::default() };
        }
        notes.progress = world.now();
        notes.rounds = 0;
        notes.withheld = false;
        // A task that went back to the queue keeps its last premise, and nothing else.
        notes.paid = Vec::from_iter(notes.paid.iter().rfind(|(role, ..)| *role == Role::Premise).cloned());
    }

    /// A task that is set aside holds no place, since nobody can review it.
    fn has_room(&self, world: &World, tasks: &[(IssueNumber, State)], aside: &[IssueNumber]) -> bool {
        let mut pulls = world.agent_pulls();
        pulls.retain(|number| !aside.contains(number));
        let settings = &world.config.queue;
        let placed = tasks.iter().filter(|(number, _)| !aside.contains(number));
        let mut moving = placed.filter(|(_, state)| matches!(state, State::Working | State::Waiting));
        if self.lane == LaneKind::Land {
            return moving.next().is_none();
        }
        let coming = moving.filter(|(number, _)| !pulls.contains(number)).count();
        let questions = tasks.iter().filter(|(_, state)| *state == State::Blocked).count();
        pulls.len() + coming < settings.review_limit && questions < settings.question_limit
    }

    pub fn settled(&mut self, world: &mut World, task: &Task, event: &Event) {
        match event {
            Event::AttemptStarted { requests, .. } => {
                world.count("attempt");
                let relabelled = || world.pulls[&task.id().as_issue()].labelled_by_a_trusted_hand();
                let trusted = requests.iter().all(|request| request.author == "owner");
                self.holds("P7", trusted && (!requests.is_empty() || relabelled()), "an outsider was obeyed");
                let notes = self.of(task);
                notes.attempt += 1;
                notes.rounds = 0;
                notes.attempt_usd = 0.0;
                notes.finding = None;
                notes.earlier_finding = None;
            }
            // What was paid for stays on the list. Only an agent that asked may be called again.
            Event::Resumed { cause, requests } => {
                world.count(&format!("resumed by {cause:?} in the {} lane", self.lane));
                self.holds("P7", requests.iter().all(|request| request.author == "owner"), "an outsider was obeyed");
                let has_asked = task.round.work.as_ref().is_some_and(|work| work.question.is_some());
                let notes = self.of(task);
                notes.paid.retain(|(role, ..)| !(has_asked && role.builds()));
                notes.rounds = 0;
                notes.attempt_usd = 0.0;
                notes.earlier_finding = None;
            }
            Event::Ended { ending: Ending::Released, .. } => {
                world.count(&format!("released in the {} lane", self.lane));
                self.holds("P7", world.pulls[&task.id().as_issue()].released, "an outsider was obeyed");
            }
            Event::Ended { ending: Ending::Done, .. } => {
                let merged = world.pulls.get(&task.id().as_issue()).is_some_and(|it| it.terms.merge_commit.is_some());
                self.holds("P7", merged, "a task is done that nobody merged");
            }
            Event::Landing(LandingEvent::Withheld) => return self.of(task).withheld = true,
            Event::Briefed { .. } | Event::MarkedReady => return,
            Event::Landing(LandingEvent::SawMerge { .. }) => world.count("merge seen later"),
            _ => {}
        }
        self.of(task).resting = None;
        self.of(task).progress = world.now();
    }

    pub fn took_in(&mut self, task: &Task, origin: &Origin) {
        self.of(task).finding = None;
        self.of(task).turns += u32::from(matches!(origin, Origin::Merged { conflicts, .. } if !conflicts.is_empty()));
    }

    /// `abandoned` is an answer that a script went past, by asking another question first.
    pub fn call_starts(&mut self, world: &mut World, task: &Task, role: Role, abandoned: bool) {
        let question = self.question(task, role);
        let notes = &self.notes[&task.id().as_issue()];
        let limits = &world.config.limits;
        self.holds("P10", !notes.paid.contains(&question), "a finished call is paid for again");
        self.holds("the task's budget", notes.attempt_usd < limits.task_usd, "a call starts past it");
        let day = world.day();
        let (calls, costs) = world.bills.entry(day).or_default();
        let within = *calls < limits.day_calls && costs.values().sum::<f64>() < limits.day_usd;
        self.holds("the day's budget", within, "a call starts past it");
        *calls += 1;
        if abandoned {
            self.of(task).paid.pop();
        }
    }

    fn question(&self, task: &Task, role: Role) -> Question {
        let notes = &self.notes[&task.id().as_issue()];
        let turn = notes.turns + u32::from(task.landing().merged.is_some());
        (role, notes.attempt, turn, (!role.builds()).then(|| task.head().clone()))
    }

    pub fn call_finished(&mut self, task: &Task, role: Role) {
        let question = self.question(task, role);
        self.of(task).paid.push(question);
    }

    pub fn call_ended(&mut self, now: Time, task: &Task, answer: Option<&Answer>, cost_usd: Option<f64>) {
        let notes = self.of(task);
        notes.attempt_usd += cost_usd.unwrap_or(0.0);
        notes.progress = answer.map_or(notes.progress, |_| now);
        if let Some(Answer::Review(review)) = answer {
            let blocker = review.findings.iter().find(|finding| finding.severity == Severity::Blocker);
            notes.finding = blocker.map(|finding| (task.head().clone(), finding.path.clone()));
        }
    }

    pub fn ruled(&mut self, world: &mut World, trial: &Trial, said: &StepResult, ruling: &Ruling, met_fault: bool) {
        let task = &trial.task;
        let next = ruling.next;
        let goes_on =
            matches!(next, Next::Ready | Next::Landed) || matches!(next, Next::Stage(to) if to > task.stage());
        self.holds("P1", said.verdict == Verdict::Pass || !goes_on, "the gate was kinder than the stage");
        match (next, self.lane) {
            (Next::Ready, LaneKind::Issue) => self.evidence(world, trial),
            (Next::Ready, LaneKind::Land) => trial.truth.assert_verified(self.seed),
            (Next::Landed, _) => self.landed(world, task),
            (Next::Round, _) => self.no_circles(world, task),
            _ => {}
        }
        self.no_blame(task, said, ruling, met_fault);
        let notes = self.of(task);
        if !matches!(next, Next::Wait | Next::Pause | Next::Requeue) {
            notes.progress = world.now();
        }
        notes.resting = matches!(next, Next::Ready | Next::Blocked).then_some((world.now(), 0, 0));
        notes.questions += usize::from(next == Next::Blocked);
        notes.turns += u32::from(next == Next::Round);
        if next == Next::Stage(Stage::Sync) {
            // A review has passed, so the next finding is not the second in a row.
            notes.earlier_finding = None;
            notes.paid.retain(|(role, ..)| !role.builds());
        }

        let says = |words| ruling.result.reason.contains(words);
        let seen = [
            ("downgrade", ruling.downgrade.is_some()),
            ("repeat", says("same finding")),
            ("round cap", says("fix rounds")),
            ("machine blamed", says("the same way")),
            ("requeue", next == Next::Requeue),
        ];
        seen.iter().filter(|(_, seen)| *seen).for_each(|(what, _)| world.count(what));
    }

    /// P1, P2 and P3, for a task that is called ready.
    fn evidence(&self, world: &World, trial: &Trial) {
        let truth = &trial.truth;
        let (commit, tree) = trial.truth.head;
        let results = CONFIGURED.map(|name| [truth.worktree.get(&(name, tree)), truth.clean.get(&(name, commit))]);
        self.holds("P1", !results.as_flattened().contains(&Some(&false)), "red work is ready");
        self.holds("P3", !results.as_flattened().contains(&None), "unchecked work is ready");
        let shown = &world.pulls[&trial.task.id().as_issue()].record.pull.head;
        // A person may push at any moment, and the next tick takes the work back.
        let overtaken = !trial.task.history.known.contains(shown);
        let same = truth.handed_off == Some(commit) && (*shown == fixtures::sha(commit) || overtaken);
        self.holds("P2", same, "people are given another commit than the one that was checked");
    }

    /// P5, for a task that gets another round.
    fn no_circles(&mut self, world: &World, task: &Task) {
        let notes = self.of(task);
        let finding = notes.finding.take();
        let stands = finding.as_ref().filter(|(commit, _)| commit == task.head()).map(|(_, path)| path);
        let repeats = stands.is_some() && stands == notes.earlier_finding.as_ref();
        notes.earlier_finding = finding.map(|(_, path)| path);
        notes.rounds += 1;
        let rounds = notes.rounds;
        self.holds("P5", !repeats, "the same finding twice in a row started a round");
        self.holds("P5", rounds <= world.config.limits.rounds, "a round starts past the cap");
    }

    /// P8.
    fn no_blame(&self, task: &Task, said: &StepResult, ruling: &Ruling, met_fault: bool) {
        // A script that turns a pause into a stricter word answers for that itself.
        if met_fault && matches!(said.verdict, Verdict::Pause | Verdict::Pass) {
            self.holds("P8", matches!(ruling.next, Next::Pause | Next::Requeue), "a task is charged for a fault");
            let mut after = task.clone();
            let event = Event::StageEnded { stage: task.stage(), millis: 0, ruling: ruling.clone() };
            after.apply(&Entry { at: task.progress.since, event });
            let free = (after.progress.round, after.progress.breaks) == (task.progress.round, task.progress.breaks);
            self.holds("P8", free, "a fault counts toward blocking a task");
        }
    }

    /// P8 again. The lane takes note before the journal does, and a kill may come between.
    pub fn blamed(&mut self, task: &Task, said: &StepResult, ruling: &Ruling) {
        if ruling.result.verdict == Verdict::Pass {
            self.victim.take_if(|(_, stage)| *stage == task.stage());
        } else if (ruling.result.verdict, ruling.next) == (Verdict::Broken, Next::Blocked) {
            let victim = said.reason.contains(UNKNOWN_FAILURE).then_some((task.id().as_issue(), task.stage()));
            let both = std::mem::replace(&mut self.victim, victim).zip(victim);
            let spreads = both.is_some_and(|(one, other)| one.0 != other.0 && one.1 == other.1);
            self.holds("P8", !spreads, "one failure of the machine blocks task after task");
        }
    }

    /// People have been helpful for days, and nothing has gone wrong but in the tasks that cannot be built.
    pub fn at_the_end(&self, world: &World, desk: &Desk) {
        let left: Vec<_> =
            desk.tasks().map(|task| (task.id().as_issue(), task.state(), &task.progress.reason)).collect();
        self.holds("P8", left.is_empty(), &format!("these tasks never ended: {left:?}"));
        let starved = world.marked_issues().any(|issue| world.vetted.contains(&issue.number));
        self.holds("P8", !starved, "an approved issue was never taken");
        self.holds("P10", world.open_pulls().is_empty(), "a pull request was left behind");
    }
}
