//! Reads report files: the records of dispatch's own reporters, and JUnit XML.

use std::collections::BTreeMap;

use roxmltree::{Document, Node};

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
            "passed" => report.add(text, TestOutcome::Passed),
            "skipped" => report.add(text, TestOutcome::Skipped),
            _ => report.add(text, TestOutcome::Failed),
        }
    }
    let close = |(runner, (report, running))| (runner, TestReport { unfinished: running != 0, ..report });
    reports.into_iter().map(close).collect()
}

pub fn junit(xml: &str) -> TestReport {
    // Some runners copy a test's control characters into the file, which XML forbids.
    let xml = xml.replace(|letter: char| letter < ' ' && !"\t\n\r".contains(letter), "");
    let Ok(document) = Document::parse(&xml) else { return TestReport { unfinished: true, ..TestReport::default() } };
    let mut report = TestReport::default();
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let child = |tag: &str| case.children().find(|child| child.has_tag_name(tag));
        let class = case.attribute("classname");
        let failure = child("failure").or(child("error"));
        match (case.attribute("name"), failure) {
            // pytest writes this for a test that ended the session.
            (None, _) => report.unfinished = true,
            (Some(name), Some(failure)) if class == Some(name) || class == Some("") && child("error").is_some() => {
                report.load_errors.push(format!("{name}: {}", failure.attribute("message").unwrap_or("cannot load")));
            }
            (Some(name), _) if child("skipped").is_some() => report.add(id(case, name), TestOutcome::Skipped),
            (Some(name), Some(_)) => report.add(id(case, name), TestOutcome::Failed),
            (Some(name), None) => report.add(id(case, name), TestOutcome::Passed),
        }
    }
    report
}

fn id(case: Node, name: &str) -> String {
    let class = case.attribute("classname").unwrap_or_default();
    // pytest's class is the dotted path of the file, followed by any classes in it.
    let as_pytest = case.attribute("file").and_then(|file| {
        let classes = class.strip_prefix(&file.strip_suffix(".py")?.replace('/', "."))?;
        Some(format!("{file}{}::{name}", classes.replace('.', "::")))
    });
    as_pytest.unwrap_or_else(|| if class.is_empty() { name.into() } else { format!("{class}::{name}") })
}
