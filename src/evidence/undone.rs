//! Tells the tests that the land lane's builder has lost from those that a person or the base took away.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use super::judge;
use crate::model::{Exit, TestOutcome, TestReport, TestRun, test_function};

/// The corners of a merge. The head holds `delivered` and `base`, which both come from `fork`, and the builder's work.
pub struct Corners<T> {
    pub fork: T,
    pub delivered: T,
    pub base: T,
    pub head: T,
}

impl<T> Corners<T> {
    /// What changed from either side to the head, unless the other side brought that change.
    pub fn by_builder<C: Ord, E>(
        &self,
        mut changes: impl FnMut(&T, &T) -> Result<BTreeSet<C>, E>,
    ) -> Result<BTreeSet<C>, E> {
        let mut found = BTreeSet::new();
        for (side, other) in [(&self.delivered, &self.base), (&self.base, &self.delivered)] {
            let brought = changes(&self.fork, other)?;
            found.extend(changes(side, &self.head)?.into_iter().filter(|change| !brought.contains(change)));
        }
        Ok(found)
    }
}

impl Corners<TestRun> {
    /// The tests that ran on either side, whether or not they passed, and that the builder removed or skipped.
    pub fn lost(&self) -> BTreeSet<String> {
        let Ok(lost) = self.by_builder(|from, to| Ok::<_, Infallible>(missing(&self.base, from, to)));
        lost
    }

    /// Whether every test that was delivered is known by name. A run that fails may have stopped early.
    pub fn names_every_test(&self) -> bool {
        self.has_names() && self.delivered.exit == Exit::SUCCESS
    }

    pub fn has_names(&self) -> bool {
        !judge::runners(&self.base, &self.head).is_empty()
    }
}

/// Cases are counted for each function, since parameters may be random or numbered. One that failed must be there itself.
fn missing(base: &TestRun, from: &TestRun, to: &TestRun) -> BTreeSet<String> {
    let before = judge::results(base, from);
    let now = judge::results(base, to);
    // What a broken run lacks may only have been kept from running.
    if to.exit != Exit::SUCCESS && (now.unfinished || !now.load_errors.is_empty()) {
        return BTreeSet::new();
    }

    let has = cases_by_function(&now);
    let fewer = cases_by_function(&before).into_iter().filter(|(function, had)| has.get(function) < Some(had));
    let dodged = before.failed().filter(|id| now.passes(id) == 0 && !now.has(id, TestOutcome::Failed));
    fewer.map(|(function, _)| function).chain(dodged.map(|id| test_function(id))).map(String::from).collect()
}

fn cases_by_function(report: &TestReport) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    for (id, outcomes) in &report.tests {
        for _ in outcomes.iter().filter(|outcome| **outcome != TestOutcome::Skipped) {
            *counts.entry(test_function(id)).or_default() += 1;
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Reporters, TestRunner};

    /// `a` passes, `!a` fails and `~a` is skipped. `?` is a file that cannot be loaded.
    fn run(tests: &str) -> TestRun {
        let mut report = TestReport::default();
        for test in tests.split_whitespace() {
            match test.split_at(1) {
                ("?", _) => report.load_errors.push("cannot import".into()),
                ("!", id) => report.add(id, TestOutcome::Failed),
                ("~", id) => report.add(id, TestOutcome::Skipped),
                _ => report.add(test, TestOutcome::Passed),
            }
        }
        TestRun {
            exit: if tests.contains(['!', '?']) { Exit::Code(1) } else { Exit::SUCCESS },
            millis: 0,
            excerpt: String::new(),
            reporters: Reporters::All,
            reports: BTreeMap::from([(TestRunner::Pytest, report)]),
            setup_failed: false,
        }
    }

    #[test]
    fn only_what_neither_side_took_away_is_the_builders_loss() {
        // The fork, what was delivered, the base and the head.
        let rows = [
            ("it makes a failing test pass", ["a", "a !b", "a", "a b"], ""),
            ("it deletes a failing test", ["a", "a !b", "a", "a"], "b"),
            ("it skips a failing test", ["a", "a !b", "a", "a ~b"], "b"),
            ("it deletes the new test", ["a", "a b", "a", "a"], "b"),
            ("it deletes an old test", ["a b", "a b", "a b", "a"], "b"),
            ("it drops the base's new test in a conflict", ["a", "a b", "a c", "a b"], "c"),
            ("a person deleted a test", ["a b", "a", "a b", "a"], ""),
            ("a person deleted one, and it another", ["a b c", "a c", "a b c", "a"], "c"),
            ("the base deleted a test", ["a b", "a b", "a", "a"], ""),
            ("a file did not load, and it deletes a test", ["a b", "?", "a b", "a"], "b"),
            ("parameters are random", ["a[1]", "a[2]", "a[1]", "a[3]"], ""),
            ("it deletes a case", ["a[1] a[2]", "a[1] a[2]", "a[1] a[2]", "a[1]"], "a"),
            ("it swaps a failing case for another", ["a[1]", "a[1] !a[2]", "a[1]", "a[1] a[3]"], "a"),
        ];
        for (story, runs, lost) in rows {
            let [fork, delivered, base, head] = runs.map(run);
            let found = Vec::from_iter(Corners { fork, delivered, base, head }.lost());
            assert_eq!(found.join(" "), lost, "{story}");
        }
    }
}
