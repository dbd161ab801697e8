//! cargo test, read from what it prints. An id is `target::module::name`.

mod selection;
mod source;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;

pub(super) use source::{Reading, Source};

use super::{Finished, Request, Runner, pattern};
use crate::model::TestOutcome::{Failed, Passed, Skipped};
use crate::model::{Result, TestReport};

pub struct Cargo;

impl Runner for Cargo {
    /// This serves nextest too.
    fn prepare(&self, request: &Request) -> Result<Vec<String>> {
        selection::prepare(request)
    }

    fn read(&self, run: &Finished) -> Option<TestReport> {
        Some(parse(run.output)).filter(|report| *report != TestReport::default())
    }

    fn can_select(&self) -> bool {
        true
    }

    fn tests_in<'a>(&self, report: &'a TestReport, path: &str, text: &str) -> Vec<&'a String> {
        let functions = report.tests.keys().filter(|id| doctest(id).is_none());
        let mut found = Source::of(path, text).find(functions, readings);
        // A doctest's path starts at the workspace, which may be in a folder of the repository.
        let is_here = |id: &&String| doctest(id).is_some_and(|(file, _)| Path::new(path).ends_with(file));
        found.extend(report.tests.keys().filter(is_here));
        found
    }

    fn local_name<'a>(&self, id: &'a str) -> &'a str {
        let path = match doctest(id) {
            Some((file, "")) => file.rsplit('/').next().unwrap_or(file),
            Some((_, item)) => item,
            None => id,
        };
        path.rsplit("::").next().unwrap_or(path)
    }
}

fn readings(id: &str) -> Vec<Reading<'_>> {
    id.split_once("::").map(|(target, path)| Reading { target, path, is_outside_src: false }).into_iter().collect()
}

/// The file and the item of `crate::file - item`. The item is empty for the crate's own documentation.
fn doctest(id: &str) -> Option<(&str, &str)> {
    let (_, name) = id.split_once("::")?;
    Some(name.split_once(" - ").unwrap_or((name, ""))).filter(|(file, _)| file.contains('.'))
}

/// The output of one test binary, from `running 3 tests` to `test result:`.
#[derive(Default)]
struct Block<'a> {
    /// Each test's name, and whether it was ignored.
    tests: Vec<(&'a str, bool)>,
    failed: BTreeSet<&'a str>,
    /// The `no_run` doctests.
    only_compiled: BTreeSet<&'a str>,
    /// What follows is the tests' own output, which can look like results.
    echoing: bool,
}

impl<'a> Block<'a> {
    /// A child process can split `test name ... ok`, so failures are taken from the list at the end.
    fn read(&mut self, line: &'a str) {
        if line == "failures:" || line == "successes:" {
            self.echoing = true;
            self.failed.clear();
        } else if self.echoing {
            self.failed.extend(line.strip_prefix("    "));
        } else if let Some(found) =
            pattern!(r"test (.+?)(?: - should panic| - compile fail|( - compile))? \.\.\. (ignored)?").captures(line)
        {
            self.tests.extend(found.get(1).map(|name| (name.as_str(), found.get(3).is_some())));
            self.only_compiled.extend(found.get(2).and(found.get(1)).map(|name| name.as_str()));
        }
    }

    /// Returns false if the names do not add up to the summary's counts. Then only the failures are kept.
    fn finish(&self, target: &str, counts: [&str; 2], report: &mut TestReport) -> bool {
        let has_failed = |name| counts[1] != "0" && self.failed.contains(name);
        let outcome = |&(name, ignored): &(&'a str, bool)| match () {
            _ if ignored => Skipped,
            _ if has_failed(name) => Failed,
            _ => Passed,
        };
        let count = |wanted| self.tests.iter().filter(|test| outcome(test) == wanted).count().to_string();
        let adds_up = [count(Passed), count(Failed)] == counts;
        for test in self.tests.iter().filter(|test| adds_up || outcome(test) == Failed) {
            if self.only_compiled.contains(test.0) {
                report.load_errors.extend((outcome(test) == Failed).then(|| format!("{} does not compile", test.0)));
                continue;
            }
            // A doctest's name holds its line number, which any edit above it changes.
            report.add(format!("{target}::{}", pattern!(r"( -)? \(line \d+\)").replace(test.0, "")), outcome(test));
        }
        adds_up
    }
}

fn parse(output: &str) -> TestReport {
    let mut report = TestReport::default();
    let mut target = None;
    let mut has_many_blocks = false;
    let mut block = None::<Block>;
    if output.contains("\nerror: could not compile `") {
        let error = output.lines().find(|line| line.starts_with("error"));
        report.load_errors.extend(error.map(String::from));
    }
    if !output.contains("\nrunning ") {
        return report;
    }
    for line in output.lines() {
        if let Some(header) = pattern!(r"^ +(?:Running .*/([^/]+)-[0-9a-f]{16}[)`]|Doc-tests (\S+)$)").captures(line) {
            target = header.get(1).or(header.get(2)).map(|name| name.as_str());
            has_many_blocks = header.get(2).is_some();
            report.unfinished |= block.take().is_some();
        } else if let (Some(open), Some(name)) = (&mut block, target) {
            let Some(summary) = pattern!(r"^test result: \w+\. (\d+) passed; (\d+) failed").captures(line) else {
                open.read(line);
                continue;
            };
            report.unfinished |= !open.finish(name, summary.extract().1, &mut report);
            block = None;
            // With `-q`, doctests follow with no header and no names.
            if !has_many_blocks {
                target = None;
            }
        } else if target.is_some() && pattern!(r"^running \d+ tests?$").is_match(line) {
            block = Some(Block::default());
        }
    }
    report.unfinished |= block.is_some();
    report
}
