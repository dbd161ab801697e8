//! Compares the cases of parametrised tests by their number, since a case's id changes with its values.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{TestReport, test_function};

/// How many cases each test has.
pub struct Tables<'a>(BTreeMap<&'a str, usize>);

impl<'a> Tables<'a> {
    pub fn of(ids: impl Iterator<Item = &'a String>) -> Self {
        let mut tables = BTreeMap::new();
        ids.for_each(|id| *tables.entry(test_function(id)).or_default() += 1);
        Self(tables)
    }

    /// Those of the test that this id belongs to.
    pub fn cases(&self, id: &str) -> usize {
        self.0.get(test_function(id)).copied().unwrap_or_default()
    }
}

/// The cases that fail `earlier` and are gone `now`, although their test passes with no fewer cases.
pub fn replaced_cases<'a>(earlier: &'a TestReport, now: &TestReport) -> BTreeSet<&'a String> {
    let had = Tables::of(earlier.passed().chain(earlier.failed()));
    let has = Tables::of(now.passed());
    earlier.failed().filter(|id| !now.tests.contains_key(*id) && has.cases(id) >= had.cases(id)).collect()
}
