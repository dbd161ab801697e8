//! The files in which no test is expected to notice a change. They are still tried, since a test may read any file.

use super::change::Change;
use super::source::Source;
use crate::config::path_patterns;
use crate::model::{HunkResult, Result, RevertedHunk};
use crate::rules::diff::file_kind::{FileKind, configures_linter, configures_runner, file_kind};

const HEADER_LINES: usize = 10;
/// What other programs than the tests read or run, as `.gitignore` patterns: hidden folders such as CI's, git,
/// type checkers, benchmarks and documentation.
const TOOLING: &str = "/.*/* .gitignore .gitattributes *.pyi *.d.ts /bench /benches /benchmarks \
    *.bench.* /doc /docs /example /examples";

pub fn mark(change: &Change, hunks: &mut [RevertedHunk]) -> Result<()> {
    let mut unnoticed: Vec<_> = hunks.iter_mut().filter(|hunk| hunk.result == HunkResult::Unnoticed).collect();
    let mut paths: Vec<&str> = unnoticed.iter().map(|hunk| hunk.path.as_str()).collect();
    paths.dedup();
    if paths.is_empty() {
        return Ok(());
    }

    let excused = [tooling(&paths)?, generated(change, &paths)?, without_code(change, &paths)?].concat();
    unnoticed.retain(|hunk| excused.contains(&hunk.path));
    unnoticed.into_iter().for_each(|hunk| hunk.result = HunkResult::Incidental);
    Ok(())
}

fn tooling(paths: &[&str]) -> Result<Vec<String>> {
    let patterns = path_patterns(TOOLING.split(' '))?;
    let is_setting = |path: &str| {
        let is_for_packaging = matches!(file_kind(path), FileKind::Manifest | FileKind::Requirements);
        is_for_packaging || configures_linter(path) || configures_runner(path)
    };
    // Such as `build.rs`, or a module that happens to be called `setup.py`.
    let is_program = |path: &str| path.ends_with(".rs") || path.ends_with(".py") && path.contains('/');
    let is_tooling = |path: &&str| patterns.is_match(path) || is_setting(path) && !is_program(path);
    Ok(paths.iter().copied().filter(is_tooling).map(String::from).collect())
}

/// The new and the deleted files that hold only comments, imports and types.
fn without_code(change: &Change, paths: &[&str]) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for path in paths.iter().filter(|path| change.is_new(path) || change.is_deleted(path)) {
        let commit = if change.is_new(path) { change.head } else { change.base };
        let text = change.project.git.read_texts(&commit.sha, &[path])?.remove(0);
        if text.is_some_and(|text| !Source::of(path, &text).has_code()) {
            found.push(path.to_string());
        }
    }
    Ok(found)
}

/// Only the base counts, since a change could call any of its own files generated.
fn generated(change: &Change, paths: &[&str]) -> Result<Vec<String>> {
    let git = &change.project.git;
    let mut generated = git.with_attribute(&change.base.sha, "linguist-generated", paths)?;
    let texts = paths.iter().zip(git.read_texts(&change.base.sha, paths)?);
    generated
        .extend(texts.filter(|(_, text)| text.as_deref().is_some_and(has_header)).map(|(path, _)| path.to_string()));
    Ok(generated)
}

fn has_header(text: &str) -> bool {
    let header = Vec::from_iter(text.lines().take(HEADER_LINES)).join(" ").to_lowercase();
    header.contains("@generated") || header.contains("generated") && header.contains("do not edit")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tooling_is_what_only_other_programs_use() {
        let excused = [
            ".github/workflows/ci.yml",
            ".vscode/settings.json",
            "shop/tax.pyi",
            "benches/tax.rs",
            "src/tax.bench.ts",
            "ruff.toml",
            "go.mod",
            "tox.ini",
            "docs/conf.py",
        ];
        let code = [
            "shop/tax.py",
            "src/bench/tax.rs",
            "src/tax.ts",
            "shop/docs/tax.py",
            "rates.toml",
            ".env.production",
            "build.rs",
            "shop/setup.py",
        ];
        assert_eq!(tooling(&[&excused[..], &code].concat()).unwrap(), excused);
    }
}
