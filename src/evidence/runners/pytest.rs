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
}
