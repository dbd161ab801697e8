//! What a single reverted hunk cannot show about code that a change removes.

use std::time::Instant;

use super::{Attempt, Hunks, reverted};
use crate::evidence::code_hunk::{CodeHunk, HunkKind};
use crate::evidence::judge;
use crate::evidence::trials::Trial;
use crate::model::{Exit, HunkResult, Result, Selection, TestRun};

impl Hunks<'_, '_, '_> {
    /// Old code fails for lack of an import or a helper that went with it, whether or not a test would notice that code.
    pub(super) fn try_with_what_they_use(&mut self, attempts: &mut [&mut Attempt]) -> Result<()> {
        let is_spare = |it: &&&mut Attempt| {
            matches!(it.hunk.kind, HunkKind::Removal | HunkKind::Imports) && it.result != HunkResult::Noticed
        };
        let spare: Vec<&CodeHunk> = attempts.iter().filter(is_spare).map(|it| it.hunk).collect();

        for attempt in attempts {
            let hunk = attempt.hunk;
            let has_failed = matches!(attempt.result, HunkResult::Noticed | HunkResult::DoesNotBuild);
            if !has_failed || hunk.kind == HunkKind::Imports || Instant::now() >= self.deadline {
                continue;
            }
            let mut together = spare.clone();
            together.retain(|other| *other != hunk && hunk.may_use(other));
            if !together.is_empty() {
                together.push(hunk);
                self.try_together(attempt, &together)?;
            }
        }
        Ok(())
    }

    fn try_together(&mut self, attempt: &mut Attempt, hunks: &[&CodeHunk]) -> Result<()> {
        let commit = self.trials.change.reverted(hunks)?;
        let what = format!("{}, and what that code used", reverted(attempt.hunk));
        let mut selections = vec![self.first.clone(), Selection::All];
        selections.dedup();
        for only in &selections {
            let run = self.trials.run(Trial { limit: Some(self.limit()), ..Trial::new(&what, &commit, only) })?;
            if self.result(&run) != HunkResult::Unnoticed {
                return Ok(());
            }
        }
        attempt.result = HunkResult::Unnoticed;
        Ok(())
    }

    /// `whole` is the whole suite on the head.
    pub(super) fn excuse_redundant_code(&mut self, attempts: &mut [&mut Attempt], whole: &TestRun) -> Result<()> {
        for attempt in attempts.iter_mut().filter(|it| it.result == HunkResult::Unnoticed) {
            if attempt.hunk.kind == HunkKind::Removal && self.removes_redundant_code(attempt.hunk, whole)? {
                attempt.result = HunkResult::Incidental;
            }
        }
        Ok(())
    }

    /// Putting back code that the rest of the change has made redundant cannot fail a test, and neither can putting back
    /// a guard that has no test. But the base needs only the former.
    fn removes_redundant_code(&mut self, hunk: &CodeHunk, whole: &TestRun) -> Result<bool> {
        let base = self.trials.base_run;
        if base.exit != Exit::SUCCESS || Instant::now() >= self.deadline {
            return Ok(false);
        }
        let commit = self.trials.change.applied_alone(hunk)?;
        let what = format!("on the base with only {}:{}", hunk.path, hunk.line);
        let trial = Trial { limit: Some(self.limit()), ..Trial::new(&what, &commit, &Selection::All) };
        let run = self.trials.run(trial)?;
        if !judge::needs_removed_code(base, whole, &run) {
            return Ok(false);
        }

        // The failure may be a flaky one.
        let failed = judge::newly_failed(base, base, &run);
        let only = if self.trials.can_select && !failed.is_empty() { Selection::Tests(failed) } else { Selection::All };
        let again = self.trials.run(Trial { only: &only, limit: Some(self.limit()), ..trial })?;
        Ok(judge::needs_removed_code(base, whole, &again) && judge::fails_alike(base, &run, &again))
    }
}
