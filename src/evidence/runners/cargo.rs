//! cargo test, read from what it prints. An id is `target::module::name`.

use std::collections::BTreeSet;

use super::{Finished, Runner, pattern};
use crate::model::TestOutcome::{Failed, Passed, Skipped};
use crate::model::TestReport;

pub struct Cargo;

impl Runner for Cargo {
    fn read(&self, run: &Finished) -> Option<TestReport> {
        Some(parse(run.output)).filter(|report| *report != TestReport::default())
    }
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

fn parse(output: &str) -> TestReport {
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

#[cfg(test)]
mod tests {
    use crate::evidence::runners::tests::brief;

    #[test]
    fn printed_results() {
        let cargo = |rest: &str| {
            format!(
                "     Running unittests src/lib.rs (target/debug/deps/shop-0123456789abcdef)\n\nrunning 2 tests\n{rest}"
            )
        };
        let rows = [
        (cargo("test a - should panic ... ok\ntest b ... ignored, slow\ntest result: ok. 1 passed; 0 failed;"), "+shop::a ~shop::b"),
        (cargo("test a ... a child's output\nok\ntest result: ok. 1 passed; 0 failed;"), "+shop::a"),
        (cargo("test a ... FAILED\nfailures:\ntest fake ... ok\n    b\nfailures:\n    a\ntest result: FAILED. 0 passed; 1 failed;"), "-shop::a"),
        (cargo("test a ... ok\ntest fake ... ok\ntest result: ok. 1 passed; 0 failed;"), "…"),
        (cargo("test a ... ok\ntest b ... "), "…"),
        ("   Doc-tests shop\nrunning 1 test\ntest src/lib.rs - f (line 3) ... ok\ntest result: ok. 1 passed; 0 failed;".into(), "+shop::src/lib.rs - f"),
        ("error[E0425]: cannot find `f`\nerror: could not compile `shop` (lib test)".into(), "!"),
        ("\nrunning 2 tests\n..\ntest result: ok. 2 passed; 0 failed;".into(), ""),
    ];
        for (text, expected) in rows {
            assert_eq!(brief(&super::parse(&text)), expected, "{text}");
        }
    }
}
