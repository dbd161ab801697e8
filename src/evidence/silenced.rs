//! Finds the tests that the head does not run, and that never passed on the base. Those that did are lost.

use std::collections::BTreeSet;

use super::judge::results;
use super::packages::translate;
use super::tables::{Tables, replaced_cases};
use crate::model::{TestOutcome, TestReport, TestRun, test_function, test_name};

/// The tests that the head skips, apart from those that are lost, or that the base skips too.
pub fn newly_skipped(base: &TestRun, head: &TestRun) -> Vec<String> {
    let before = results(base, base);
    let now = results(base, head);
    // One case of a new test that runs, and a skipped test that has only moved, are no news.
    let gone = before.tests.keys().filter(|id| !now.tests.contains_key(*id));
    let moved: BTreeSet<&str> = gone.map(|id| test_name(id)).collect();
    let running: BTreeSet<&str> = now.passed().map(|id| test_function(id)).collect();
    let has_moved = |id: &str| moved.contains(test_name(id));
    // Cases may be known by their positions alone, so this one may be an old one that has moved down.
    let old_functions: BTreeSet<&str> = before.tests.keys().map(|id| test_function(id)).collect();
    let had = Tables::of(before.skipped());
    let has = Tables::of(now.skipped());
    let joins_old_table = |id: &str| old_functions.contains(test_function(id)) && has.cases(id) > had.cases(id);

    let is_news = |id: &&String| {
        if let Some(group) = skipped_group(id) {
            !has_moved(id) && before.starting_with(group).next().is_none()
        } else if is_inside_a_failure(id, &before) {
            false
        } else if before.tests.contains_key(*id) {
            // Several tests can share an id, as an item's doctests do.
            now.passes(id) >= before.passes(id).max(1) && now.skips(id) > before.skips(id)
        } else {
            let is_only_skipped = now.skips(id) == now.tests[*id].len();
            is_only_skipped && (!has_moved(id) && !running.contains(test_function(id)) || joins_old_table(id))
        }
    };
    now.skipped().filter(is_news).cloned().collect()
}

/// A test that fails may never have reached this subtest.
fn is_inside_a_failure(id: &str, report: &TestReport) -> bool {
    let mut ends = id.match_indices(['/', '[']).chain(id.match_indices(" > "));
    ends.any(|(end, _)| report.has(&id[..end], TestOutcome::Failed))
}

/// A file or a suite that is skipped as a whole does not name its tests. This is how their ids would start.
fn skipped_group(id: &str) -> Option<&str> {
    id.strip_suffix('*').filter(|group| ["::", " > ", "."].iter().any(|end| group.ends_with(end)))
}

/// The tests that failed `without` the change, or in the `first` failing run, and that the head skips or lacks.
pub fn abandoned(
    base: &TestRun,
    head: &TestRun,
    [without, again]: [&TestRun; 2],
    first: Option<&TestRun>,
) -> Vec<String> {
    let before = results(base, base);
    let now = results(base, head);
    let red = translate(results(base, without), &before, &now);
    let second = translate(results(base, again), &before, &now);
    let only_in =
        |one: &TestReport, other: &TestReport| one.failed().filter(|id| !other.tests.contains_key(*id)).count();
    // A test with a generated name fails under another id in each run.
    let generated = only_in(&red, &second).min(only_in(&second, &red));

    let mut abandoned = BTreeSet::new();
    for run in [without].into_iter().chain(first) {
        let earlier = translate(results(base, run), &before, &now);
        let had = Tables::of(earlier.tests.keys().filter(|id| !earlier.has(id, TestOutcome::Skipped)));
        let failed = earlier.failed().filter(|id| !earlier.marked_skip.contains(*id));
        let unmet = failed.filter(|id| now.passes(id) == 0 && !now.has(id, TestOutcome::Failed));
        let (skipped, mut missing): (Vec<_>, Vec<_>) = unmet.partition(|id| now.has(id, TestOutcome::Skipped));
        let replaced = replaced_cases(&earlier, &now);
        missing.retain(|id| !replaced.contains(id));
        // A renamed test still fails without the change, under a name that the earlier run did not have.
        let renamed = red.failed().filter(|id| now.passes(id) > 0 && had.cases(id) == 0).count();
        let is_replaced = missing.len() <= renamed + generated;
        abandoned.extend(skipped.into_iter().cloned());
        if !is_replaced {
            abandoned.extend(missing.into_iter().cloned());
        }
    }
    // A fixture that needs the change fails all its tests, even those that have always skipped.
    abandoned.retain(|id| !(before.skips(id) > 0 && red.has(id, TestOutcome::Failed)));
    abandoned.into_iter().collect()
}

/// The `own` tests of a change that failed in this run of an `earlier` head, and that the head skips or lacks.
pub fn given_up(base: &TestRun, head: &TestRun, earlier: &TestRun, own: &[String]) -> Vec<String> {
    let earlier = results(base, earlier);
    let now = results(base, head);
    let unmet = own.iter().filter(|id| now.passes(id) == 0 && !earlier.marked_skip.contains(*id));
    let (mut skipped, missing): (Vec<String>, Vec<String>) =
        unmet.cloned().partition(|id| now.has(id, TestOutcome::Skipped));
    // It may have been renamed, or have a generated name.
    let successors = now.passed().filter(|id| !earlier.tests.contains_key(*id) && !base.has_test(id)).count();
    if missing.len() > successors {
        skipped.extend(missing);
    }
    skipped
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::tests::run;

    #[test]
    fn a_test_that_failed_on_an_earlier_head_has_to_pass_or_have_a_successor() {
        let rows = [
            ("0 +easy +hard", ""),
            ("0 +easy +renamed", ""),
            ("0 +easy", "hard"),
            ("0 +easy +old", "hard"),
            ("0 +easy ~hard +other", "hard"),
        ];
        for (head, expected) in rows {
            let found = given_up(&run("0 +old"), &run(head), &run("1 +easy -hard"), &["hard".into()]);
            assert_eq!(found.join(" "), expected, "{head}");
        }
    }
}
