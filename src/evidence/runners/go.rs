//! go test, read from what it prints. An id is `package::Test/subtest`.

use super::{Finished, Request, Runner, pattern};
use crate::model::TestOutcome::{Failed, Passed, Skipped};
use crate::model::{Result, Selection, TestReport, test_name};

pub struct Go;

impl Runner for Go {
    fn prepare(&self, request: &Request) -> Result<Vec<String>> {
        let ids = if let Selection::Tests(ids) = request.only { &ids[..] } else { &[] };
        let names = ids.iter().map(|id| test_name(id));
        let names: Vec<&str> = names.filter(|name| name.starts_with("Test") && !name.contains(' ')).collect();
        let filter = if names.is_empty() { String::new() } else { format!(" -run=^({})$", names.join("|")) };
        // Go replays cached passes unless it is given a count.
        Ok(vec![request.before_own("GOFLAGS", &format!("-v -count=1{filter}"), " ")])
    }

    fn read(&self, run: &Finished) -> Option<TestReport> {
        Some(parse(run.output)).filter(|report| *report != TestReport::default())
    }

    fn can_select(&self) -> bool {
        true
    }
}

fn parse(output: &str) -> TestReport {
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

#[cfg(test)]
mod tests {
    use crate::evidence::runners::tests::brief;

    #[test]
    fn printed_results() {
        let rows = [
            (
                "--- FAIL: TestA (0.00s)\n    --- SKIP: TestA/x (0.00s)\nFAIL\nFAIL\tp\t0.1s\n--- PASS: TestA (0.00s)\nPASS\nok  \tq\t0.1s",
                "-p::TestA ~p::TestA/x +q::TestA",
            ),
            ("--- PASS: TestA (0.00s)\n=== RUN   TestB\nok  \tp\t0.1s", "+p::TestA …"),
            ("a_test.go:3:9: undefined: F\nFAIL\tp [build failed]\nFAIL", "!"),
            ("ok tests/greet_test.sh\nFAIL src/a.test.js", ""),
        ];
        for (text, expected) in rows {
            assert_eq!(brief(&super::parse(text)), expected, "{text}");
        }
    }
}
