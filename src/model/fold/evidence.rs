//! The results of checks and tests.

use super::restart::Restart;
use crate::model::{
    BaseCheck, Check, CheckRun, CounterExample, MergedResult, Place, Reproduction, Scope, Severity, Sha, Task,
    TestProof, Time,
};

impl Task {
    pub(super) fn note_check(&mut self, run: CheckRun) {
        if matches!(run.check.place, Place::Worktree | Place::CleanCheckout | Place::Forge | Place::Deployed) {
            self.round.checks.retain(|other| !other.check.is_same_check(&run.check));
            self.round.checks.push(run);
        }
    }

    /// The latest run of this check on the task's base, if that failed.
    pub fn failure_on_base(&self, check: &Check) -> Option<&CheckRun> {
        let is_it = |run: &&CheckRun| {
            let Check { name, command, place, commit } = &run.check;
            (name, command, *place, &commit.sha) == (&check.name, &check.command, Place::Base, &self.history.base)
        };
        self.evidence.checks.iter().rfind(is_it).filter(|run| !run.is_green())
    }

    pub(super) fn end_check(&mut self, run: &CheckRun) {
        if run.check.place == Place::Base && run.is_green() && self.failure_on_base(&run.check).is_some() {
            // The base has recovered, so a failure that the work shared with it says nothing any more.
            self.round.checks.retain(|other| other.is_green() || other.check.name != run.check.name);
            self.round.reds.retain(|other| other.check.name != run.check.name);
        }
        self.note_check(run.clone());
        if run.check.place == Place::Worktree && !run.is_green() {
            self.round.reds.push(run.clone());
        }
        self.evidence.checks.push(run.clone());
    }

    pub(super) fn note_base_check(&mut self, base: &Sha, result: &MergedResult, at: Time) {
        self.history.note_base(base);
        let head = self.head().clone();
        self.evidence.base_check = Some(BaseCheck { head, base: base.clone(), at, result: result.clone() });
        let MergedResult::Failed(run) = result else { return };

        self.restart(Restart::BaseFailed);
        let branch = &self.claim.base;
        let base = base.short();
        self.round.reason = Some(format!("`{branch}` moved to {base}, and with that merged in, {}", run.describe()));
        self.round.failures = vec![run.clone()];
        // The land lane merges the base in as its first step.
        self.progress.wants_fresh_base |= !self.is_landing();
    }

    pub(super) fn note_proof(&mut self, proof: &TestProof) {
        match proof {
            TestProof::Red { .. } => self.history.accept(),
            TestProof::Refused { why } => {
                self.history.refuse();
                self.round.refused_tests.push(why.clone());
            }
            TestProof::Waived { .. }
            | TestProof::Untestable
            | TestProof::Rewritten { .. }
            | TestProof::WithFix { .. } => {}
        }
        self.round.test_work = None;
        self.evidence.test = Some(proof.clone());
    }

    pub(super) fn note_scope(&mut self, scope: &Scope) {
        if scope.faults.is_empty() {
            self.history.accept();
        } else {
            self.history.refuse();
        }
        self.evidence.scope = Some(scope.clone());
    }

    pub(super) fn allow_samples(&mut self) {
        self.evidence.allowed_samples.push(self.head().clone());
        self.evidence.scope.take_if(|scope| !scope.faults.is_empty());
    }

    /// A test that was refused is judged again as it is, with no new call.
    pub(super) fn resume_allowed(&mut self, requests: &[crate::model::Remark]) {
        self.resume(requests);
        if matches!(self.evidence.test, Some(TestProof::Refused { .. })) {
            self.round.test_work = Some(crate::model::Work::default());
        }
    }

    pub(super) fn note_reproduction(&mut self, position: usize, result: &Reproduction) {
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

    pub(super) fn forget_counter_examples(&mut self, paths: &[String]) {
        self.evidence.counter_examples.retain(|example| !paths.contains(&example.file.path));
    }
}
