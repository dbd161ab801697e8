//! JUnit XML, from the files that `evidence.report` names. An id is `class::name`.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use roxmltree::{Document, Node};

use super::{Finished, Runner, pattern, read_report};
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

    fn tests_in<'a>(&self, report: &'a TestReport, path: &str, _text: &str) -> Vec<&'a String> {
        let as_class = format!(".{}", Path::new(path).with_extension("").to_string_lossy().replace('/', "."));
        let is_here = |id: &&String| {
            let class = id.split("::").next().unwrap_or(id);
            let outer = class.split('$').next().unwrap_or(class);
            class == path || as_class.strip_suffix(outer).is_some_and(|folder| folder.ends_with('.'))
        };
        report.tests.keys().filter(is_here).collect()
    }

    fn local_name<'a>(&self, id: &'a str) -> &'a str {
        let start = match id.split_once("::") {
            Some((class, _)) if class.contains('/') || is_source_file(class) => class.rfind('/'),
            Some((class, _)) => class.rfind(['.', '\\']),
            None if is_source_file(id) => id.rfind('/'),
            None => None,
        };
        start.map_or(id, |separator| &id[separator + 1..])
    }
}

fn is_source_file(name: &str) -> bool {
    pattern!(r"\.([cm]?[jt]sx?|py|rb|php|sh|bats|lua|exs|dart|t)$").is_match(name)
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
        let status = case.attribute("status");
        let is_skipped = child("skipped").is_some() || matches!(status, Some("disabled" | "notrun"));
        // vitest names a file that it cannot load twice. CTest names every test twice, and gives a status.
        let is_file = |name| class == Some(name) && status.is_none() && is_source_file(name);
        match (case.attribute("name"), failure) {
            // pytest writes this for a test that ended the session.
            (None, _) => report.unfinished = true,
            (Some(name), Some(failure)) if is_file(name) || class == Some("") && child("error").is_some() => {
                report.load_errors.push(format!("{name}: {}", failure.attribute("message").unwrap_or("cannot load")));
            }
            (Some(name), _) if is_skipped => report.add(id(case, name), TestOutcome::Skipped),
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
    use super::{Junit, Runner, TestOutcome, TestReport};
    use crate::evidence::runners::tests::brief;

    #[test]
    fn an_id_names_a_file_or_a_class() {
        // The id, its local name, and the file that holds it.
        let rows = [
            ("com.shop.SumTest$Inner::adds a.b", "SumTest$Inner::adds a.b", "src/test/java/com/shop/SumTest.java"),
            ("t/a.test.js::adds 1/2", "a.test.js::adds 1/2", "t/a.test.js"),
            ("a.test.js::adds", "a.test.js::adds", "a.test.js"),
            ("t/sum.sh", "sum.sh", "t/sum.sh"),
            ("adds 1/2", "adds 1/2", ""),
        ];
        let mut report = TestReport::default();
        rows.iter().for_each(|(id, ..)| report.add(*id, TestOutcome::Passed));
        for (id, local, path) in rows {
            assert_eq!(Junit.local_name(id), local);
            assert_eq!(Junit.tests_in(&report, path, ""), if path.is_empty() { vec![] } else { vec![id] });
        }
    }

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
            ("<testcase classname='sum' name='sum'><failure/></testcase>", "-sum::sum"),
            ("<testcase classname='a.sh' name='a.sh' status='fail'><failure/></testcase>", "-a.sh::a.sh"),
            ("<testcase name='a' status='disabled'/><testcase name='b' status='notrun'/>", "~a ~b"),
            ("<testcase name='a' status='run'/>", "+a"),
            ("<testcase time='0'/>", "…"),
            ("<testcase name='a'/><testcase", "…"),
        ];
        for (cases, expected) in rows {
            assert_eq!(brief(&super::parse(&format!("<testsuites>{cases}</testsuites>"))), expected, "{cases}");
        }
    }
}
