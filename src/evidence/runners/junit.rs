//! JUnit XML, from the files that `evidence.report` names. An id is `class::name`.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use roxmltree::{Document, Node};

use super::{Finished, Runner, read_report};
use crate::host::files;
use crate::model::{Result, TestOutcome, TestReport};

pub struct Junit;

impl Runner for Junit {
    fn read(&self, run: &Finished) -> Option<TestReport> {
        let reports = run.junit.iter().map(|(_, xml)| parse(&run.request.clean(xml)));
        reports.reduce(|mut all, report| {
            all.merge(report);
            all
        })
    }
}

/// The JUnit files that `evidence.report` matches, with their text. Links are not followed.
pub fn find(root: &Path, pattern: Option<&str>) -> Result<Vec<(PathBuf, String)>> {
    let Some(pattern) = pattern.map(|pattern| pattern.trim_start_matches("./")) else {
        return Ok(Vec::new());
    };
    let glob = GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher();
    let fixed: PathBuf = pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
    let mut found = Vec::new();
    let mut pending = files::list(root)?;
    while let Some(path) = pending.pop() {
        let relative = path.strip_prefix(root)?;
        if glob.is_match(relative)
            && let Some(xml) = read_report(&path).filter(|xml| xml.contains("<testsuite"))
        {
            found.push((path, xml));
        } else if (fixed.starts_with(relative) || relative.starts_with(&fixed)) && !path.is_symlink() && path.is_dir() {
            pending.extend(files::list(&path).unwrap_or_default());
        }
    }
    Ok(found)
}

pub(super) fn parse(xml: &str) -> TestReport {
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

#[cfg(test)]
mod tests {
    use crate::evidence::runners::tests::brief;

    #[test]
    fn junit_files() {
        let rows = [
            (
                "<testsuite><testcase classname='C' name='a\u{1b}'/></testsuite><testcase name='b'><error/></testcase>",
                "+C::a -b",
            ),
            ("<testcase classname='C' name='a'><skipped/><failure/></testcase>", "~C::a"),
            ("<testcase classname='t.test_a.K' file='t/test_a.py' name='test_b[1]'/>", "+t/test_a.py::K::test_b[1]"),
            ("<testcase classname='' name='t.test_a'><error message='collection failure'/></testcase>", "!"),
            ("<testcase classname='a.test.js' name='a.test.js'><failure/></testcase>", "!"),
            ("<testcase time='0'/>", "…"),
            ("<testcase name='a'/><testcase", "…"),
        ];
        for (cases, expected) in rows {
            assert_eq!(brief(&super::parse(&format!("<testsuites>{cases}</testsuites>"))), expected, "{cases}");
        }
    }
}
