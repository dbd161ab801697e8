//! node:test, jest, vitest and mocha, which share one preload in `reporters/`. An id is `path::suite > name`.

use super::{Request, Runner};
use crate::model::{Reporters, Result};

const FILES: [(&str, &str); 3] = [
    ("preload.cjs", include_str!("../reporters/preload.cjs")),
    ("node.mjs", include_str!("../reporters/node.mjs")),
    ("vitest.mjs", include_str!("../reporters/vitest.mjs")),
];

pub struct JavaScript;

impl Runner for JavaScript {
    fn prepare(&self, request: &Request) -> Result<Vec<String>> {
        request.write(&FILES)?;
        let readable = if request.reporters == Reporters::All { "--test-reporter=spec" } else { "" };
        let options = format!(
            "--require {} --test-reporter={} --test-reporter-destination=stderr {readable} --test-reporter-destination=stdout",
            request.quoted("preload.cjs"),
            request.quoted("node.mjs")
        );
        Ok(vec![request.before_own("NODE_OPTIONS", &options, " ")])
    }

    fn can_select(&self) -> bool {
        true
    }
}
