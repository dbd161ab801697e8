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
        closest(id, candidates.get(name)?).cloned()
    };
    for (id, outcomes) in std::mem::take(&mut report.tests) {
        report.tests.entry(successor(&id).unwrap_or(id)).or_default().extend(outcomes);
    }
    report
}

/// A renamed module keeps the folders of its packages. None if that does not tell the candidates apart.
fn closest<'a>(id: &str, candidates: &[&'a String]) -> Option<&'a String> {
    let shared = |other: &str| other.rsplit('/').zip(id.rsplit('/')).take_while(|(one, other)| one == other).count();
    let most = candidates.iter().map(|other| shared(other)).max()?;
    let best = Vec::from_iter(candidates.iter().filter(|other| shared(other) == most));
    if let [only] = best[..] { Some(only) } else { None }
}

fn packages(report: &TestReport) -> BTreeSet<&str> {
    report.tests.keys().filter_map(|id| Some(id.split_once("::")?.0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_of_one_name_keep_their_packages() {
        let report = |ids: [&str; 3]| TestReport {
            tests: ids.map(|id| (id.into(), Vec::new())).into(),
            ..TestReport::default()
        };
        let old = report(["m::TestA", "m/a::TestA", "m/b::TestA"]);
        let new = report(["m/v2::TestA", "m/v2/a::TestA", "m/v2/b::TestA"]);
        let found = translate(old.clone(), &old, &new);
        assert_eq!(Vec::from_iter(found.tests.keys()), ["m/v2/a::TestA", "m/v2/b::TestA", "m::TestA"]);
    }
}
