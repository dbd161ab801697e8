//! Matches the tests that a reviewer names for the premise's criteria with the tests that passed.

use std::collections::BTreeSet;

use crate::model::{CriterionTest, TestReport, test_function};

/// Those of `named` whose test passed, each with the test's full id.
pub fn confirmed(named: &[CriterionTest], report: &TestReport) -> Vec<CriterionTest> {
    let confirm =
        |named: &CriterionTest| Some(CriterionTest { test: passed(named.test.trim(), report)?.into(), ..*named });
    named.iter().filter_map(confirm).collect()
}

/// `name` is an id, or the end of only one. Without parameters, it stands for all the cases of its test.
fn passed<'a>(name: &'a str, report: &'a TestReport) -> Option<&'a str> {
    if report.tests.contains_key(name) {
        return (report.passes(name) > 0).then_some(name);
    }

    let is_named = |id: &&str| {
        let is_whole = |start: &str| start.is_empty() || ["::", " > ", ".", "/"].iter().any(|end| start.ends_with(end));
        id.strip_suffix(name).is_some_and(is_whole)
    };
    let cases = report.tests.keys().filter_map(|id| Some((id, [id, test_function(id)].into_iter().find(is_named)?)));
    let (cases, tests): (Vec<&String>, BTreeSet<&str>) = cases.unzip();
    let has_passed = tests.len() == 1 && cases.iter().all(|id| report.passes(id) > 0);
    if has_passed { tests.first().copied() } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::TestOutcome::*;
    use crate::rules::tests::fixtures::table;

    #[test]
    fn a_name_counts_only_if_it_means_one_test_and_that_passed() {
        let mut report = TestReport::default();
        for id in ["a.py::one", "a.py::twin", "a.py::each[1]", "a.py::each[2]", "a.py::some[1]", "a.js::sum > adds up"]
        {
            report.add(id, Passed);
        }
        report.add("b.py::twin", Skipped);
        report.add("a.py::some[2]", Skipped);
        report.add("a.py::red", Failed);
        let rows = [
            ("a.py::twin", Some("a.py::twin")),
            (" one ", Some("a.py::one")),
            ("each", Some("a.py::each")),
            ("some[1]", Some("a.py::some[1]")),
            ("adds up", Some("a.js::sum > adds up")),
        ];
        let unconfirmed = ["twin", "b.py::twin", "some", "red", "ne", "up", "b.py::one", "a.py", ""];
        let rows = rows.into_iter().chain(unconfirmed.map(|name| (name, None)));

        table(&Vec::from_iter(rows.map(|(name, id)| (name, id.map(String::from)))), |name| {
            confirmed(&[CriterionTest { criterion: 1, test: name.to_string() }], &report).pop().map(|it| it.test)
        });
    }
}
