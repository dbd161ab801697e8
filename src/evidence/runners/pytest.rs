//! pytest, through the plugin in `reporters/`. An id is `path::Class::name[parameters]`.

use super::{Finished, Request, Runner, junit, read_report};
use crate::model::{Result, TestReport};

/// For a command that sets PYTHONPATH, and so hides our plugin.
const XML: &str = "pytest.xml";

pub struct Pytest;

impl Runner for Pytest {
    fn prepare(&self, request: &Request) -> Result<Vec<String>> {
        let xml = request.quoted(XML);
        let options = format!("--junitxml={xml} -o junit_family=xunit1 --continue-on-collection-errors --maxfail=0");
        Ok(vec![request.before_own("PYTEST_ADDOPTS", &options, " ")])
    }

    fn read(&self, run: &Finished) -> Option<TestReport> {
        Some(junit::parse(&run.request.clean(&read_report(&run.request.folder.join(XML))?)))
    }

    fn has_paths(&self) -> bool {
        true
    }

    fn can_select(&self) -> bool {
        true
    }

    /// A doctest is named after its module or its document, and has no other name if it is for all of that.
    fn name_in_any_file<'a>(&self, id: &'a str) -> &'a str {
        let Some((path, name)) = id.split_once("::") else { return id };
        let file = path.trim_end_matches("/__init__.py").trim_end_matches(".py");
        let module = file.rsplit('/').next().unwrap_or(file);
        let is_doctest =
            !name.contains(['[', ':']) && (name.contains('.') || name == module && !name.starts_with("test"));
        match name.split_once(&format!("{module}.")) {
            Some((_, item)) if is_doctest => item,
            None if is_doctest && name.ends_with(module) => "",
            _ => name,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_doctest_keeps_its_name_when_its_file_is_renamed() {
        let rows = [
            ("shop/tax.py::shop.tax.Rate.add", "Rate.add"),
            ("shop/__init__.py::shop.total", "total"),
            ("shop/tax.py::shop.tax", ""),
            ("docs/usage.rst::usage.rst", ""),
            ("test_tax.py::test_tax", "test_tax"),
            ("test_tax.py::test_a[test_tax.b]", "test_a[test_tax.b]"),
        ];
        for (id, name) in rows {
            assert_eq!(Pytest.name_in_any_file(id), name, "{id}");
        }
    }
}
