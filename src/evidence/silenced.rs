//! Finds the tests that the head does not run, and that never passed on the base. Those that did are lost.

use std::collections::{BTreeMap, BTreeSet};

use super::judge::results;
use super::packages::translate;
use crate::model::{TestOutcome, TestReport, TestRun, test_function, test_name};

/// The tests that the head skips, and that the base lacks.
pub fn newly_skipped(before: &TestReport, now: &TestReport) -> Vec<String> {
    // One case of a new test that runs, and a skipped test that has only moved, are no news.
    let gone = before.tests.keys().filter(|id| !now.tests.contains_key(*id));
    let moved: BTreeSet<&str> = gone.map(|id| test_name(id)).collect();
    let running: BTreeSet<&str> = now.passed().map(|id| test_function(id)).collect();
    let is_new = |id: &str| !before.tests.contains_key(id) && !moved.contains(test_name(id));
    // Cases may be known by their positions alone, so this one may be an old one that has moved down.
    let old_functions: BTreeSet<&str> = before.tests.keys().map(|id| test_function(id)).collect();
    let had = by_function(before.skipped());
    let has = by_function(now.skipped());
    let joins_old_table = |id: &str| {
        !before.tests.contains_key(id) && old_functions.contains(test_function(id)) && cases(&has, id) > cases(&had, id)
    };

    let is_news = |id: &&String| {
        if let Some(group) = skipped_group(id) {
            let first = before.tests.range(group.to_owned()..).next();
            is_new(id) && first.is_none_or(|(old, _)| !old.starts_with(group))
        } else if before.passes(id) > 0 {
            // Several tests can share an id, as an item's doctests do.
            now.passes(id) >= before.passes(id) && now.skips(id) > before.skips(id)
        } else {
            let is_only_skipped = now.skips(id) == now.tests[*id].len();
            is_only_skipped && (is_new(id) && !running.contains(test_function(id)) || joins_old_table(id))
        }
    };
    now.skipped().filter(is_news).cloned().collect()
}

/// A file or a suite that is skipped as a whole does not name its tests. This is how their ids would start.
fn skipped_group(id: &str) -> Option<&str> {
    id.strip_suffix('*').filter(|group| group.ends_with("::") || group.ends_with(" > "))
}

/// The tests that failed `without` the change, or in the `first` failing run, and that the head skips or lacks.
pub fn abandoned(base: &TestRun, head: &TestRun, without: &TestRun, first: Option<&TestRun>) -> Vec<String> {
    let before = results(base, base);
    let now = results(base, head);
    let red = translate(results(base, without), &before, &now);
    let has = by_function(now.passed());

    let mut abandoned = BTreeSet::new();
    for run in [without].into_iter().chain(first) {
        let earlier = translate(results(base, run), &before, &now);
        let had = by_function(earlier.tests.keys().filter(|id| !earlier.has(id, TestOutcome::Skipped)));
        let unmet = earlier.failed().filter(|id| now.passes(id) == 0 && !now.has(id, TestOutcome::Failed));
        let (skipped, mut missing): (Vec<_>, Vec<_>) = unmet.partition(|id| now.has(id, TestOutcome::Skipped));
        missing.retain(|id| cases(&has, id) < cases(&had, id));
        // A renamed test still fails without the change, under a name that the earlier run did not have.
        let renamed = red.failed().filter(|id| now.passes(id) > 0 && !had.contains_key(test_function(id))).count();
        let is_replaced = missing.len() <= renamed;
        abandoned.extend(skipped.into_iter().cloned());
        if !is_replaced {
            abandoned.extend(missing.into_iter().cloned());
        }
    }
    abandoned.into_iter().collect()
}

fn by_function<'a>(ids: impl Iterator<Item = &'a String>) -> BTreeMap<&'a str, Vec<&'a String>> {
    let mut functions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    ids.for_each(|id| functions.entry(test_function(id)).or_default().push(id));
    functions
}

/// How many cases the test of this id has among `functions`.
fn cases(functions: &BTreeMap<&str, Vec<&String>>, id: &str) -> usize {
    functions.get(test_function(id)).map_or(0, Vec::len)
}
