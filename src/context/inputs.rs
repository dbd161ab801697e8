//! What setup and the checks get from this machine, besides a commit's files.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Project;
use crate::host::environment::Environment;
use crate::host::files;
use crate::model::Digest;

impl Project {
    /// Stands for the files of `workspace.copy` and the values of `workspace.env`. A copied folder may be large, so a
    /// process looks only once.
    pub fn inputs(&self) -> &Digest {
        self.inputs.get_or_init(|| {
            let workspace = &self.config.workspace;
            let copies = workspace.copy.iter().flat_map(|copy| versions(&self.setting.checkout.join(copy)));
            Digest::of(copies.chain(values(&workspace.env)))
        })
    }
}

/// A line for each file at or below `path`, which changes when the file does.
fn versions(path: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    let Ok(target) = path.canonicalize() else { return lines };
    files::walk(&target, &mut |path, file| {
        if !file.is_dir() {
            lines.push(format!("{path:?} {} {} {} {}", file.mode(), file.len(), file.mtime(), file.mtime_nsec()));
        }
    });
    lines
}

fn values(entries: &[String]) -> Vec<String> {
    let environment = Environment::default().configured(entries);
    let lines = environment.variables().iter().map(|(name, value)| format!("{}={value:?}", name.display()));
    // dispatch sets these anew for each stage.
    lines.filter(|line| !line.starts_with("DISPATCH_") && !line.starts_with("PATH=")).collect()
}
