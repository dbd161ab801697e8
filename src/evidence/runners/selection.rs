//! The file from which dispatch's own reporters learn what to run. No variable could hold every id of a large suite.

use std::collections::BTreeSet;

use super::Request;
use crate::model::{Result, Selection};

pub fn write(request: &Request) -> Result<()> {
    let (only, files, tests): (_, BTreeSet<&str>, &[String]) = match request.only {
        Selection::All => ("all", BTreeSet::new(), &[]),
        Selection::Files(paths) => ("files", paths.iter().map(String::as_str).collect(), &[]),
        Selection::Tests(ids) => ("tests", ids.iter().filter_map(|id| Some(id.split_once("::")?.0)).collect(), ids),
        Selection::KnownFailures => ("known", BTreeSet::new(), &[]),
    };
    let known: Vec<&str> = request.known_failures.iter().map(|entry| entry.trim()).collect();
    let root = format!("{}/", request.root.display());
    let json = serde_json::json!({"root": root, "only": only, "files": files, "tests": tests, "knownFailures": known});
    request.write(&[("selection.json", &json.to_string())])
}
