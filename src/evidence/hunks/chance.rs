//! If a test fails without the change, and yet with no hunk reverted, it may only have failed by chance.

use std::collections::BTreeSet;
use std::time::Instant;

use super::{Attempt, Hunks};
use crate::evidence::judge;
use crate::evidence::trials::Trial;
use crate::model::{Grade, HunkResult, Result};

/// A test that fails every other time gets through all of them once in sixteen.
const MOST_RUNS: usize = 4;

impl Hunks<'_, '_, '_> {
    /// Those of the proof's tests that also pass without the change. If all do, no hunk was tested by passing them.
    pub(super) fn find_flaky_proof(&mut self, attempts: &mut [&mut Attempt]) -> Result<BTreeSet<String>> {
        let mut flaky = BTreeSet::new();
        let proof = self.proof;
        let has_passed = |it: &&mut Attempt| matches!(it.result, HunkResult::Unnoticed | HunkResult::Incidental);
        let is_unnoticed = |it: &&mut Attempt| it.result == HunkResult::Unnoticed;
        if proof.grade != Grade::Named || !attempts.iter().all(has_passed) || !attempts.iter().any(is_unnoticed) {
            return Ok(flaky);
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
        Ok(flaky)
    }
}
