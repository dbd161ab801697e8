//! go test, read from what it prints. An id is `package::Test/subtest`.

mod panics;
mod selection;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::str::Lines;

use super::{Finished, Request, Runner, pattern};
use crate::model::TestOutcome::{Failed, Passed, Skipped};
use crate::model::{Result, TestOutcome, TestReport};

pub struct Go;

impl Runner for Go {
    fn prepare(&self, request: &Request) -> Result<Vec<String>> {
        // Go replays cached passes unless it is given a count.
        Ok(vec![request.before_own("GOFLAGS", &format!("-v -count=1{}", selection::flags(request)?), " ")])
    }

    fn read(&self, run: &Finished) -> Option<TestReport> {
        Some(parse(run.output)).filter(|report| *report != TestReport::default())
    }

    fn can_select(&self) -> bool {
        true
    }

    fn tests_in<'a>(&self, report: &'a TestReport, path: &str, text: &str) -> Vec<&'a String> {
        if !path.ends_with("_test.go") {
            return Vec::new();
        }
        let functions: BTreeSet<&str> = selection::functions(text).collect();
        let methods: BTreeSet<&str> = selection::methods(text).collect();
        let is_written = |test: &str| {
            let mut levels = test.split('/');
            levels.next().is_some_and(|name| functions.contains(name)) || levels.any(|name| methods.contains(name))
        };
        let named = report.tests.keys().filter_map(|id| Some((id, id.split_once("::")?)));
        let named: Vec<_> = named.filter(|(_, (_, test))| is_written(test)).collect();

        // Other packages may use the same names. An import path ends with the folder's path in its module.
        let shared = |package: &str| {
            package.rsplit('/').zip(path.rsplit('/').skip(1)).take_while(|(one, other)| one == other).count()
        };
        let packages = named.iter().map(|(_, (package, _))| *package);
        let own = packages.max_by_key(|package| (shared(package), Reverse(package.len())));
        named.into_iter().filter(|(_, (package, _))| Some(*package) == own).map(|(id, _)| id).collect()
    }
}

fn with_parents(test: &str) -> impl Iterator<Item = &str> {
    test.match_indices('/').map(|(end, _)| &test[..end]).chain([test])
}

/// What has been printed since the last package ended. A package is named only after its tests.
#[derive(Default)]
struct Package<'a> {
    tests: Vec<(&'a str, TestOutcome)>,
    has_ended: bool,
    /// Whether the running test, or one of its subtests, has printed a message.
    has_logged: bool,
    /// The test that panicked by its own mistake.
    mistaken: Option<&'a str>,
}

impl<'a> Package<'a> {
    fn read(&mut self, line: &'a str, following: Lines) {
        if let Some(found) = pattern!(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$").captures(line) {
            let [word, name] = found.extract().1;
            let outcome = match word {
                "PASS" => Passed,
                "SKIP" => Skipped,
                _ => Failed,
            };
            self.tests.push((name, outcome));
            // `t.Errorf` prints like `t.Logf`, and the test goes on to use the value that it has complained of.
            if !self.has_logged && panics::start_with_mistake(following) {
                self.mistaken = Some(name);
            }
        } else if pattern!(r"^=== RUN +[^/]+$").is_match(line) {
            self.has_logged = false;
        } else if pattern!(r"^ +\S+\.go:\d+: ").is_match(line) {
            self.has_logged = true;
        } else if line == "PASS" || line == "FAIL" {
            self.has_ended = true;
        }
    }

    fn add_to(self, report: &mut TestReport, package: &str) {
        for (name, outcome) in self.tests {
            report.add(format!("{package}::{name}"), outcome);
        }
        // Its parents have failed with it.
        let mistaken = self.mistaken.into_iter().flat_map(with_parents);
        report.mistaken.extend(mistaken.map(|name| format!("{package}::{name}")));
    }
}

fn parse(output: &str) -> TestReport {
    let mut report = TestReport::default();
    if !output.contains("ok  \t") && !output.contains("FAIL\t") {
        return report;
    }
    let mut package = Package::default();
    let mut lines = output.lines();
    while let Some(line) = lines.next() {
        let Some(found) = pattern!(r"^(?:ok  |FAIL)\t(\S+)").captures(line) else {
            package.read(line, lines.clone());
            continue;
        };
        if line.ends_with(" failed]") {
            let error = output.lines().find(|line| pattern!(r"^\S+\.go:\d+:\d+: ").is_match(line));
            report.load_errors.push(error.unwrap_or(line).into());
        } else {
            report.unfinished |= !package.has_ended;
        }
        std::mem::take(&mut package).add_to(&mut report, &found[1]);
    }
    report
}
