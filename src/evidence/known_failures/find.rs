//! Finds the tests that have to be left out for the test command to pass.

use std::collections::BTreeSet;

use super::listing;
use crate::checks::Checkout;
use crate::config::{Config, names_a_test};
use crate::evidence::runners::{can_select, to_leave_out};
use crate::evidence::test_run::{TestSpec, run_tests};
use crate::model::{Exit, Result, TestRun};

/// When more fail, the cause is the setup and not the tests.
pub const MOST: usize = 50;
/// How many runs may fail by chance alone.
const MOST_CHANCES: usize = 3;

#[derive(Debug, Default, PartialEq)]
pub struct Failures {
    pub known: Vec<String>,
    /// They failed once, and not in the next run.
    pub flaky: BTreeSet<String>,
}

/// `run` is of the whole suite, and `run_without` runs that less these tests. Leaving out one failure can reveal
/// another, as behind `a && b`. None if no list was seen to make the command pass.
pub fn find(mut run: TestRun, mut run_without: impl FnMut(&[String]) -> Result<TestRun>) -> Result<Option<Failures>> {
    let mut failures = Failures::default();
    let mut chances = 0;
    while run.exit != Exit::SUCCESS {
        let failed = to_leave_out(&run);
        let can_list = |id: &String| names_a_test(id) && !failures.known.contains(id);
        let is_hopeless = run.exit == Exit::TimedOut || failed.is_empty() || !failed.iter().all(can_list);
        if is_hopeless || failures.known.len() + failed.len() > MOST || chances == MOST_CHANCES {
            return Ok(None);
        }

        run = run_without(&failures.known)?;
        let again = to_leave_out(&run);
        failures.flaky.extend(failed.difference(&again).cloned());
        if failed.is_disjoint(&again) {
            chances += 1;
        } else {
            failures.known.extend(failed.intersection(&again).cloned());
            run = run_without(&failures.known)?;
        }
    }

    failures.flaky.retain(|id| !failures.known.contains(id));
    let has_passed = run.reports.values().any(|report| report.passed().next().is_some());
    Ok(has_passed.then_some(failures))
}

/// The entries to add for this failed `run` of a check, with those for the failures that it never reached.
pub fn to_list(checkout: &Checkout, config: &Config, check: &str, run: &TestRun, log: &str) -> Result<Vec<String>> {
    let without = |more: &[String]| {
        let config = listing(config, &[&config.evidence.known_failures, more].concat());
        Ok(run_tests(checkout, &config, &TestSpec { check, ..TestSpec::new(run.reporters, log) })?.0)
    };
    let found = if can_select(run) { find(run.clone(), without)? } else { None };
    let known = found.map(|failures| failures.known).filter(|known| !known.is_empty());
    Ok(known.unwrap_or_else(|| Vec::from_iter(to_leave_out(run))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::tests::run;

    #[test]
    fn only_failures_that_recur_are_listed_and_only_if_the_rest_then_passes() {
        let many: String = (0..=MOST).map(|number| format!(" -{number}")).collect();
        // Each run, after the tests that it must leave out. Then the known and the flaky tests.
        let rows: &[(&[&str], Option<&str>)] = &[
            (&[": +a -b", ": +a -b", "b: +a"], Some("b/")),
            (&[": -a", ": -a", "a: +b -c", "a: +b -c", "a c: +b"], Some("a c/")),
            (&[": +a -b -c", ": +a +b -c", "c: +a +b"], Some("c/b")),
            (&[": +a -b", ": +a +b"], Some("/b")),
            (&[": -a", ": -b", ": -a", ": -b"], None),
            (&[": +a -b", ": +a -b", "b: +a -b"], None),
            (&[": +a -b", ": +a -b", "b: +a !"], None),
            (&[": -a", ": -a", "a:"], None),
            (&[": !"], None),
            (&[": +a -*"], None),
            (&[&format!(": +a{many}")], None),
        ];
        for (runs, expected) in rows {
            let mut script = runs.iter().map(|run| run.split_once(':').unwrap());
            let mut next = |known: &[String]| {
                let (left_out, results) = script.next().unwrap();
                assert_eq!(known.join(" "), left_out, "{runs:?}");
                let has_failed = results.contains(['-', '!']);
                Ok(run(&format!("{} {results}", u8::from(has_failed))))
            };
            let found = find(next(&[]).unwrap(), next).unwrap();
            let found = found.map(|it| format!("{}/{}", it.known.join(" "), Vec::from_iter(it.flaky).join(" ")));
            assert_eq!((found.as_deref(), script.next()), (*expected, None), "{runs:?}");
        }
    }
}
