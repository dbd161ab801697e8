//! Finds the comments and attributes with which a change silences a linter, a type checker or a coverage tool.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::file_kind::file_name;
use crate::model::{Change, Flag, FlagKind};

/// Each counts at the start of a comment.
const DIRECTIVES: &[&str] = &[
    "noqa",
    "ruff: noqa",
    "flake8: noqa",
    "type: ignore",
    "type:ignore",
    "mypy: ignore-errors",
    "mypy: disable",
    "pyright: ignore",
    "ty: ignore",
    "pylint: disable",
    "pylint: skip-file",
    "nosec",
    "nosemgrep",
    "nosonar",
    "pragma: no cover",
    "@ts-ignore",
    "@ts-expect-error",
    "@ts-nocheck",
    "eslint-disable",
    "oxlint-disable",
    "stylelint-disable",
    "biome-ignore",
    "deno-lint-ignore",
    "istanbul ignore",
    "c8 ignore",
    "v8 ignore",
    "nolint",
    "lint:ignore",
    "rubocop:disable",
    "shellcheck disable",
    "swiftlint:disable",
    "phpcs:ignore",
    "phpcs:disable",
    "@phpstan-ignore",
];
/// Each counts at the start of a line of code.
const ATTRIBUTES: &[&str] = &[
    "#[allow(",
    "#![allow(",
    "#[expect(",
    "#![expect(",
    "@suppresswarnings(",
    "@suppress(",
    "#pragma warning disable",
];
const COMMENT_STARTS: &[&str] = &["#", "//", "/*", "<!--"];

// Each pattern matches a family's comments and strings. Whichever starts first hides the other.
const QUOTED: &str = r#""""(?s:.)*?"""|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'"#;
static SCRIPT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("#.*|'''(?s:.)*?'''|{QUOTED}")));
static BRACES: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"//.*|/\*(?s:.)*?\*/|<!--(?s:.)*?-->|`(?s:\\.|[^`\\])*`|{QUOTED}")));
static RUST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r##"//.*|/\*(?s:.)*?\*/|r#+"(?s:.)*?"#|(?-u:\b)r"[^"]*"|"(?s:\\.|[^"\\])*"|'(\\.|[^'\\])'"##)
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// None for documentation and data.
fn syntax(path: &str) -> Option<&'static LazyLock<Regex>> {
    match file_name(path).rsplit_once('.').map_or("sh", |(_, extension)| extension) {
        "py" | "pyi" | "rb" | "sh" | "bash" => Some(&SCRIPT),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" | "css" | "scss" | "go"
        | "c" | "h" | "cc" | "cpp" | "hpp" | "cs" | "java" | "kt" | "swift" | "php" => Some(&BRACES),
        "rs" => Some(&RUST),
        _ => None,
    }
}

/// From the first suppression to the end of the line, whether or not it is inside a string.
fn suppression(line: &str) -> Option<String> {
    let line = line.trim().to_lowercase();
    if ATTRIBUTES.iter().any(|attribute| line.starts_with(attribute)) {
        return line.split_inclusive(')').next().map(String::from);
    }
    let comments = COMMENT_STARTS.iter().flat_map(|start| line.match_indices(start));
    let mut comments = comments.map(|(at, start)| line[at + start.len()..].trim_start_matches([' ', '\t', '*']));
    comments.find(|comment| DIRECTIVES.iter().any(|directive| comment.starts_with(directive))).map(String::from)
}

/// Whether `added` needs the file's whole text.
pub fn may_add(change: &Change) -> bool {
    syntax(&change.path).is_some() && change.added().any(|line| suppression(line).is_some())
}

/// `texts` has the changed files after the change. A line that only moved, or kept its suppression, adds none.
pub fn added(changes: &[Change], texts: &BTreeMap<&str, String>) -> Vec<Flag> {
    let hunks = changes.iter().flat_map(|change| &change.hunks);
    let removed = hunks.flat_map(|hunk| hunk.removed.iter()).map(str::trim);
    let mut removed: Vec<&str> = removed.filter(|line| suppression(line).is_some()).collect();

    let mut flags = Vec::new();
    for change in changes.iter().filter(|change| may_add(change)) {
        let (Some(syntax), Some(text)) = (syntax(&change.path), texts.get(&*change.path)) else { continue };
        let code = without_strings(text, syntax);
        let code: Vec<&str> = code.lines().collect();
        let is_in_force = |number: u32| {
            let line = (number as usize).checked_sub(1).and_then(|at| code.get(at));
            line.is_some_and(|line| suppression(line).is_some())
        };
        for hunk in &change.hunks {
            let mut replaced: Vec<String> = hunk.removed.iter().filter_map(suppression).collect();
            for (number, line) in (hunk.new_line..).zip(hunk.added.iter()) {
                let Some(found) = suppression(line) else { continue };
                if !is_in_force(number) {
                    continue;
                }
                let was_here = remove_one(&mut replaced, &found);
                let has_moved = remove_one(&mut removed, &line.trim());
                if !was_here && !has_moved {
                    flags.push(Flag { line: Some(number), ..Flag::new(FlagKind::Suppression, &change.path) });
                }
            }
        }
    }
    flags
}

fn remove_one<T: PartialEq>(items: &mut Vec<T>, item: &T) -> bool {
    items.iter().position(|other| other == item).map(|at| items.swap_remove(at)).is_some()
}

/// Every line keeps its number.
fn without_strings(text: &str, syntax: &Regex) -> String {
    let replace = |found: &regex::Captures| {
        let is_comment = COMMENT_STARTS.iter().any(|start| found[0].starts_with(start));
        if is_comment { found[0].to_owned() } else { found[0].matches('\n').collect() }
    };
    syntax.replace_all(text.trim_start_matches('\u{feff}'), replace).into_owned()
}
