//! nextest, read from what it prints. An id is `binary::module::name`.

use super::cargo::{Reading, Source};
use super::{Finished, Request, Runner, pattern};
use crate::model::TestOutcome::{Failed, Passed};
use crate::model::{Result, TestReport};

pub struct Nextest;

impl Runner for Nextest {
    fn prepare(&self, _: &Request) -> Result<Vec<String>> {
        Ok(vec!["NEXTEST_STATUS_LEVEL=pass".into(), "NEXTEST_SUCCESS_OUTPUT=immediate".into()])
    }

    fn read(&self, run: &Finished) -> Option<TestReport> {
        Some(parse(run.output)).filter(|report| *report != TestReport::default())
    }

    /// It starts its binaries through the same script as cargo.
    fn can_select(&self) -> bool {
        true
    }

    fn tests_in<'a>(&self, report: &'a TestReport, path: &str, text: &str) -> Vec<&'a String> {
        Source::of(path, text).find(report.tests.keys(), readings)
    }

    fn local_name<'a>(&self, id: &'a str) -> &'a str {
        id.rsplit("::").next().unwrap_or(id)
    }
}

/// A binary is `package`, `package::test` or `package::kind/name`, so an id's second part may be a target or a module.
fn readings(id: &str) -> Vec<Reading<'_>> {
    let Some((package, rest)) = id.split_once("::") else { return Vec::new() };
    let in_target = rest.split_once("::").map(|(binary, path)| match binary.split_once('/') {
        Some((kind, target)) => Reading { target, path, is_outside_src: kind != "bin" },
        None => Reading { target: binary, path, is_outside_src: true },
    });
    [Reading { target: package, path: rest, is_outside_src: false }].into_iter().chain(in_target).collect()
}

fn parse(output: &str) -> TestReport {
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

#[cfg(test)]
mod tests {
    use crate::evidence::runners::tests::brief;

    #[test]
    fn printed_results() {
        let nextest = |rest: &str| {
            format!(
                "    Starting 2 tests across 1 binary\n{rest}     Summary [ 0.1s] 2 tests run\n        FAIL [ 0.1s] shop late\n"
            )
        };
        let rows = [
            (nextest("   PASS [ 0.1s] (1/2) shop a\n SIGABRT [ 0.1s] (2/2) shop::it b\n"), "+shop::a -shop::it::b"),
            (nextest("  TRY 1 FAIL [ 0.1s] shop a\n  TRY 2 PASS [ 0.1s] shop a\n"), "+shop::a"),
            (nextest("   PASS [ 0.1s] shop a\n    running 1 test\n    test result: ok.\n"), "+shop::a"),
            (nextest("   PASS [ 0.1s] shop a\n    running 1 test\n"), "+shop::a …"),
        ];
        for (text, expected) in rows {
            assert_eq!(brief(&super::parse(&text)), expected, "{text}");
        }
    }
}
