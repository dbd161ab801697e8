//! What a hunk does not show when it is reverted alone, because other hunks go with it.

use std::time::Instant;

use super::{Attempt, Hunks, reverted};
use crate::evidence::code_hunk::{CodeHunk, HunkKind};
use crate::evidence::judge;
use crate::evidence::trials::Trial;
use crate::model::{Commit, Exit, HunkResult, Result, Selection, TestRun};

impl Hunks<'_, '_, '_> {
    /// A reverted hunk fails if its old code lacks an import or a helper, or if it leaves an import unused. That says
    /// nothing about the tests.
    pub(super) fn try_with_what_they_use(&mut self, attempts: &mut [&mut Attempt]) -> Result<()> {
        let noticed_removals = |attempts: &[&mut Attempt]| {
            attempts.iter().filter(|it| it.hunk.kind == HunkKind::Removal && it.result == HunkResult::Noticed).count()
        };
        // One that turns out to be unnoticed may be what another lacks, as a call lacks the export of its helper.
        loop {
            let before = noticed_removals(attempts);
            self.try_each_with_what_it_uses(attempts)?;
            if noticed_removals(attempts) == before {
                return Ok(());
            }
        }
    }

    fn try_each_with_what_it_uses(&mut self, attempts: &mut [&mut Attempt]) -> Result<()> {
        let restorable = |it: &&mut Attempt| match it.hunk.kind {
            HunkKind::Removal if it.result != HunkResult::Noticed => Some(it.hunk.clone()),
            HunkKind::Imports => Some(it.hunk.clone()),
            HunkKind::OtherImports => Some(it.hunk.keeping_new_lines()),
            _ => None,
        };
        let restorable: Vec<CodeHunk> = attempts.iter().filter_map(restorable).collect();

        let is_doubtful = |it: &Attempt| {
            !it.hunk.kind.is_import() && matches!(it.result, HunkResult::Noticed | HunkResult::DoesNotBuild)
        };
        for attempt in attempts.iter_mut().filter(|it| is_doubtful(it)) {
            let hunk = attempt.hunk;
            // An import serves only its own file.
            let helpers = restorable.iter().filter(|other| other.kind == HunkKind::Removal || other.path == hunk.path);
            let all = Vec::from_iter(helpers.filter(|other| hunk.may_have_used(other)));
            // Code from another file may only share a word with it, and break the run itself.
            let own = Vec::from_iter(all.iter().copied().filter(|other| other.path == hunk.path));
            self.try_with(attempt, &own, &restorable)?;
            if own.len() < all.len() && is_doubtful(attempt) {
                self.try_with(attempt, &all, &restorable)?;
            }
        }
        Ok(())
    }

    /// With the hunks that its old code `used` and their own imports, and then without the imports of its new code too.
    fn try_with(&mut self, attempt: &mut Attempt, used: &[&CodeHunk], restorable: &[CodeHunk]) -> Result<()> {
        let hunk = attempt.hunk;
        let is_needed = |other: &CodeHunk| {
            let needs_it = |helper: &&CodeHunk| helper.path == other.path && helper.may_have_used(other);
            used.contains(&other)
                || other.kind.is_import() && used.iter().filter(|it| !it.kind.is_import()).any(needs_it)
        };
        let (old, mut new): (Vec<&CodeHunk>, Vec<&CodeHunk>) = restorable.iter().partition(|other| is_needed(other));
        if !old.is_empty() {
            self.try_together(attempt, &old)?;
        }

        new.retain(|other| other.kind == HunkKind::Imports && other.path == hunk.path && hunk.may_use(other));
        if !new.is_empty() && attempt.result == HunkResult::DoesNotBuild {
            self.try_together(attempt, &[old, new].concat())?;
        }
        Ok(())
    }

    fn try_together(&mut self, attempt: &mut Attempt, others: &[&CodeHunk]) -> Result<()> {
        if Instant::now() >= self.deadline {
            return Ok(());
        }
        let commit = self.trials.change.reverted(&[others, &[attempt.hunk]].concat())?;
        let what = reverted_together(attempt.hunk);
        let mut selections = vec![self.first.clone(), Selection::All];
        selections.dedup();
        for only in &selections {
            let run = self.run_past_chance(Trial::new(&what, &commit, only))?;
            if self.result(&run) != HunkResult::Unnoticed {
                return Ok(());
            }
        }
        attempt.conclude(HunkResult::Unnoticed);
        attempt.together_with = others.iter().map(|other| other.place()).collect();
        Ok(())
    }

    /// What the other checks show of a hunk that no test has noticed. `commit` has it reverted.
    pub(super) fn ask_other_checks(
        &mut self,
        hunk: &CodeHunk,
        commit: &Commit,
        set_up_for: &Commit,
    ) -> Result<HunkResult> {
        let change = self.trials.change;
        let what = reverted(hunk);
        let trial = Trial { set_up_for, ..Trial::new(&what, commit, &Selection::All) };
        // A check also needs the edit that turns it off.
        if change.project.config.checks.len() == 1 || change.is_run_by_a_task_runner(&hunk.path)? {
            return Ok(HunkResult::Unnoticed);
        }
        let failed = self.trials.failing_check(trial, &|_| true)?;

        // A check may generate a changed file anew, and fail only for that. The tests then get the one that it has written.
        if let Some(regenerated) = self.trials.rewritten()?
            && change.undoes_more_than(&hunk.path, &regenerated)?
        {
            let run = self.run_past_chance(Trial::new(&what, &regenerated, &Selection::All))?;
            return Ok(self.result(&run));
        }
        let Some((name, _)) = failed else { return Ok(HunkResult::Unnoticed) };
        Ok(if self.check_needs(&name, hunk)? { HunkResult::Incidental } else { HunkResult::Unnoticed })
    }

    /// A linter that then only objects to an unused name does not need the hunk.
    fn check_needs(&mut self, name: &str, hunk: &CodeHunk) -> Result<bool> {
        let change = self.trials.change;
        let is_it = |other: &str| other == name;

        let is_used = |other: &&CodeHunk| other.path == hunk.path && other.only_declares() && hunk.may_use(other);
        let mut together = Vec::from_iter(self.all.iter().filter(is_used));
        if !together.is_empty() {
            together.push(hunk);
            let commit = change.reverted(&together)?;
            let what = reverted_together(hunk);
            if self.trials.failing_check(Trial::new(&what, &commit, &Selection::All), &is_it)?.is_none() {
                return Ok(false);
            }
        }

        let on_head = Trial::new("with nothing reverted", change.head, &Selection::All);
        Ok(self.trials.failing_check(on_head, &is_it)?.is_none())
    }

    /// `whole` is the whole suite on the head.
    pub(super) fn excuse_redundant_code(&mut self, attempts: &mut [&mut Attempt], whole: &TestRun) -> Result<()> {
        for attempt in attempts.iter_mut().filter(|it| it.result == HunkResult::Unnoticed) {
            let may_remove = matches!(attempt.hunk.kind, HunkKind::Removal | HunkKind::Imports);
            if may_remove && self.removes_redundant_code(attempt.hunk, whole)? {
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
        let change = self.trials.change;
        let commit = change.applied_alone(&[hunk])?;
        let what = format!("on the base with only {}", hunk.place());
        let run = self.run_in_time(Trial::new(&what, &commit, &Selection::All))?;
        if !judge::needs_removed_code(base, whole, &run) {
            return Ok(false);
        }

        // A test may be flaky. And a compiler or a linter may only object to an import that nothing uses now.
        let failed = judge::newly_failed(base, base, &run);
        let is_its_import = |other: &&CodeHunk| {
            failed.is_empty() && other.kind == HunkKind::Imports && other.path == hunk.path && hunk.may_have_used(other)
        };
        let commit = change.applied_alone(&Vec::from_iter(self.all.iter().filter(is_its_import).chain([hunk])))?;
        let only = if self.trials.can_select && !failed.is_empty() { Selection::Tests(failed) } else { Selection::All };
        let again = self.run_in_time(Trial::new(&what, &commit, &only))?;
        Ok(judge::needs_removed_code(base, whole, &again) && judge::fails_alike(base, &run, &again))
    }
}

fn reverted_together(hunk: &CodeHunk) -> String {
    format!("{}, and what that code uses", reverted(hunk))
}
