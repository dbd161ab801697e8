//! Reads the results that cargo test, nextest and go test print. The text must be free of colour codes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::model::TestOutcome::{Failed, Passed, Skipped};
use crate::model::{TestReport, TestRunner};

macro_rules! pattern {
    ($pattern:literal) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("a valid pattern"));
        &*PATTERN
    }};
}

pub fn read(output: &str) -> BTreeMap<TestRunner, TestReport> {
    let reports =
        [(TestRunner::Cargo, cargo(output)), (TestRunner::Nextest, nextest(output)), (TestRunner::Go, go(output))];
    reports.into_iter().filter(|(_, report)| *report != TestReport::default()).collect()
}

/// The output of one test binary, from `running 3 tests` to `test result:`.
#[derive(Default)]
struct Block<'a> {
    /// Each test's name, and whether it was ignored.
    tests: Vec<(&'a str, bool)>,
    failed: BTreeSet<&'a str>,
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
            pattern!(r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (ignored)?").captures(line)
        {
            self.tests.extend(found.get(1).map(|name| (name.as_str(), found.get(2).is_some())));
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
            // A doctest's name holds its line number, which any edit above it changes.
            report.add(format!("{target}::{}", pattern!(r"( -)? \(line \d+\)").replace(test.0, "")), outcome(test));
        }
        adds_up
    }
}

fn cargo(output: &str) -> TestReport {
    let mut report = TestReport::default();
    let mut target = None;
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
            report.unfinished |= block.take().is_some();
        } else if let (Some(open), Some(target)) = (&mut block, target) {
            let Some(summary) = pattern!(r"^test result: \w+\. (\d+) passed; (\d+) failed").captures(line) else {
                open.read(line);
                continue;
            };
            report.unfinished |= !open.finish(target, summary.extract().1, &mut report);
            block = None;
        } else if target.is_some() && pattern!(r"^running \d+ tests?$").is_match(line) {
            block = Some(Block::default());
        }
    }
    report.unfinished |= block.is_some();
    report
}

fn nextest(output: &str) -> TestReport {
    let mut report = TestReport::default();
    let mut running = false;
    let mut last_passed = false;
    let mut cut_short = false;
    if !output.contains("    Starting ") {
        return report;
    }
    let status = pattern!(
        r"^ *(?:TRY \d+ )?(PASS|LEAK|FAIL|FL\+LK|TIMEOUT|TMT|ABORT|SIG\w+|SEGV|ABRT) \[[^\]]*\] +(?:\([^)]*\) +)?(\S+) (.+)"
    );
    for line in output.lines() {
        let result = if running { status.captures(line) } else { None };
        let is_summary = line.starts_with("     Summary [");
        if result.is_some() || is_summary {
            report.unfinished |= std::mem::take(&mut cut_short);
        }
        if let Some((_, [word, binary, name])) = result.map(|found| found.extract()) {
            last_passed = matches!(word, "PASS" | "LEAK");
            let id = format!("{binary}::{name}");
            // A retry replaces the failure before it.
            if line.trim_start().starts_with("TRY ") {
                report.tests.remove(&id);
            }
            report.add(id, if last_passed { Passed } else { Failed });
        } else if is_summary || pattern!(r"^    Starting \d+ tests? across").is_match(line) {
            running = !is_summary;
        } else if running && line.trim() == "running 1 test" {
            // nextest passes a test that exits with 0 half-way. Its output then has no `test result:`.
            cut_short = last_passed;
        } else if line.trim_start().starts_with("test result:") {
            cut_short = false;
        }
    }
    report.unfinished |= running;
    report
}

fn go(output: &str) -> TestReport {
    let mut report = TestReport::default();
    let mut tests = Vec::new();
    let mut has_ended = false;
    if !output.contains("ok  \t") && !output.contains("FAIL\t") {
        return report;
    }
    for line in output.lines() {
        if let Some(found) = pattern!(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$").captures(line) {
            tests.push(found.extract().1);
        } else if line == "PASS" || line == "FAIL" {
            has_ended = true;
        } else if let Some(found) = pattern!(r"^(?:ok  |FAIL)\t(\S+)").captures(line) {
            // A package's line follows its tests.
            for [word, name] in tests.drain(..) {
                let outcome = [("PASS", Passed), ("SKIP", Skipped)].into_iter().find(|(known, _)| *known == word);
                report.add(format!("{}::{name}", &found[1]), outcome.map_or(Failed, |(_, outcome)| outcome));
            }
            if line.ends_with(" failed]") {
                let error = output.lines().find(|line| pattern!(r"^\S+\.go:\d+:\d+: ").is_match(line));
                report.load_errors.push(error.unwrap_or(line).into());
            } else {
                report.unfinished |= !has_ended;
            }
            has_ended = false;
        }
    }
    report
}
