//! Reads the records that dispatch's own reporters write.

use std::collections::BTreeMap;

use crate::model::{TestOutcome, TestReport, TestRunner};

/// Each line is `[runner, kind, text]`. Several processes append to the file, so starts and ends are counted.
pub fn records(text: &str) -> BTreeMap<TestRunner, TestReport> {
    let mut reports: BTreeMap<TestRunner, (TestReport, i64)> = BTreeMap::new();
    let lines = text.lines().filter_map(|line| serde_json::from_str::<(TestRunner, String, String)>(line).ok());
    for (runner, kind, text) in lines {
        let (report, running) = reports.entry(runner).or_default();
        match kind.as_str() {
            "start" => *running += 1,
            "end" => *running -= 1,
            "error" => report.load_errors.push(text),
            "mistaken" => _ = report.mistaken.insert(text),
            "marked-skip" => _ = report.marked_skip.insert(text),
            "example" => {
                let (id, example) = text.split_once('\n').unwrap_or_default();
                report.examples.entry(id.into()).or_default().push(example.into());
            }
            "passed" => report.add(text, TestOutcome::Passed),
            "skipped" => report.add(text, TestOutcome::Skipped),
            _ => report.add(text, TestOutcome::Failed),
        }
    }
    let close = |(runner, (report, running))| (runner, TestReport { unfinished: running != 0, ..report });
    reports.into_iter().map(close).collect()
}
