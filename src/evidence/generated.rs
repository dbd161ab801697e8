//! Recognizes generated files. Only the base counts, since a change could call any of its own files generated.

use super::change::Change;
use crate::model::{HunkResult, Result, RevertedHunk};

const HEADER_LINES: usize = 10;

/// Nobody reads such a file, so it is no warning that no test does.
pub fn excuse(change: &Change, hunks: &mut [RevertedHunk]) -> Result<()> {
    let mut unnoticed: Vec<_> = hunks.iter_mut().filter(|hunk| hunk.result == HunkResult::Unnoticed).collect();
    let mut paths: Vec<&str> = unnoticed.iter().map(|hunk| hunk.path.as_str()).collect();
    paths.dedup();

    let git = &change.project.git;
    let mut generated = git.with_attribute(&change.base.sha, "linguist-generated", &paths)?;
    let texts = paths.iter().zip(git.read_texts(&change.base.sha, &paths)?);
    generated
        .extend(texts.filter(|(_, text)| text.as_deref().is_some_and(has_header)).map(|(path, _)| path.to_string()));

    unnoticed.retain(|hunk| generated.contains(&hunk.path));
    unnoticed.into_iter().for_each(|hunk| hunk.result = HunkResult::Incidental);
    Ok(())
}

fn has_header(text: &str) -> bool {
    let header = Vec::from_iter(text.lines().take(HEADER_LINES)).join(" ").to_lowercase();
    header.contains("@generated") || header.contains("generated") && header.contains("do not edit")
}
