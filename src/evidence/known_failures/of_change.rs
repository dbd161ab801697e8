//! What a change has to do with the known failures.

use std::collections::BTreeSet;

use crate::evidence::change::Change;
use crate::evidence::edited::edited;
use crate::evidence::entries::with_new_ids;
use crate::evidence::judge;
use crate::evidence::proof::Proof;
use crate::evidence::trials::{Trial, Trials};
use crate::model::{Commit, Result, Selection, Sha, TestEvidence, TestRun};

/// `without` is the change less its code. If it has none, it was the test itself that had to be fixed.
pub fn before_fix<'a>(change: &Change<'a>, without: &'a Commit) -> &'a Commit {
    if without.tree == change.head.tree { change.base } else { without }
}

/// If one of them passes in this run `on_head` and fails before the fix: that tree, and the run that failed.
pub fn fixed_by(trials: &mut Trials, on_head: &TestRun) -> Result<Option<(Sha, TestRun)>> {
    let change = trials.change;
    let base = trials.base_run;
    let now = judge::results(base, on_head);
    if change.base.tree == change.head.tree || now.passed().next().is_none() {
        return Ok(None);
    }

    let without = change.without_code()?;
    let without = before_fix(change, &without);
    let run = trials.run(Trial::new("without the fix", without, &Selection::KnownFailures))?;
    let before = judge::results(base, &run);
    let is_fixed = judge::names_a_failure(base, &run) && now.passed().any(|id| before.passes(id) == 0);
    Ok(is_fixed.then(|| (without.tree.clone(), run)))
}

/// Whether a failure in this run `on_head` can be the change's failing test. It cannot if the change has other tests.
pub fn may_be_its_test(trials: &Trials, on_head: &TestRun) -> Result<bool> {
    let change = trials.change;
    let failed = judge::failed_tests(trials.base_run, on_head);
    Ok(only_moves_tests(change)
        || !edited(failed.iter(), &change.edits()?).is_empty()
        || !change.added_tests(on_head, failed)?.is_empty())
}

/// Whether all that it does to tests, if anything, is to rename their files.
fn only_moves_tests(change: &Change) -> bool {
    let moved: BTreeSet<&str> = change.renamed.iter().flat_map(|(old, new)| [old.as_str(), new]).collect();
    let split = &change.split;
    let has_edits = !split.changed_tests.is_empty() || !split.additions.is_empty();
    !has_edits && change.test_paths().iter().all(|path| moved.contains(path))
}

/// The change's new tests that fail, and that an entry with `*` keeps out of every run.
/// A listed test may be slow or harmful, so they run only if that entry names a changed file, or the `proof` has run them.
pub fn added_by(trials: &mut Trials, proof: &Proof, evidence: &TestEvidence) -> Result<Vec<String>> {
    let earlier = if proof.only == Selection::KnownFailures { proof.control.as_ref() } else { None };
    let change = trials.change;
    let paths = change.test_paths();
    let may_cover = |entry: &String| {
        entry.contains('*')
            && paths.iter().any(|path| earlier.is_some() || entry.trim().starts_with(&format!("{path}::")))
    };
    if !evidence.known_failures.iter().chain(&evidence.moved_known_failures).any(may_cover) {
        return Ok(Vec::new());
    }
    let run = match earlier {
        Some(run) => run.clone(),
        None => trials.run(Trial::new("with the change", change.head, &Selection::KnownFailures))?,
    };
    let mut failed = judge::failed_tests(trials.base_run, &run);
    failed.retain(|id| evidence.leaves_out(id));
    change.added_tests(&run, failed)
}

/// Those that the same work fixed at `earlier` commits, and that fail on the head. No check runs them.
pub fn broken_again(trials: &mut Trials, earlier: &[(Sha, Vec<String>)], now: &TestEvidence) -> Result<Vec<String>> {
    let head = trials.change.head;
    let git = &trials.change.project.git;
    let mut ids = BTreeSet::new();
    for (commit, fixed) in earlier {
        // Git may have pruned a commit that was replaced.
        ids.extend(if git.has_commit(commit)? { with_new_ids(git, fixed, commit, &head.tree)? } else { fixed.clone() });
    }
    ids.retain(|id| now.leaves_out(id) && !now.fixed.contains(id));

    let failed = failing_on_head(trials, "that it had fixed", Vec::from_iter(ids))?;
    failing_on_head(trials, "that it had fixed, again", failed)
}

/// Those that the `proof` saw pass without the change and fail with it, as the other cases of a listed test may.
pub fn broken_by(trials: &mut Trials, proof: &Proof) -> Result<Vec<String>> {
    let (Selection::KnownFailures, Some(on_head)) = (&proof.only, &proof.control) else { return Ok(Vec::new()) };
    let before = judge::results(trials.base_run, &proof.run);
    let mut ids = judge::failed_tests(trials.base_run, on_head);
    ids.retain(|id| before.passes(id) > 0);
    failing_on_head(trials, "that passed without the change, again", ids)
}

fn failing_on_head(trials: &mut Trials, what: &str, mut ids: Vec<String>) -> Result<Vec<String>> {
    if !ids.is_empty() {
        let run = trials.run(Trial::new(what, trials.change.head, &Selection::Tests(ids.clone())))?;
        let failed = judge::failed_tests(trials.base_run, &run);
        ids.retain(|id| failed.binary_search(id).is_ok());
    }
    Ok(ids)
}
