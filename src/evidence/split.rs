//! Splits a change into its tests and its code.

use std::collections::HashSet;
use std::ops::Range;

use globset::GlobSet;

use super::rust::InlineTests;
use super::source::is_code;
use crate::config::path_patterns;
use crate::model::{Change, ChangedTest, Hunk, Lines, Result, Span, is_data_file};
use crate::rules::diff::file_kind::{FileKind, file_kind};

/// As `.gitignore` patterns. Rust has no `*_test.rs` here: a test module is marked in its source.
const TEST_FILES: &str = "test tests spec __tests__ __mocks__ __fixtures__ __snapshots__ fixtures snapshots testdata \
    test_data e2e *.tests test.* tests.* conftest.py *.{snap,golden}";
/// Those whose names say that they hold tests, and not what tests use.
const FILES_OF_TESTS: &str = "test_*.{py,sh,c,cc,cpp,rb,lua} *.{test,spec,test-d}.* *.bats \
    *[_-]{test,tests,spec}.{py,go,sh,js,mjs,cjs,ts,c,cc,cpp,rb,exs,dart,lua}";
const INTERPRETERS: &[&str] = &[
    "bash", "sh", "zsh", "dash", "source", "exec", "python", "node", "deno", "bun", "tsx", "ruby", "perl", "php",
    "lua", "make", "run",
];
/// A program in the test command, and the files that tell it which tests to run.
const SCRIPT_FILES: &[(&str, &str)] = &[
    ("make", "Makefile"),
    ("just", "justfile"),
    ("npm", "package.json"),
    ("pnpm", "package.json"),
    ("yarn", "package.json"),
];

pub struct TestFiles {
    included: GlobSet,
    excluded: GlobSet,
}

impl TestFiles {
    /// `patterns` is `evidence.tests`. One that starts with `!` marks code.
    pub fn new(patterns: &[String]) -> Result<Self> {
        let own = patterns.iter().map(String::as_str).filter(|pattern| !pattern.starts_with('!'));
        let included =
            path_patterns([TEST_FILES, FILES_OF_TESTS].into_iter().flat_map(str::split_whitespace).chain(own))?;
        Ok(Self { included, excluded: path_patterns(patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')))? })
    }

    pub fn has(&self, path: &str) -> bool {
        // CI's own definition is often called `test.yml`.
        let is_workflow = path.starts_with('.') && path.split('/').nth(1) == Some("workflows");
        // So is the list of what the tests need, as in `requirements/tests.txt`.
        let lists_requirements = path.starts_with("requirements/") && file_kind(path) == FileKind::Requirements;
        self.included.is_match(path) && !self.excludes(path) && !is_workflow && !lists_requirements
    }

    pub fn excludes(&self, path: &str) -> bool {
        self.excluded.is_match(path)
    }
}

/// Those of these paths whose names say that they hold tests.
pub fn files_of_tests<'a>(paths: &[&'a str]) -> Result<Vec<&'a str>> {
    let patterns = path_patterns(FILES_OF_TESTS.split_whitespace())?;
    let holds_tests = |path: &&str| patterns.is_match(path) && !is_data_file(path) && !path.ends_with(".snap");
    Ok(paths.iter().copied().filter(holds_tests).collect())
}

/// Whether the test command runs this file, or reads it to learn what to run. Exit codes cannot show that an edit there
/// dropped a test, so without names the file counts as a test. A file that is only compiled or linted does not.
pub fn selects_tests(path: &str, command: &str) -> bool {
    let runs_it = |simple: &str| {
        let words: Vec<&str> =
            simple.split(|letter: char| letter.is_whitespace() || "\"'<>".contains(letter)).collect();
        let words: Vec<&str> = words.into_iter().filter(|word| !word.is_empty() && !word.contains('=')).collect();
        let is_interpreter = |word: &&str| {
            let name = word.rsplit('/').next().unwrap_or(word);
            name == "." || INTERPRETERS.contains(&name.trim_end_matches(|end: char| end.is_ascii_digit() || end == '.'))
        };
        words.iter().enumerate().any(|(at, word)| {
            let is_run = at == 0 || word.starts_with("./") || words[..at].iter().any(is_interpreter);
            is_run && word.trim_start_matches("./") == path || SCRIPT_FILES.contains(&(word, path))
        })
    };
    command.split(|letter: char| ";&|()\n".contains(letter)).any(runs_it)
}

pub struct ChangedFile {
    pub change: Change,
    pub is_test: bool,
    /// The old and the new text of a file with code.
    pub texts: Option<(String, String)>,
}

impl ChangedFile {
    pub fn rust(&self) -> Option<&(String, String)> {
        if self.change.path.ends_with(".rs") { self.texts.as_ref() } else { None }
    }
}

/// A changed file that is no test, with the lines of the tests inside each version.
pub struct CodeFile {
    pub file: ChangedFile,
    pub old_tests: Vec<Range<u32>>,
    pub new_tests: Vec<Range<u32>>,
}

#[derive(Default)]
pub struct Split {
    /// Paths that the base takes whole from the head, including deleted ones.
    pub test_files: Vec<String>,
    /// Rust files as the base's code with the head's tests.
    pub spliced: Vec<(String, String)>,
    /// The same files as the head's code with the base's tests.
    pub restored: Vec<(String, String)>,
    /// Rust files with tests in a module, or doctests on an item, that the base lacks. Those cannot be run there.
    pub with_new_items: Vec<String>,
    pub changed_tests: Vec<ChangedTest>,
    /// Where lines were only added to a file that already had tests.
    pub additions: Vec<(String, u32)>,
    pub code: Vec<CodeFile>,
}

pub fn split(files: Vec<ChangedFile>) -> Split {
    let texts = files.iter().map(|file| file.rust().map_or(("", ""), |(old, new)| (old, new)));
    let inline: Vec<_> = texts.map(|(old, new)| (InlineTests::of(old), InlineTests::of(new))).collect();
    let is_test_module = |path: &str| {
        let mut names = inline.iter().flat_map(|(_, new)| &new.modules);
        names.any(|name| path.trim_end_matches(".rs").trim_end_matches("/mod").rsplit('/').next() == Some(name))
    };
    let is_test = |file: &ChangedFile| {
        file.is_test || file.change.created && file.rust().is_some() && is_test_module(&file.change.path)
    };

    let mut split = Split::default();
    let mut test_lines = Vec::new();
    for (file, (old, new)) in files.iter().zip(&inline) {
        if is_test(file) {
            split.add_test_file(file);
            test_lines.push(None);
        } else {
            test_lines.push(Some(split.add_inline_tests(file, old, new)));
        }
    }

    for (file, lines) in files.into_iter().zip(test_lines) {
        split.code.extend(lines.map(|[old_tests, new_tests]| CodeFile { file, old_tests, new_tests }));
    }
    split
}

impl Split {
    /// The parts of these lines of the head that belong to tests.
    pub fn tests_within(&self, span: &Span) -> Vec<Span> {
        if self.test_files.contains(&span.path) {
            return vec![span.clone()];
        }
        let part = |tests: &Range<u32>| Span {
            path: span.path.clone(),
            first: span.first.max(tests.start),
            last: span.last.min(tests.end.saturating_sub(1)),
        };
        let file = self.code.iter().filter(|code| code.file.change.path == span.path);
        file.flat_map(|code| &code.new_tests).map(part).filter(|part| part.first <= part.last).collect()
    }

    /// The hunks of Python code that take away one of these lines of a doctest.
    pub fn edits_of(&self, lines: &HashSet<&str>) -> Vec<ChangedTest> {
        let edit = |path: &str, hunk: &Hunk| {
            let (number, _) =
                (hunk.old_line..).zip(hunk.removed.iter()).find(|(_, line)| lines.contains(line.trim()))?;
            changed_test(path, hunk, std::slice::from_ref(&(number..number + 1)))
        };
        let changes = self.code.iter().map(|code| &code.file.change).filter(|change| change.path.ends_with(".py"));
        changes.flat_map(|change| change.hunks.iter().filter_map(|hunk| edit(&change.path, hunk))).collect()
    }

    fn add_test_file(&mut self, file: &ChangedFile) {
        let whole = std::slice::from_ref(&(0..u32::MAX));
        self.test_files.push(file.change.path.clone());
        self.changed_tests.extend(changed_tests(file, whole));
        self.additions.extend(additions(file, whole));
    }

    /// Returns the lines of the old tests and of the new ones.
    fn add_inline_tests(&mut self, file: &ChangedFile, old: &InlineTests, new: &InlineTests) -> [Vec<Range<u32>>; 2] {
        let Change { path, created, deleted, .. } = &file.change;
        let old_lines = old.lines();
        let new_lines = new.lines();
        if !deleted && let Some((old_text, _)) = file.rust() {
            let (text, is_complete) = old.replaced_by(new);
            if !is_complete || *created && !new_lines.is_empty() {
                self.with_new_items.push(path.clone());
            }
            if !created && text != *old_text {
                self.spliced.push((path.clone(), text));
                self.restored.push((path.clone(), new.replaced_by(old).0));
            }
        }
        self.changed_tests.extend(changed_tests(file, &old_lines));
        self.additions.extend(additions(file, &new_lines));
        [old_lines, new_lines]
    }
}

/// The numbered lines that are inside `ranges`.
fn select<'a>(lines: &'a Lines, first: u32, ranges: &[Range<u32>]) -> Vec<(u32, &'a str)> {
    (first..).zip(lines.iter()).filter(|(number, _)| ranges.iter().any(|range| range.contains(number))).collect()
}

fn changed_tests(file: &ChangedFile, tests: &[Range<u32>]) -> Vec<ChangedTest> {
    let Change { path, created, deleted, hunks, .. } = &file.change;
    if *created || tests.is_empty() {
        return Vec::new();
    } else if *deleted || hunks.is_empty() {
        return vec![ChangedTest { path: path.clone(), line: None, before: None, after: None }];
    }
    hunks.iter().filter_map(|hunk| changed_test(path, hunk, tests)).collect()
}

/// Quotes the first line of code that is gone, so that one which only has other spacing cannot stand in for it.
fn changed_test(path: &str, hunk: &Hunk, tests: &[Range<u32>]) -> Option<ChangedTest> {
    // Adding to a file that had no final newline lists its last line as both removed and added.
    let is_kept = |line: &str| hunk.removed.len() == 1 && hunk.added.iter().next() == Some(line);
    let removed = select(&hunk.removed, hunk.old_line, tests).into_iter().map(|(_, line)| line);
    let removed = removed.filter(|line| !line.trim().is_empty() && !is_kept(line));
    let added = hunk.added.iter().filter(|line| !line.trim().is_empty());

    let old = HashSet::<String>::from_iter(hunk.removed.iter().map(without_spaces));
    let new = HashSet::<String>::from_iter(hunk.added.iter().map(without_spaces));
    let before = removed.min_by_key(|line| (!is_code(path, line), new.contains(&without_spaces(line))))?;
    let is_gone = !new.contains(&without_spaces(before));
    let successors = added.filter(|line| !is_gone || !old.contains(&without_spaces(line)));
    let after = successors.min_by_key(|line| is_code(path, line) != is_code(path, before));

    let line = Some(hunk.new_line.max(1));
    Some(ChangedTest { path: path.into(), line, before: Some(quote(before)), after: after.map(quote) })
}

pub fn quote(line: &str) -> String {
    line.trim().chars().take(200).collect()
}

fn without_spaces(line: &str) -> String {
    line.split_whitespace().collect()
}

fn additions(file: &ChangedFile, tests: &[Range<u32>]) -> Vec<(String, u32)> {
    let Change { path, created, hunks, .. } = &file.change;
    let first_line = |hunk: &Hunk| {
        let (line, _) = select(&hunk.added, hunk.new_line, tests).into_iter().find(|(_, line)| is_code(path, line))?;
        Some((path.clone(), line))
    };
    hunks.iter().filter(|hunk| !created && hunk.removed.is_empty()).filter_map(first_line).collect()
}
