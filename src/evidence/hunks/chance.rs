//! Keeps a flaky test from deciding what is said of a hunk.

use std::collections::BTreeSet;
use std::time::Instant;

use super::{Attempt, Hunks};
use crate::evidence::judge;
use crate::evidence::trials::Trial;
use crate::model::{Grade, HunkResult, Result, Selection, TestRun};

/// A test that fails every other time gets through all of them once in sixteen.
const MOST_RUNS: usize = 4;

impl Hunks<'_, '_, '_> {
    /// A test that is not among those of the proof has to fail twice. If it does not, the second run counts.
    pub(super) fn run_past_chance(&mut self, trial: Trial) -> Result<TestRun> {
        let base = self.trials.base_run;
        let run = self.run_in_time(trial)?;
        let failed = judge::newly_failed(base, self.head_run, &run);
        if failed.is_empty() || failed.iter().any(|id| self.proof.fixed.binary_search(id).is_ok()) {
            return Ok(run);
        }
        if self.trials.can_select {
            let alone = self.run_in_time(Trial { only: &Selection::Tests(failed.clone()), ..trial })?;
            if judge::fails_again(base, &failed, &alone) {
                return Ok(run);
            }
        }

        let again = self.run_in_time(trial)?;
        let results = judge::results(base, &again);
        self.flaky.extend(failed.into_iter().filter(|id| results.passes(id) > 0));
        Ok(again)
    }

    /// Tests that fail without the change, and yet pass with each hunk reverted, may have failed by chance. If all of them
    /// turn out to pass without it too, their passes say nothing of the hunks.
    pub(super) fn find_flaky_proof(&mut self, attempts: &mut [&mut Attempt]) -> Result<()> {
        let mut flaky = BTreeSet::new();
        let proof = self.proof;
        let has_passed = |it: &&mut Attempt| matches!(it.result, HunkResult::Unnoticed | HunkResult::Incidental);
        let is_unnoticed = |it: &&mut Attempt| it.result == HunkResult::Unnoticed;
        if proof.grade != Grade::Named || !attempts.iter().all(has_passed) || !attempts.iter().any(is_unnoticed) {
            return Ok(());
        }

        let only = &proof.only;
        for _ in 0..MOST_RUNS {
            if flaky.len() == proof.fixed.len() || Instant::now() >= self.deadline {
                break;
            }
            let run = self.run_in_time(Trial::new("without the change, once more", &proof.without, only))?;
            let results = judge::results(self.trials.base_run, &run);
            flaky.extend(proof.fixed.iter().filter(|id| results.passes(id) > 0).cloned());
        }
        if flaky.len() == proof.fixed.len() {
            attempts.iter_mut().filter(|it| is_unnoticed(it)).for_each(|it| it.result = HunkResult::NotTried);
        }
        self.flaky.extend(flaky);
        Ok(())
    }
}
