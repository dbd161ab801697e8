//! Reverts each hunk of code, to see whether a test notices. Every hunk meets the selected tests before any gets a run
//! of the whole suite.

mod chance;
mod find;
mod known_failures;
mod related;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

pub use find::find;

use super::code_hunk::CodeHunk;
use super::proof::Proof;
use super::trials::{Trial, Trials};
use super::{judge, test_run};
use crate::model::{Commit, Exit, Grade, HunkResult, Result, RevertedHunk, Selection, TestRun};

/// A reverted hunk can cause an endless loop, which must not use up the time for all the others.
const LEAST_TIME: Duration = Duration::from_secs(20);

pub struct Tried {
    pub hunks: Vec<RevertedHunk>,
    /// The tests that both failed and passed with the same code reverted.
    pub flaky: BTreeSet<String>,
}

/// `earlier` are the results for the same change on another base, if there are any.
pub fn try_all(
    trials: &mut Trials,
    all: &[CodeHunk],
    head_run: &TestRun,
    proof: &Proof,
    time: Duration,
    earlier: &[RevertedHunk],
) -> Result<Tried> {
    let mut attempts = attempts(all, earlier);
    let mut open: Vec<&mut Attempt> = attempts.iter_mut().filter(|it| it.result == HunkResult::NotTried).collect();
    open.retain(|attempt| trials.change.can_revert(attempt.hunk));
    open.sort_by_key(|attempt| attempt.hunk.kind.is_import());
    let patience = test_run::patience(head_run, LEAST_TIME);
    let first = first_selection(trials, proof);
    let control = proof.control.as_ref().unwrap_or(head_run);
    let deadline = Instant::now() + time;
    let mut hunks = Hunks { trials, all, head_run: control, proof, first, deadline, patience, flaky: BTreeSet::new() };
    hunks.try_all(&mut open)?;
    hunks.excuse_redundant_code(&mut open, head_run)?;
    hunks.find_flaky_proof(&mut open)?;
    let flaky = hunks.flaky;

    let report = |it: Attempt| RevertedHunk {
        path: it.hunk.path.clone(),
        line: it.hunk.line,
        result: it.result,
        with: it.together_with,
    };
    Ok(Tried { hunks: attempts.into_iter().map(report).collect(), flaky })
}

/// Another version of dispatch may have divided the same change differently.
fn attempts<'a>(all: &'a [CodeHunk], earlier: &[RevertedHunk]) -> Vec<Attempt<'a>> {
    let is_the_same = earlier.iter().map(|hunk| &hunk.path).eq(all.iter().map(|hunk| &hunk.path));
    let earlier = if is_the_same { earlier } else { &[] };
    all.iter().enumerate().map(|(at, hunk)| Attempt::new(hunk, earlier.get(at))).collect()
}

/// The tests that are the likeliest to notice.
fn first_selection(trials: &Trials, proof: &Proof) -> Selection {
    if !matches!(proof.only, Selection::Files(_)) && trials.can_select && !proof.fixed.is_empty() {
        Selection::Tests(proof.fixed.clone())
    } else {
        proof.only.clone()
    }
}

struct Attempt<'a> {
    hunk: &'a CodeHunk,
    result: HunkResult,
    /// The reverted head, if the hunk has had a run of its own.
    commit: Option<Commit>,
    /// The tests that failed in that run.
    noticed_by: Vec<String>,
    /// The places of the hunks that had to be reverted with it.
    together_with: Vec<String>,
    /// That run, while it leaves the result open.
    undecided: Option<TestRun>,
}

impl<'a> Attempt<'a> {
    fn new(hunk: &'a CodeHunk, earlier: Option<&RevertedHunk>) -> Self {
        let result = earlier.map_or(HunkResult::NotTried, |earlier| earlier.result);
        let together_with = earlier.map(|earlier| earlier.with.clone()).unwrap_or_default();
        Self { hunk, result, together_with, commit: None, noticed_by: Vec::new(), undecided: None }
    }

    fn conclude(&mut self, result: HunkResult) {
        let is_expected = result == HunkResult::Unnoticed && self.hunk.is_inert;
        self.result = if is_expected { HunkResult::Incidental } else { result };
    }

    fn was_noticed_in_a_run(&self) -> bool {
        self.result == HunkResult::Noticed && self.commit.is_some()
    }
}

struct Hunks<'h, 'a, 'p> {
    trials: &'h mut Trials<'a, 'p>,
    all: &'h [CodeHunk],
    head_run: &'h TestRun,
    proof: &'h Proof,
    first: Selection,
    deadline: Instant,
    patience: Duration,
    flaky: BTreeSet<String>,
}

impl Hunks<'_, '_, '_> {
    fn try_all(&mut self, attempts: &mut [&mut Attempt]) -> Result<()> {
        for attempt in attempts.iter_mut() {
            if Instant::now() < self.deadline {
                self.try_selected(attempt)?;
            }
        }

        // The tests saw these files change although setup did not run, so they read the checkout itself.
        let seen = attempts.iter().filter(|it| it.was_noticed_in_a_run()).map(|it| it.hunk.path.clone());
        let seen: BTreeSet<String> = seen.collect();
        let undecided = attempts.iter().filter(|it| it.undecided.is_some()).map(|it| it.hunk);
        let unseen = Vec::from_iter(undecided.filter(|hunk| !seen.contains(&hunk.path)));
        let sees_every_file = !self.may_need_setup(&unseen, !seen.is_empty())?;
        for attempt in attempts.iter_mut() {
            let needs_setup = !sees_every_file && !seen.contains(&attempt.hunk.path);
            self.try_whole_suite(attempt, needs_setup)?;
        }
        self.try_with_what_they_use(attempts)?;
        self.try_known_failures(attempts)?;
        self.confirm(attempts)
    }

    /// Whether the tests may see these hunks only through what setup makes of them.
    fn may_need_setup(&mut self, hunks: &[&CodeHunk], has_seen_others: bool) -> Result<bool> {
        let change = self.trials.change;
        if hunks.is_empty() || change.project.config.workspace.setup.is_none() || Instant::now() >= self.deadline {
            return Ok(false);
        }
        let builds = !self.trials.skips_setup() && (!has_seen_others || self.trials.setup_builds());
        // What it generates may be committed, and is then no output of setup on the head.
        Ok(builds || self.trials.setup_rewrites(&change.reverted(hunks)?)?)
    }

    fn try_selected(&mut self, attempt: &mut Attempt) -> Result<()> {
        let change = self.trials.change;
        let is_all = change.is_all_the_code(attempt.hunk);
        let commit = if is_all { self.proof.without.clone() } else { change.reverted(&[attempt.hunk])? };
        // The change has only this hunk, so that run is done already.
        if commit.tree == self.proof.without.tree {
            attempt.conclude(match (self.proof.grade, &self.proof.check) {
                (_, Some(_)) => HunkResult::Incidental,
                (Grade::Named, _) => HunkResult::Noticed,
                _ => self.result(&self.proof.run),
            });
            return Ok(());
        }

        let first = self.first.clone();
        let run = self.run(attempt, &commit, self.trials.change.head, &first)?;
        let is_decided = match self.result(&run) {
            HunkResult::Noticed | HunkResult::Timeout | HunkResult::NotTried => true,
            _ => judge::load_error(&run).is_some(),
        };
        attempt.commit = Some(commit);
        if is_decided {
            self.decide(attempt, &run);
        } else {
            attempt.undecided = Some(run);
        }
        Ok(())
    }

    fn try_whole_suite(&mut self, attempt: &mut Attempt, needs_setup: bool) -> Result<()> {
        let (Some(mut run), Some(commit)) = (attempt.undecided.take(), attempt.commit.clone()) else { return Ok(()) };
        let set_up_for = if needs_setup { &commit } else { self.trials.change.head };
        let mut selections = Vec::new();
        if needs_setup && self.first != Selection::All {
            selections.push(self.first.clone());
        }
        if needs_setup || self.first != Selection::All {
            selections.push(Selection::All);
        }
        for only in &selections {
            if Instant::now() >= self.deadline {
                return Ok(());
            }
            run = self.run(attempt, &commit, set_up_for, only)?;
            if self.result(&run) == HunkResult::Noticed {
                break;
            }
        }

        self.decide(attempt, &run);
        if attempt.result == HunkResult::Unnoticed {
            attempt.result = self.ask_other_checks(attempt.hunk, &commit, set_up_for)?;
        }
        Ok(())
    }

    /// What also fails with nothing reverted, as a test may after several runs, has noticed nothing.
    fn confirm(&mut self, attempts: &mut [&mut Attempt]) -> Result<()> {
        let noticed: Vec<&mut &mut Attempt> = attempts.iter_mut().filter(|it| it.was_noticed_in_a_run()).collect();
        if noticed.is_empty() {
            return Ok(());
        }

        let witnesses = BTreeSet::from_iter(noticed.iter().flat_map(|attempt| attempt.noticed_by.clone()));
        let only = match &self.first {
            Selection::KnownFailures => Selection::KnownFailures,
            _ if self.trials.can_select && !witnesses.is_empty() => Selection::Tests(witnesses.into_iter().collect()),
            _ => Selection::All,
        };
        let control = self.trials.run(Trial::new("with nothing reverted", self.trials.change.head, &only))?;
        let failed = judge::failed_tests(self.trials.base_run, &control);
        for attempt in noticed {
            let is_sound = if attempt.noticed_by.is_empty() {
                control.exit == Exit::SUCCESS
            } else {
                attempt.noticed_by.iter().any(|id| failed.binary_search(id).is_err())
            };
            if !is_sound {
                attempt.result = HunkResult::NotTried;
            }
        }
        Ok(())
    }

    fn run(&mut self, attempt: &Attempt, commit: &Commit, set_up_for: &Commit, only: &Selection) -> Result<TestRun> {
        self.run_past_chance(Trial { set_up_for, ..Trial::new(&reverted(attempt.hunk), commit, only) })
    }

    fn run_in_time(&mut self, trial: Trial) -> Result<TestRun> {
        let limit = Some(self.patience.min(self.deadline.saturating_duration_since(Instant::now())));
        self.trials.run(Trial { limit, ..trial })
    }

    fn result(&self, run: &TestRun) -> HunkResult {
        let has_unnamed_test = self.proof.grade == Grade::ExitCode && self.proof.check.is_none();
        match judge::hunk_result(self.trials.base_run, self.head_run, run) {
            HunkResult::Timeout if Instant::now() >= self.deadline => HunkResult::NotTried,
            // That test may be what made the command fail.
            HunkResult::Unnoticed if has_unnamed_test && run.exit != Exit::SUCCESS => HunkResult::Incidental,
            result => result,
        }
    }

    fn decide(&self, attempt: &mut Attempt, run: &TestRun) {
        attempt.conclude(self.result(run));
        attempt.noticed_by = judge::newly_failed(self.trials.base_run, self.head_run, run);
    }
}

fn reverted(hunk: &CodeHunk) -> String {
    format!("with {} reverted", hunk.place())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::code_hunk::HunkKind;

    #[test]
    fn earlier_results_count_only_for_the_same_hunks() {
        use HunkResult::{NotTried, Noticed};
        let all = ["a", "b"].map(|path| CodeHunk::whole_file(path, HunkKind::Logic));
        let noticed = |path: &str| RevertedHunk { path: path.into(), line: 1, result: Noticed, with: Vec::new() };
        for (paths, expected) in [("a b", Noticed), ("a a b", NotTried), ("a", NotTried)] {
            let earlier = Vec::from_iter(paths.split(' ').map(noticed));
            assert_eq!(Vec::from_iter(attempts(&all, &earlier).iter().map(|it| it.result)), [expected; 2], "{paths}");
        }
    }
}
