//! A task's state is a fold over its journal.

use super::{
    Answer, BaseCheck, Call, CallEnd, CallResult, CheckRun, Commit, CounterExample, Downgrade, Ending, Entry, Event,
    Incoming, IssueData, LandingEvent, LaneData, MergedResult, Message, Next, Origin, Place, Remark, Reproduction,
    Review, Reviewed, Role, Ruling, Run, Severity, Sha, Stage, Standing, State, Step, Task, TestProof, ThreadOutcome,
    Threads, Time, Verdict, Work,
};

impl Task {
    pub fn fold<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Option<Task> {
        entries.into_iter().fold(None, |task: Option<Task>, entry| match (task, &entry.event) {
            (Some(mut task), _) => {
                task.apply(entry);
                Some(task)
            }
            (None, Event::Claimed(claim)) => Some(Task::new(claim, entry.at)),
            (None, _) => None,
        })
    }

    pub fn apply(&mut self, entry: &Entry) {
        let before = (self.state(), self.stage(), self.progress.round);
        self.apply_event(&entry.event, entry.at);
        if before != (self.state(), self.stage(), self.progress.round) {
            self.progress.since = entry.at;
        }
        let made_progress = match &entry.event {
            Event::StageEnded { ruling, .. } => !matches!(ruling.next, Next::Wait | Next::Pause | Next::Requeue),
            Event::CallEnded(end) => matches!(end.result, CallResult::Answered(_)),
            Event::CheckEnded(run) => run.log.is_some() && run.check.place != Place::Base,
            Event::Landing(event) => matches!(event, LandingEvent::Merged { .. } | LandingEvent::SawMerge { .. }),
            event => matches!(
                event,
                Event::AttemptStarted { .. }
                    | Event::Resumed { .. }
                    | Event::Noticed { .. }
                    | Event::BaseChecked { result: MergedResult::Failed(_), .. }
            ),
        };
        if made_progress {
            self.progress.moved = entry.at;
        }
    }

    fn apply_event(&mut self, event: &Event, at: Time) {
        match event {
            Event::Claimed(claim) => {
                let old = std::mem::replace(self, Task::new(claim, at));
                if old.claim.brief == self.claim.brief {
                    self.evidence.premise = old.evidence.premise;
                }
                self.spend = old.spend;
                self.conversation.messages = old.conversation.messages;
                self.progress.attempt = old.progress.attempt;
                self.progress.answers_since = old.progress.answers_since;
            }
            Event::Adopted { pull, commit, standing, heard } => {
                self.history.advance(commit, &Origin::Builder);
                self.history.accept();
                self.history.note_pushed(&commit.sha);
                self.delivery.pull = Some(pull.clone());
                self.delivery.published = Some(commit.sha.clone());
                self.evidence.adopted = true;
                self.builder.implemented = true;
                self.delivery.ever_handed_off = true;
                self.conversation.handled = heard.clone();
                self.delivery.shared_commits = self.history.made.len();
                (self.progress.state, self.progress.stage) = match standing {
                    Standing::Ready => (State::Ready, Stage::Handoff),
                    Standing::Asking => (State::Blocked, Stage::Verify),
                    Standing::Unfinished => (State::Working, Stage::Verify),
                };
                self.delivery.handed_off = (*standing == Standing::Ready).then(|| (commit.sha.clone(), at));
                self.delivery.undrafted = *standing == Standing::Ready;
                self.delivery.reviewed = (*standing == Standing::Ready).then(|| Reviewed::at_head(&self.history));
                self.progress.reason =
                    "dispatch lost its record of this task. Can you answer its last question on the issue?".into();
            }
            Event::AttemptStarted { requests, threads, stage } => {
                self.note_requests(requests);
                let state = self.state();
                let head = self.history.head.clone();
                match &mut self.lane {
                    LaneData::Issue(issue) => {
                        issue.sent_back = (state == State::Ready).then_some(head.tree);
                        self.progress.wants_fresh_base |= state == State::Blocked || self.delivery.published.is_some();
                        self.conversation.threads =
                            Threads { open: threads.clone(), since: Some(head.sha), ..Threads::default() };
                    }
                    LaneData::Land(landing) => landing.renew(),
                }
                let question = match self.conversation.messages.last() {
                    Some(Message::Question(question)) => Some(question),
                    _ => None,
                };
                requests.iter().for_each(|request| self.evidence.note_answer(question, &request.text));
                self.begin_round(None, *stage);
                self.round.asked = !requests.is_empty();
                self.next_attempt(requests);
                self.progress.answers_since = self.progress.attempt;
                self.conversation.messages.extend(requests.iter().cloned().map(Message::Request));
            }
            Event::Resumed { requests, .. } => self.resume(requests),
            Event::TestWaived => self.evidence.is_waived_by_answer = true,
            Event::BaseChecked { base, result } => self.note_base_check(base, result, at),
            Event::CodeQuoted { quotes } => self.run.quotes = quotes.clone(),
            Event::MarkedReady => self.delivery.marked_ready = true,
            Event::StyleRead(style) => self.style = Some(style.clone()),
            Event::StageStarted { stage } => {
                self.progress.stage = *stage;
                self.run = Run { open: true, ..Run::default() };
                // A check that a crash cut short is run again, not held against the work.
                self.round.checks.retain(|run| run.exit.is_some());
            }
            Event::StageEnded { ruling, .. } => self.end_stage(ruling, at),
            Event::Noticed { incoming } => {
                self.progress.incoming = Some(*incoming);
                self.delivery.handed_off = None;
                self.round.left_draft = false;
                self.progress.state = State::Working;
                self.progress.stage = self.stage().min(Stage::Verify);
            }
            Event::TookIn { moved } => {
                let incoming = self.progress.incoming.take();
                self.progress.wants_fresh_base &= incoming == Some(Incoming::Branch);
                match moved {
                    Some((commit, origin)) => self.take_in(commit, origin),
                    None => self.round.stale = incoming.map(|incoming| (self.head().clone(), incoming)),
                }
            }
            Event::FoundPushed { commit } => self.history.note_pushed(commit),
            Event::TestsRemoved { paths } => {
                self.evidence.counter_examples.retain(|example| !paths.contains(&example.file.path));
            }
            Event::WorkDeferred => self.builder.has_deferred_work = true,
            Event::Ended { ending, reason } => {
                self.progress.state = if *ending == Ending::Done { State::Done } else { State::Cancelled };
                self.progress.reason = reason.clone();
                self.progress.released = *ending == Ending::Released;
            }
            Event::StepStarted { step } => {
                self.run.step = Some(*step);
                if !self.evidence.steps.contains(step) {
                    self.evidence.steps.push(*step);
                }
            }
            Event::StepEnded { step, result } => {
                self.run.step = None;
                self.run.results.retain(|(other, _)| other != step || *step == Step::Check);
                self.run.results.push((*step, result.clone()));
            }
            Event::Briefed { brief } => {
                if brief.may_edit_protected() != self.claim.brief.may_edit_protected() {
                    self.evidence.scope = None;
                }
                if let LaneData::Land(landing) = &mut self.lane
                    && brief.title != self.claim.brief.title
                {
                    landing.note_title(&brief.title);
                }
                self.claim.brief = brief.clone();
            }
            Event::CallStarted(call) => {
                self.spend.calls += 1;
                if call.role.builds() {
                    self.history.before_builder.get_or_insert_with(|| self.history.head.clone());
                }
                if call.role.builds() {
                    self.evidence.left_out.tell_builder();
                }
                self.builder.is_resolving = self.builder.has_deferred_work && !self.history.conflicts.is_empty();
                self.builder.open_call = Some(call.clone());
            }
            Event::CallEnded(end) => self.end_call(end),
            Event::Committed { commit, origin } => {
                self.history.advance(commit, origin);
                for run in self.round.reds.clone().into_iter().filter(|run| run.check.commit.tree == commit.tree) {
                    self.note_check(run);
                }
                self.builder.implemented &= *origin != Origin::SetAside;
                if *origin == Origin::Reviewer {
                    self.evidence.counter_examples.iter_mut().for_each(|example| example.is_committed = true);
                    // It is not the builder's change, so the round still counts as one that changed nothing.
                    self.round.start = self.round.start.take().map(|_| commit.tree.clone());
                }
            }
            Event::CheckStarted(check) => {
                self.note_check(CheckRun::new(check.clone(), None, 0, None));
            }
            Event::CheckEnded(run) => {
                self.note_check(run.clone());
                if run.check.place == Place::Worktree && !run.is_green() {
                    self.round.reds.push(run.clone());
                }
                self.evidence.checks.push(run.clone());
            }
            Event::Alarm { commits, .. } => self.evidence.alarms.extend_from_slice(commits),
            Event::Billed { .. } => {}
            Event::Landing(event) => self.apply_landing(event),
            Event::LeftOut { commit, paths } => self.evidence.left_out.note(commit, paths),
            Event::BaseRed => self.run.base_red = true,
            Event::TestJudged(proof) => {
                match proof {
                    TestProof::Red { .. } => self.history.accept(),
                    TestProof::Refused { why } => {
                        self.history.refuse();
                        self.round.refused_tests.push(why.clone());
                    }
                    TestProof::Waived { .. } | TestProof::Untestable | TestProof::Rewritten { .. } => {}
                }
                self.round.test_work = None;
                self.evidence.test = Some(proof.clone());
            }
            Event::ScopeChecked(scope) => {
                if scope.faults.is_empty() {
                    self.history.accept();
                } else {
                    self.history.refuse();
                }
                self.evidence.scope = Some(scope.clone());
            }
            Event::TestsCompared { commit, evidence } => self.evidence.tests = Some((commit.clone(), evidence.clone())),
            Event::FindingTested { finding, result } => self.note_reproduction(*finding, result),
            Event::Published { commit, pull } => {
                self.history.note_pushed(commit);
                self.delivery.published = Some(commit.clone());
                self.delivery.pull = Some(pull.clone());
                self.round.ci_seen = None;
                self.round.reruns = Vec::new();
                self.round.left_draft = false;
                if let LaneData::Land(_) = self.lane {
                    self.delivery.shared_commits = self.history.made.len();
                }
            }
            Event::CiSeen { leaves_draft: true, .. } => {
                self.round.left_draft = true;
                self.round.ci_seen = None;
                self.delivery.undrafted = true;
            }
            Event::CiSeen { checks, .. } => self.round.ci_seen = Some((checks.clone(), at)),
            Event::CiRerun { run } => self.round.reruns.push(*run),
            // The CI stage reads the result again, with its logs, and decides what follows.
            Event::CiEnded(_) if self.state() == State::Ready => {
                self.progress.state = State::Working;
                self.progress.stage = Stage::Ci;
                self.progress.moved = at;
                self.delivery.handed_off = None;
                self.evidence.ci = None;
                self.round.left_draft = false;
            }
            Event::CiEnded(run) => self.evidence.ci = Some(run.clone()),
            Event::HandedOff { commit, to_lane } => {
                if let LaneData::Issue(issue) = &mut self.lane {
                    issue.with_land_lane = *to_lane;
                }
                self.delivery.handed_off = Some((commit.clone(), at));
                self.delivery.ever_handed_off = true;
                self.delivery.undrafted = true;
                let review = self.delivery.reviewed.get_or_insert_with(|| Reviewed::at_head(&self.history));
                review.answered.get_or_insert_with(|| self.history.head.clone());
                self.delivery.shared_commits = self.history.made.len();
            }
            Event::Shown { view } => {
                self.delivery.undrafted &= self.is_handed_off() || self.awaits_ci_out_of_draft();
                self.delivery.shown = Some(view.clone());
            }
            Event::Requested { ending } => self.progress.requested = Some(*ending),
        }
    }

    fn take_in(&mut self, commit: &Commit, origin: &Origin) {
        if matches!(origin, Origin::Merged { from: Incoming::Base, .. } | Origin::Rebased { .. }) {
            self.note_no_response(commit);
        }
        let keeps_review = self.keeps_review(origin);
        self.evidence.review_carried_to = keeps_review.then(|| commit.sha.clone());
        // What the builder wrote about another tool's pull request was about other commits.
        if let (Origin::Adopted { .. } | Origin::Replayed { .. }, LaneData::Land(landing)) = (origin, &mut self.lane) {
            landing.title = None;
            landing.description = None;
        }
        self.follow_rewrite(origin);
        self.history.advance(commit, origin);
        self.progress.waited = None;

        let has_conflicts = !origin.conflicts().is_empty();
        if has_conflicts {
            self.builder.has_seen_conflicts = false;
            self.round.has_resolved = false;
        }
        let builder_is_next = self.stage() == self.claim.lane.builds_in() && self.round.work.is_none();
        if has_conflicts && !builder_is_next {
            self.begin_round(None, self.claim.lane.builds_in());
        } else if self.stage() == Stage::Verify {
            self.round.checks.clear();
            self.round.reds.clear();
            self.round.reviewed = keeps_review;
            self.round.returns = 0;
        }
    }

    /// A newer base is not the builder's response to a request.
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

    /// Points the record at the commits that took the place of the old ones.
    fn follow_rewrite(&mut self, origin: &Origin) {
        match origin {
            Origin::Replayed { onto, .. } if self.delivery.published.is_some() => {
                self.delivery.published = Some(onto.clone());
                self.round.ci_seen = None;
                self.round.reruns.clear();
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

    /// Each attempt has its own rounds, budget and question.
    fn next_attempt(&mut self, requests: &[Remark]) {
        self.progress.attempt += 1;
        self.progress.round = 0;
        self.spend.attempt_usd = 0.0;
        self.conversation.handled.extend(requests.iter().map(|request| request.id.clone()));
    }

    /// Forgets only what stopped the task: failures, and an agent's question.
    fn resume(&mut self, requests: &[Remark]) {
        self.next_attempt(requests);
        let progress = &mut self.progress;
        let turn = &mut self.round;
        progress.state = State::Working;
        progress.breaks = 0;
        progress.waited = None;
        turn.start = None;
        turn.returns = 0;
        turn.resumed = true;
        let asks = |work: &mut Work| work.question.is_some();
        let premise = self.evidence.premise.take_if(|(_, premise)| premise.question.is_some());
        let had_question = turn.work.take_if(asks).is_some() | turn.test_work.take_if(asks).is_some();
        // The cause may have been fixed on the base.
        let had_failure = turn.checks.iter().any(|run| !run.is_green() && run.log.is_some());
        progress.wants_fresh_base |=
            progress.stage < Stage::Deploy && (premise.is_some() || had_question || had_failure);
        turn.checks.retain(|run| run.is_green() && run.check.place != Place::Deployed);
        turn.reds = Default::default();
        turn.refused_tests = Default::default();
        turn.reruns = Default::default();
        self.evidence.ci.take_if(|ci| !ci.failed.is_empty());
        self.evidence.tests.take_if(|(_, tests)| tests.failure.is_some());
        if let LaneData::Land(landing) = &mut self.lane {
            landing.resume();
        }
    }

    /// Whether the head's passing review also stands for the commit that comes from `origin`.
    fn keeps_review(&self, origin: &Origin) -> bool {
        let is_clean_base_merge =
            matches!(origin, Origin::Merged { from: Incoming::Base, conflicts, .. } if conflicts.is_empty());
        let has_passed =
            |(call, review): &(Call, Review)| self.is_about_head(call) && review.blockers().next().is_none();
        self.round.resumed && self.round.reviewed && is_clean_base_merge && self.evidence.review.iter().any(has_passed)
    }

    fn note_base_check(&mut self, base: &Sha, result: &MergedResult, at: Time) {
        self.history.note_base(base);
        let head = self.history.head.clone();
        self.evidence.base_check =
            Some(BaseCheck { head: head.sha.clone(), base: base.clone(), at, result: result.clone() });
        let MergedResult::Failed(run) = result else { return };
        let branch = &self.claim.base;
        let base = base.short();
        let reason = format!("`{branch}` moved to {base}, and with that merged in, {}", run.describe());
        self.begin_round(Some(reason), self.claim.lane.builds_in());
        self.next_attempt(&[]);
        self.round.failures = vec![run.clone()];
        self.progress.answers_since = self.progress.attempt;
        match &mut self.lane {
            LaneData::Issue(issue) => {
                issue.sent_back = None;
                self.progress.wants_fresh_base = true;
                self.conversation.threads = Threads { since: Some(head.sha), ..Threads::default() };
            }
            LaneData::Land(landing) => landing.renew(),
        }
    }

    /// In the issue lane, what a person says to a blocked task is an answer, not a review.
    fn note_requests(&mut self, requests: &[Remark]) {
        let is_landing = matches!(self.lane, LaneData::Land(_));
        let state = self.state();
        let is_on_head = state == State::Ready || is_landing && self.delivery.published.as_ref() == Some(self.head());
        let is_review = !requests.is_empty() && (is_landing || state != State::Blocked);
        if !is_review {
            return;
        }
        let Some(review) = &mut self.delivery.reviewed else { return };
        if is_on_head {
            *review = Reviewed::at_head(&self.history);
        }
        review.requests.extend_from_slice(requests);
        review.answered = None;
    }

    fn note_check(&mut self, run: CheckRun) {
        if matches!(run.check.place, Place::Worktree | Place::CleanCheckout | Place::Forge | Place::Deployed) {
            self.round.checks.retain(|other| !other.check.is_same_check(&run.check));
            self.round.checks.push(run);
        }
    }

    fn note_reproduction(&mut self, position: usize, result: &Reproduction) {
        let evidence = &mut self.evidence;
        let Some(finding) = evidence.review.as_mut().and_then(|(_, review)| review.findings.get_mut(position)) else {
            return;
        };
        finding.reproduction = Some(result.clone());
        if let (Reproduction::Confirmed { tests, .. }, Some(file)) = (result, finding.test.clone()) {
            finding.severity = Severity::Blocker;
            let example = CounterExample { file, tests: tests.clone(), is_committed: false, may_be_dropped: false };
            evidence.counter_examples.push(example);
            // That result did not include this test.
            evidence.tests = None;
        }
    }

    fn begin_round(&mut self, reason: Option<String>, stage: Stage) {
        let old = std::mem::take(&mut self.round);
        self.round.reason = reason;
        self.round.failures = old.checks.into_iter().filter(|run| !run.is_green()).collect();
        self.round.findings = match &self.evidence.review {
            Some((_, review)) if old.reviewed => review.blockers().cloned().collect(),
            _ => old.findings,
        };
        self.progress.state = State::Working;
        self.progress.stage = stage;
        self.evidence.ci = None;
        self.delivery.verified = None;
        self.delivery.handed_off = None;
        self.progress.waited = None;
        self.progress.breaks = 0;
    }

    fn end_stage(&mut self, ruling: &Ruling, at: Time) {
        self.run.open = false;
        self.progress.reason = ruling.result.reason.clone();
        if let Some(why) = &ruling.downgrade {
            let stage = self.stage();
            let attempt = self.progress.attempt;
            let round = self.progress.round;
            self.evidence.downgrades.push(Downgrade { stage, attempt, round, why: why.clone() });
        }
        match ruling.result.verdict {
            Verdict::Broken => self.progress.breaks += 1,
            Verdict::Pause => {}
            _ => self.progress.breaks = 0,
        }
        self.progress.waited = match ruling.next {
            Next::Wait => Some((at, self.waited(at))),
            Next::Pause => self.progress.waited,
            _ => None,
        };
        if !matches!(ruling.next, Next::Ready | Next::Wait | Next::Pause) {
            self.delivery.handed_off = None;
        }
        if matches!(ruling.next, Next::Round | Next::Blocked) && ruling.result.verdict == Verdict::Fix {
            let tests = self.evidence.tests.iter().filter(|(commit, _)| *commit == self.history.head.sha);
            self.evidence.reported_lost.extend(tests.flat_map(|(_, tests)| tests.lost.clone()));
        }
        match ruling.next {
            Next::Stage(next) => {
                if let (Stage::Sync, LaneData::Land(landing)) = (next, &mut self.lane) {
                    // Back to the builder with a passing review's suggestions. This is not a fix round, and the review
                    // stays valid if nothing changes.
                    landing.suggested = true;
                    self.round.asked = true;
                    self.round.work = None;
                    self.round.reason = None;
                    self.round.findings = Vec::new();
                    self.round.failures = Vec::new();
                } else if next <= self.stage() {
                    self.round.returns += 1;
                    if next == Stage::Build {
                        self.round.work = None;
                    }
                } else if self.stage() == Stage::Verify {
                    self.delivery.verified = Some(self.head().clone());
                }
                self.progress.state = State::Working;
                self.progress.stage = next;
            }
            Next::Round => {
                // CI may have tested the merged result, which the builder has to see too.
                self.progress.wants_fresh_base |= self.stage() == Stage::Ci && self.delivery.ever_handed_off;
                self.begin_round(Some(ruling.result.reason.clone()), self.claim.lane.builds_in());
                self.round.start = Some(self.history.head.tree.clone());
                self.progress.round += 1;
                self.spend.rounds += 1;
            }
            Next::Blocked => {
                self.progress.state = State::Blocked;
                let has_no_result = ruling.result.verdict == Verdict::Block && self.evidence.ci.is_none();
                self.progress.awaits_ci =
                    self.round.ci_seen.is_some() && (ruling.result.verdict == Verdict::Wait || has_no_result);
                self.delivery.shared_commits = self.history.made.len();
                self.conversation.messages.push(Message::Question(super::legacy::question(&ruling.result)));
            }
            Next::Wait | Next::Pause => self.progress.state = State::Waiting,
            Next::Requeue => self.progress.state = State::Queued,
            Next::Ready => self.progress.state = State::Ready,
            Next::Landed => self.progress.state = State::Done,
        }
    }

    fn end_call(&mut self, end: &CallEnd) {
        self.spend.agent_millis += end.millis;
        if let Some(cost) = end.cost_usd {
            *self.spend.usd.get_or_insert(0.0) += cost;
            self.spend.attempt_usd += cost;
        }
        if end.role.builds() {
            self.builder.session = end.session.clone();
            self.round.refused.extend_from_slice(&end.refused);
        }
        let (Some(call), CallResult::Answered(answer)) = (self.builder.open_call.take(), &end.result) else { return };
        if let Answer::Work(work) = answer
            && call.role != Role::Test
        {
            self.builder.has_seen_conflicts = true;
            // This is not yet its answer to what was asked.
            if self.builder.is_resolving && work.question.is_none() {
                self.round.has_resolved = true;
                return;
            }
            self.builder.has_deferred_work = self.builder.is_resolving;
        }
        if let LaneData::Land(landing) = &mut self.lane {
            landing.apply_answer(answer);
        }
        match answer {
            Answer::Premise(premise) => self.evidence.premise = Some((call, premise.clone())),
            Answer::ManualResults(_) | Answer::Diagnosis(_) => {}
            Answer::Review(review) => {
                self.evidence.review = Some((call, review.clone()));
                self.round.reviewed = true;
            }
            Answer::Work(work) if call.role == Role::Test => self.round.test_work = Some(work.clone()),
            Answer::Work(work) => {
                self.round.work = Some(work.clone());
                self.conversation.threads.answers.extend_from_slice(&work.threads);
                let changed = call.input != *self.head();
                let fixed = work.threads.iter().filter(|answer| changed && answer.outcome == ThreadOutcome::Fixed);
                self.conversation.threads.committed.extend(fixed.map(|answer| answer.id.clone()));

                self.builder.implemented |= work.question.is_none();
                self.builder.title = work.title.clone().or(self.builder.title.take());
                self.builder.sections.extend_from_slice(&work.sections);
                self.evidence.summaries.extend(work.summary.clone().map(|summary| (call.role, summary)));
            }
        }
    }
}
