//! node:test, jest, vitest and mocha, which share one preload in `reporters/`. An id is `path::suite > name`.

use super::{Request, Runner};
use crate::model::{Reporters, Result};

/// Node's coverage counts every file that it loads, except those in a folder of this name.
pub const FOLDER: &str = "node_modules";
pub const FILES: [(&str, &str); 10] = [
    ("jest.cjs", include_str!("../reporters/jest.cjs")),
    ("jest_file.cjs", include_str!("../reporters/jest_file.cjs")),
    ("mistakes.cjs", include_str!("../reporters/mistakes.cjs")),
    ("mocha.cjs", include_str!("../reporters/mocha.cjs")),
    ("node.mjs", include_str!("../reporters/node.mjs")),
    ("node_file.cjs", include_str!("../reporters/node_file.cjs")),
    ("preload.cjs", include_str!("../reporters/preload.cjs")),
    ("report.cjs", include_str!("../reporters/report.cjs")),
    ("selection.cjs", include_str!("../reporters/selection.cjs")),
    ("vitest.mjs", include_str!("../reporters/vitest.mjs")),
];
/// It lies beside that folder, since vitest would not resolve its import there.
pub const VITEST_SETUP: (&str, &str) = ("vitest_file.mjs", include_str!("../reporters/vitest_file.mjs"));

pub struct JavaScript;

impl Runner for JavaScript {
    fn prepare(&self, request: &Request) -> Result<Vec<String>> {
        let readable = if request.reporters == Reporters::All { "--test-reporter=spec" } else { "" };
        let options = format!(
            "--require {} --test-reporter={} --test-reporter-destination=stderr {readable} --test-reporter-destination=stdout",
            request.quoted(&format!("{FOLDER}/preload.cjs")),
            request.quoted(&format!("{FOLDER}/node.mjs"))
        );
        Ok(vec![request.before_own("NODE_OPTIONS", &options, " ")])
    }

    fn has_paths(&self) -> bool {
        true
    }

    fn can_select(&self) -> bool {
        true
    }

    fn has_titles(&self) -> bool {
        true
    }
}
