//! Gathers the texts and the runs that tell a lost test from one that only has another id.

use std::collections::HashMap;

use super::{Missing, Places};
use crate::evidence::as_written::Observed;
use crate::evidence::change::{Change, WrittenTests};
use crate::evidence::proof::Proof;
use crate::evidence::test_text::TestTexts;
use crate::evidence::trials::{Trial, Trials};
use crate::evidence::{failing_base, judge, runners};
use crate::model::{Exit, Result, Selection, TestRun};

/// Runs the base once more if that could explain a missing test.
pub fn find(
    trials: &mut Trials,
    head_run: &TestRun,
    proof: &Proof,
    old: &WrittenTests,
    as_written: &Observed,
) -> Result<Missing> {
    let mut missing = Missing::between(&failing_base::as_if_fixed(trials.base_run), head_run);
    if missing.lost.is_empty() {
        return Ok(missing);
    }
    let base = trials.base_run;
    missing.rank(&judge::failed_tests(base, base), &judge::results(base, &proof.run));
    forgive_edits(trials.change, &mut missing, [base, head_run], as_written)?;
    missing.note_stable(&proof.run);
    proof.control.iter().for_each(|control| missing.note_stable(control));

    let generated = missing.may_be_generated();
    // A deleted test whose file is not known must not pass for a replayed one.
    let is_placed = |path: &String| old.paths.contains(path) || !trials.change.is_deleted(path);
    let mut replayed = missing.may_be_replayed(&old.ids);
    if !trials.change.paths().all(is_placed) {
        replayed.clear();
    }
    if generated.is_empty() && replayed.is_empty() {
        return Ok(missing);
    }

    let is_selected = trials.can_select && replayed.is_empty();
    let only = if is_selected { Selection::Tests(generated) } else { Selection::All };
    let again = trials.run(Trial::new("on the base, again", trials.change.base, &only))?;
    // A run that broke lacks tests for another reason.
    let is_sound = if is_selected { judge::has_finished(&again) } else { again.exit == Exit::SUCCESS };
    if is_sound {
        missing.compare_with(&again, &replayed);
    }
    Ok(missing)
}

/// Forgives the tests that only have another id now.
fn forgive_edits(change: &Change, missing: &mut Missing, runs: [&TestRun; 2], as_written: &Observed) -> Result<()> {
    let ids = missing.ids();
    if ids.is_empty() {
        return Ok(());
    }
    let [base, head] = runs;
    let paths = change.source_paths();
    let before = change.files(change.base, &paths)?;
    let after = change.files(change.head, &paths)?;
    missing.note_code(Places::of(base, &ids, &before), &Places::of(head, &ids, &after));

    // A renamed file takes its tests along, edited or not.
    let texts: HashMap<&str, &str> = before.iter().map(|(path, text)| (*path, text.as_str())).collect();
    let tests_in = |path: &String| runners::tests_in(base, path, texts.get(path.as_str()).unwrap_or(&""));
    let renamed = change.renamed.keys().flat_map(tests_in).map(String::as_str).collect();
    // A test may run from a compiled copy of its file, which git knows nothing of.
    let tracked = change.project.git.modes(&change.base.tree)?;
    let built = missing.files().filter(|path| !tracked.contains_key(*path)).map(String::from);
    let changed = Vec::from_iter(change.paths().cloned().chain(built));
    missing.forgive_moved(&renamed, &changed.iter().map(String::as_str).collect());

    let texts = [TestTexts::of(&missing.lost, &before), TestTexts::of(missing.new_tests(), &after)];
    missing.forgive_edited(&texts, as_written);
    Ok(())
}
