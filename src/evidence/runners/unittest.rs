//! unittest and Django's runner, through `reporters/sitecustomize.py`. An id is `module.Class.name`.

use super::{Request, Runner};
use crate::model::Result;

pub struct Unittest;

impl Runner for Unittest {
    fn prepare(&self, request: &Request) -> Result<Vec<String>> {
        request.write(&[("sitecustomize.py", include_str!("../reporters/sitecustomize.py"))])?;
        Ok(vec![request.before_own("PYTHONPATH", &request.folder.to_string_lossy(), ":")])
    }
}
