//! A hunk may fix a test in `evidence.known_failures`, which every other run leaves out.

use std::time::Instant;

use super::{Attempt, Hunks, reverted};
use crate::evidence::judge;
use crate::evidence::trials::Trial;
use crate::model::{HunkResult, Result, Selection};

impl Hunks<'_, '_, '_> {
    pub(super) fn try_known_failures(&mut self, attempts: &mut [&mut Attempt]) -> Result<()> {
        let change = self.trials.change;
        let base = self.trials.base_run;
        let only = Selection::KnownFailures;
        let is_open = |attempt: &Attempt| attempt.result == HunkResult::Unnoticed && attempt.commit.is_some();
        let are_left_out = !change.project.config.evidence.known_failures.is_empty() && self.first != only;
        if !are_left_out || !attempts.iter().any(|attempt| is_open(attempt)) {
            return Ok(());
        }

        let control = self.run_in_time(Trial::new("with nothing reverted", change.head, &only))?;
        let passing = Vec::from_iter(judge::results(base, &control).passed().cloned());
        let only = Selection::Tests(passing.clone());
        for attempt in attempts.iter_mut().filter(|attempt| is_open(attempt)) {
            if let Some(commit) = &attempt.commit
                && !passing.is_empty()
                && Instant::now() < self.deadline
            {
                let run = self.run_in_time(Trial::new(&reverted(attempt.hunk), commit, &only))?;
                attempt.noticed_by = judge::failed_tests(base, &run);
                attempt.noticed_by.retain(|id| passing.binary_search(id).is_ok());
                if !attempt.noticed_by.is_empty() {
                    attempt.result = HunkResult::Noticed;
                } else if judge::load_error(&run).is_some() && judge::load_error(&control).is_none() {
                    attempt.result = HunkResult::DoesNotBuild;
                }
            }
        }
        Ok(())
    }
}
