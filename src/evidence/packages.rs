//! Follows tests through the renaming of a Go module or a crate, which changes the start of every id.

use std::collections::{BTreeSet, HashMap};

use crate::model::TestReport;

/// A `report` whose packages have the names that they have in `from`, with the ids that its tests have in `to`.
pub fn translate(mut report: TestReport, from: &TestReport, to: &TestReport) -> TestReport {
    let old = packages(from);
    let new = packages(to);
    let own = packages(&report);
    let is_new = |package: &str| !old.contains(package) && !own.contains(package);
    let mut candidates: HashMap<&str, Vec<&String>> = HashMap::new();
    for id in to.tests.keys() {
        if let Some((package, name)) = id.split_once("::")
            && is_new(package)
        {
            candidates.entry(name).or_default().push(id);
        }
    }
    if candidates.is_empty() {
        return report;
    }

    let successor = |id: &str| {
        let (_, name) = id.split_once("::").filter(|(package, _)| !new.contains(package))?;
        if let [only] = candidates.get(name)?[..] { Some(only.clone()) } else { None }
    };
    for (id, outcomes) in std::mem::take(&mut report.tests) {
        report.tests.entry(successor(&id).unwrap_or(id)).or_default().extend(outcomes);
    }
    report
}

fn packages(report: &TestReport) -> BTreeSet<&str> {
    report.tests.keys().filter_map(|id| Some(id.split_once("::")?.0)).collect()
}
